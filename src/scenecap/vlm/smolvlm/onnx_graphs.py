"""SmolVLM's vision encoder and language model as int8 ONNX graphs."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from onnx import TensorProto

from scenecap.runtime.int8 import mixed_product
from scenecap.runtime.onnx_builder import FUSED, Builder
from scenecap.runtime.progress import progress
from scenecap.runtime.sessions import Graph
from scenecap.vlm.smolvlm.adapter import adapted
from scenecap.vlm.smolvlm.pretrained import sizes

Weights: TypeAlias = Callable[[str], np.ndarray]
"""Reads one published tensor in fp32. All at once they would take 2 GB."""
_VISION, _TEXT = "model.vision_model.", "model.text_model."


def _parts(build: Builder, x: str, widths: list[int]) -> list[str]:
    ends = np.cumsum([0, *widths])[:, None]
    return [build.op("Slice", x, *ends[i : i + 2], np.array([2])) for i in range(len(widths))]


def _arranged(build: Builder, x: str, shape: list[int], order: list[int]) -> str:
    return build.op("Transpose", build.op("Reshape", x, np.array(shape)), perm=order)


def vision_graph(read: Weights, title: str) -> Graph:
    """Pixels (1, 3, side, side) → the photo's tokens (1, grid², width)."""
    build, size = Builder({}), sizes()
    width = size.vision_width

    def both(name: str) -> list[np.ndarray]:
        return [read(f"{_VISION}{name}.{part}") for part in ("weight", "bias")]

    def linear(x: str, *names: str) -> str:
        weight, bias = map(np.concatenate, zip(*map(both, names), strict=True))
        return mixed_product(build, x, weight, bias)

    def norm(x: str, name: str) -> str:
        return build.op("LayerNormalization", x, *both(name), epsilon=1e-6)

    x = build.op("Conv", "pixels", *both("embeddings.patch_embedding"), strides=[size.patch] * 2)
    x = _arranged(build, x, [1, width, -1], [0, 2, 1])
    x = build.op("Add", x, read(_VISION + "embeddings.position_embedding.weight"))
    for index in progress(range(size.vision_layers), size.vision_layers, title):
        layer = f"encoder.layers.{index}."
        names = (f"{layer}self_attn.{part}_proj" for part in "qkv")
        qkv = _parts(build, linear(norm(x, layer + "layer_norm1"), *names), [width] * 3)
        mixed = build.op("MultiHeadAttention", *qkv, num_heads=size.vision_heads, domain=FUSED)
        x = build.op("Add", x, linear(mixed, layer + "self_attn.out_proj"))
        hidden = linear(norm(x, layer + "layer_norm2"), layer + "mlp.fc1")
        hidden = build.op("FastGelu", hidden, domain=FUSED)
        x = build.op("Add", x, linear(hidden, layer + "mlp.fc2"))
    blocks = [size.grid, size.shuffle]
    x = _arranged(build, norm(x, "post_layernorm"), [*blocks, *blocks, width], [0, 2, 1, 3, 4])
    x = build.op("Reshape", x, np.array([1, size.grid**2, -1]))
    tokens = mixed_product(build, x, read("model.connector.modality_projection.proj.weight"))
    return build.serialised({"pixels": [1, 3, size.side, size.side]}, [tokens])


