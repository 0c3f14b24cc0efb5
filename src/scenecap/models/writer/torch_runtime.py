"""The writer in PyTorch: for GPUs, in half precision, and for training."""

import threading
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor, nn

from scenecap.models.writer.adapter import Adapter
from scenecap.models.writer.pretrained import SMOLVLM, pixels_of
from scenecap.models.writer.shape import IMAGE_TOKEN
from scenecap.models.writer.tree import Growth
from scenecap.runtime.downloads import download


def precision(device: str) -> torch.dtype:
    """bfloat16 is what SmolVLM was trained in; its activations can overflow float16."""
    return torch.float32 if device == "cpu" else torch.bfloat16


class TorchWriter:
    """Both the image tower and the language model. Threads may share it."""

    def __init__(self, adapter: Adapter, device: str) -> None:
        from transformers import AutoModelForImageTextToText
        from transformers.utils import logging

        logging.disable_progress_bar()
        self._device, self._dtype, self._local = device, precision(device), threading.local()
        whole: Any = AutoModelForImageTextToText.from_pretrained(
            download(SMOLVLM), dtype=self._dtype
        )
        self._whole = whole.to(device).eval().requires_grad_(False)
        self._text = whole.model.text_model
        for name, factors in adapter.to(device).factors().items():
            self._text.get_submodule(name).register_forward_hook(partial(self._adapt, *factors))

    def _adapt(self, a: Tensor, b: Tensor, _: nn.Module, x: tuple[Tensor], y: Tensor) -> Tensor:
        term: Tensor = (x[0].float() @ a * self._local.strengths) @ b
        return y + term.to(y.dtype)

    def _tensor(self, values: Any) -> Tensor:
        return torch.as_tensor(values).to(self._device, self._dtype)

    @torch.no_grad()
    def __call__(self, photo: Image.Image) -> Tensor:
        """(64, 960) in fp16."""
        patches = self._whole.model.vision_model(self._tensor(pixels_of(photo))).last_hidden_state
        tokens: Tensor = self._whole.model.connector(patches)
        return tokens[0].half().cpu()

    def log_probs(
        self, past: Any, growth: Growth, rows: Sequence[int], photo: np.ndarray | None = None
    ) -> tuple[Tensor, list[Tensor]]:
        """As `read`, with gradients. `past` may come from the ONNX model."""
        from transformers import DynamicCache

        cache = DynamicCache()
        for layer in range(len(past) // 2 if past else 0):
            keys, values = (self._tensor(kept)[None] for kept in past[2 * layer : 2 * layer + 2])
            cache.update(keys, values, layer)
        tokens = torch.from_numpy(growth.tokens).to(self._device)
        x = self._text.embed_tokens(tokens)
        if photo is not None:
            x[tokens == IMAGE_TOKEN] = self._tensor(photo)
        self._local.strengths = torch.from_numpy(growth.strengths[:, None]).to(self._device)
        mask, positions = self._tensor(growth.mask), torch.tensor(growth.positions[None])
        # By position, as transformers 5 has renamed the cache's argument.
        inputs = None, mask[None, None], positions.to(self._device), cache, x[None]
        hidden = self._text(*inputs).last_hidden_state
        logits = self._whole.lm_head(hidden[0, list(rows)]).float()
        layers: Any = cache.layers
        return logits.log_softmax(-1), [
            kept[0] for own in layers for kept in (own.keys, own.values)
        ]

    @torch.no_grad()
    def read(
        self, past: Any, growth: Growth, rows: Sequence[int], photo: np.ndarray | None = None
    ) -> tuple[np.ndarray, list[Tensor]]:
        log_probs, present = self.log_probs(past, growth, rows, photo)
        return log_probs.cpu().numpy(), present
