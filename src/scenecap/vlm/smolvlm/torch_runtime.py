"""SmolVLM in PyTorch: for GPUs, and for training the adapter."""

from typing import Any

import numpy as np
import torch
from PIL import Image
from safetensors import safe_open
from torch import Tensor, nn
from torch.nn.functional import linear, rms_norm, scaled_dot_product_attention, silu

from scenecap.runtime.downloads import download
from scenecap.runtime.int8_training import Int8Linear
from scenecap.runtime.together import Batched
from scenecap.vlm.smolvlm.adapter import Adapter, adapted
from scenecap.vlm.smolvlm.pretrained import SMOLVLM, pixels_of, rotary, sizes
from scenecap.vlm.smolvlm.tree import Growth, Prediction

_TEXT = "model.text_model."
_PRODUCTS = (
    ("self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj"),
    ("self_attn.o_proj",),
    ("mlp.gate_proj", "mlp.up_proj"),
    ("mlp.down_proj",),
)
"""Projections of one input are one product."""


class TorchVisionEncoder:
    """Calls from several threads form batches."""

    def __init__(self, device: str) -> None:
        from transformers import AutoModelForImageTextToText
        from transformers.utils import logging

        logging.disable_progress_bar()
        # bfloat16 is what SmolVLM was trained in; its activations can overflow float16.
        dtype = torch.float32 if device == "cpu" else torch.bfloat16
        whole: Any = AutoModelForImageTextToText.from_pretrained(download(SMOLVLM), dtype=dtype)
        self._vision = whole.model.vision_model.to(device).eval()
        self._connector = whole.model.connector.to(device)
        self._encode = Batched(self._encode_all)

    @torch.no_grad()
    def _encode_all(self, pixels: list[np.ndarray]) -> list[np.ndarray]:
        batch = torch.from_numpy(np.concatenate(pixels)).to(self._vision.device, self._vision.dtype)
        tokens: Tensor = self._connector(self._vision(batch).last_hidden_state)
        return [own.copy() for own in tokens.half().cpu().numpy()]

    def __call__(self, photo: Image.Image) -> np.ndarray:
        """(grid², width) in fp16."""
        return self._encode(pixels_of(photo))


class TorchAdapter(nn.Module):
    """An adapter as parameters. On a CPU they share the arrays' memory."""

    def __init__(self, adapter: Adapter) -> None:
        super().__init__()
        indices = range(len(adapter) // 2)
        self.a = nn.ParameterList(torch.from_numpy(adapter[f"a.{index}"]) for index in indices)
        self.b = nn.ParameterList(torch.from_numpy(adapter[f"b.{index}"]) for index in indices)

    def arrays(self) -> Adapter:
        return {name: value.cpu().numpy() for name, value in self.state_dict().items()}


class TorchLanguageModel:
    """Only the adapter has gradients. With `int8`, which needs a CPU with AVX2, the frozen products
    are rounded as the ONNX graph's are, and take half the time or less."""

    def __init__(self, adapter: Adapter, device: str, int8: bool = False) -> None:
        self.adapter, self._device = TorchAdapter(adapter).to(device), device
        self._adapted = {name: index for index, name in enumerate(adapted())}
        dtype = torch.float32 if device == "cpu" else torch.bfloat16
        file = safe_open(download(SMOLVLM) / "model.safetensors", "pt", device)

        def product(*names: str) -> Any:
            weight = torch.cat([file.get_tensor(f"{name}.weight") for name in names]).to(dtype)
            return Int8Linear(weight) if int8 else lambda x: linear(x.to(dtype), weight).float()

        self._head = product("lm_head")
        self._table = file.get_tensor(_TEXT + "embed_tokens.weight")
        self._products = [
            [product(*(f"{_TEXT}layers.{layer}.{name}" for name in own)) for own in _PRODUCTS]
            for layer in range(sizes().layers)
        ]
        norms = (name for name in file.keys() if name.startswith(_TEXT) and "norm" in name)  # noqa: SIM118
        self._norms = {name.removeprefix(_TEXT): file.get_tensor(name).float() for name in norms}

    def _norm(self, x: Tensor, name: str) -> Tensor:
        return rms_norm(x, x.shape[-1:], self._norms[f"{name}.weight"], 1e-5)

    def log_probs(self, growth: Growth) -> tuple[Tensor, list[Tensor]]:
        """(R, vocabulary) with gradients, and the new tokens' keys and values."""
        size, kept = sizes(), list[Tensor]()
        tokens, scales, past, mask, cos, sin = (
            torch.from_numpy(array).to(self._device)
            for array in (
                *(growth.tokens, growth.lora_scales[:, None], growth.past, growth.mask),
                *rotary(growth.positions),
            )
        )

        def adapt(y: Tensor, x: Tensor, name: str) -> Tensor:
            if (index := self._adapted.get(name)) is None:
                return y
            return torch.addmm(y, x @ self.adapter.a[index] * scales, self.adapter.b[index])

        def by_head(x: Tensor) -> Tensor:
            return x.reshape(len(x), -1, size.head).transpose(0, 1)

        def rotated(x: Tensor) -> Tensor:
            return x * cos + x.roll(size.head // 2, -1) * sin

        x = self._table[tokens].float()
        if growth.photo is not None:
            x[tokens == size.image_token] = torch.from_numpy(growth.photo).to(x)
        for index, (qkv, out, gate_up, down) in enumerate(self._products):
            layer = f"layers.{index}."
            normed = self._norm(x, layer + "input_layernorm")
            q, k, v = qkv(normed).split([size.width, *[size.key_heads * size.head] * 2], 1)
            q = rotated(by_head(adapt(q, normed, layer + "self_attn.q_proj")))
            new = rotated(by_head(k)), by_head(adapt(v, normed, layer + "self_attn.v_proj"))
            k, v = (torch.cat([past[2 * index + kind], new[kind]], 1)[None] for kind in (0, 1))
            mixed = scaled_dot_product_attention(q[None], k, v, mask, enable_gqa=True)[0]
            mixed = mixed.transpose(0, 1).flatten(1)
            x, kept = x + adapt(out(mixed), mixed, layer + "self_attn.o_proj"), [*kept, *new]
            gate, up = gate_up(self._norm(x, layer + "post_attention_layernorm")).chunk(2, 1)
            hidden = silu(gate) * up
            x = x + adapt(down(hidden), hidden, layer + "mlp.down_proj")
        return self._head(self._norm(x[growth.rows.tolist()], "norm")).log_softmax(-1), kept

    @torch.no_grad()
    def __call__(self, growth: Growth) -> Prediction:
        log_probs, kept = self.log_probs(growth)
        top = log_probs.topk(growth.top)
        targets = log_probs[range(len(log_probs)), growth.targets.tolist()]
        parts = top.indices, top.values, targets, torch.stack(kept).float()
        return Prediction(*(part.cpu().numpy() for part in parts))