class _Llama:
    def __init__(self, read: Weights) -> None:
        self.build, self._read, self._size = Builder({}), read, sizes()
        self._adapted = {name: index for index, name in enumerate(adapted())}
        self._room = self.build.op("Shape", "past0", start=1, end=2)

    def norm(self, x: str, name: str) -> str:
        scale = self._read(f"{_TEXT}{name}.weight")
        return self.build.op("SimplifiedLayerNormalization", x, scale, epsilon=1e-5)

    def linears(self, x: str, *names: str) -> list[str]:
        """Projections of one input as one product, each with its adapter's term."""
        op, weights = self.build.op, [self._read(f"{_TEXT}{name}.weight") for name in names]
        joined = mixed_product(self.build, x, np.concatenate(weights))
        parts = _parts(self.build, joined, [len(w) for w in weights]) if names[1:] else [joined]
        for place, name in enumerate(names):
            if (index := self._adapted.get(name)) is not None:
                low = op("Mul", op("MatMul", x, f"a.{index}"), "lora_scales")
                parts[place] = op("Add", parts[place], op("MatMul", low, f"b.{index}"))
        return parts

    def _by_head(self, x: str, heads: int) -> str:
        """(1, T, heads · head) → (heads, T, head)."""
        return _arranged(self.build, x, [-1, heads, self._size.head], [1, 0, 2])

    def _rotated(self, x: str) -> str:
        op, halves = self.build.op, _parts(self.build, x, [self._size.head // 2] * 2)
        swapped = op("Concat", *halves[::-1], axis=2)
        return op("Add", op("Mul", x, "cos"), op("Mul", swapped, "sin"))

    def attend(self, x: str, index: int) -> tuple[str, list[str]]:
        """Old and new tokens' scores are joined, as joining their keys would copy the cache."""
        op, size, layer = self.build.op, self._size, f"layers.{index}.self_attn."
        q, k, v = self.linears(x, *(f"{layer}{part}_proj" for part in "qkv"))
        keys = self._rotated(self._by_head(k, size.key_heads))
        values = self._by_head(v, size.key_heads)
        # The heads that share a key head become more rows of it.
        q = self._rotated(self._by_head(q, size.heads))
        q = op("Reshape", q, np.array([size.key_heads, -1, size.head]))
        scores = [
            op("FusedMatMul", q, own, transB=1, alpha=size.head**-0.5, domain=FUSED)
            for own in (f"past{2 * index}", keys)
        ]
        weights = op("Softmax", op("Add", op("Concat", *scores, axis=2), "mask"))
        old = op("Slice", weights, np.array([0]), self._room, np.array([2]))
        new = op("Slice", weights, self._room, np.array([1 << 30]), np.array([2]))
        mixed = op("Add", op("MatMul", old, f"past{2 * index + 1}"), op("MatMul", new, values))
        mixed = _arranged(self.build, mixed, [size.heads, -1, size.head], [1, 0, 2])
        mixed = op("Reshape", mixed, np.array([1, -1, size.width]))
        return self.linears(mixed, layer + "o_proj")[0], [keys, values]


def language_graph(read: Weights, title: str) -> Graph:
    """A `Growth` → its `Prediction`, in fp32 throughout.

    `photo` (1, T or 1, width) is added to the embeddings, of which the image token's is zero.
    `mask` is repeated for the heads that share a key head. The adapter is an input too, so one
    converted file serves every fine-tuned model.
    """
    llama, size = _Llama(read), sizes()
    op = llama.build.op

    def whole(name: str) -> str:
        return op("Cast", name, to=TensorProto.INT64)

    table = read(_TEXT + "embed_tokens.weight").astype(np.float16)
    table[size.image_token] = 0
    x = op("Cast", op("Gather", table, whole("tokens")), to=TensorProto.FLOAT)
    x, present = op("Add", x, "photo"), list[str]()
    for index in progress(range(size.layers), size.layers, title):
        layer = f"layers.{index}."
        mixed, kept = llama.attend(llama.norm(x, layer + "input_layernorm"), index)
        x, present = op("Add", x, mixed), present + kept
        normed = llama.norm(x, layer + "post_attention_layernorm")
        gate, up = llama.linears(normed, layer + "mlp.gate_proj", layer + "mlp.up_proj")
        hidden = op("Mul", op("QuickGelu", gate, alpha=1.0, domain=FUSED), up)
        x = op("Add", x, *llama.linears(hidden, layer + "mlp.down_proj"))
    x = llama.norm(op("Gather", x, whole("rows"), axis=1), "norm")
    log_probs = op("LogSoftmax", mixed_product(llama.build, x, read("lm_head.weight")), axis=-1)
    top_log_probs, top_tokens = llama.build.outputs(2, "TopK", log_probs, whole("top"))
    outputs = [
        op("Cast", top_tokens, to=TensorProto.FLOAT),
        top_log_probs,
        op("GatherElements", log_probs, whole("targets"), axis=2),
        op("Concat", *present, axis=0),
    ]
    inputs = ["tokens", "photo", "cos", "sin", "mask", "lora_scales", "rows", "targets", "top"]
    inputs += [f"past{index}" for index in range(2 * size.layers)]
    inputs += [f"{factor}.{index}" for index in range(len(adapted())) for factor in "ab"]
    return llama.build.serialised(dict.fromkeys(inputs), outputs)
