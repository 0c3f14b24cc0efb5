"""SmolVLM's image tower and language model as int8 ONNX graphs."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from onnx import TensorProto

from scenecap.models.writer import shape
from scenecap.models.writer.shape import HEAD, HEADS, KEY_HEADS, LAYERS, WIDTH
from scenecap.runtime.int8 import mixed_product
from scenecap.runtime.onnx_builder import FUSED, Builder
from scenecap.runtime.progress import progress

Weights: TypeAlias = Callable[[str], np.ndarray]
"""Reads one published tensor in fp32. All at once they would take 2 GB."""
_TOWER, _TEXT = "model.vision_model.", "model.text_model."


def _parts(build: Builder, x: str, sizes: list[int], axis: int = 2) -> list[str]:
    ends = np.cumsum([0, *sizes])[:, None]
    return [build.op("Slice", x, *ends[i : i + 2], np.array([axis])) for i in range(len(sizes))]


def _arranged(build: Builder, x: str, sizes: list[int], order: list[int]) -> str:
    return build.op("Transpose", build.op("Reshape", x, np.array(sizes)), perm=order)


def tower_graph(read: Weights, title: str) -> bytes:
    """Pixels (1, 3, 512, 512) → the photo's tokens (1, 64, 960)."""
    build, width = Builder({}), shape.TOWER_WIDTH

    def both(name: str) -> list[np.ndarray]:
        return [read(f"{_TOWER}{name}.{part}") for part in ("weight", "bias")]

    def linear(x: str, *names: str) -> str:
        weight, bias = map(np.concatenate, zip(*map(both, names), strict=True))
        return mixed_product(build, x, weight, bias)

    def norm(x: str, name: str) -> str:
        return build.op("LayerNormalization", x, *both(name), epsilon=1e-6)

    x = build.op("Conv", "pixels", *both("embeddings.patch_embedding"), strides=[shape.PATCH] * 2)
    x = _arranged(build, x, [1, width, -1], [0, 2, 1])
    x = build.op("Add", x, read(_TOWER + "embeddings.position_embedding.weight"))
    for index in progress(range(shape.TOWER_LAYERS), shape.TOWER_LAYERS, title):
        layer = f"encoder.layers.{index}."
        names = (f"{layer}self_attn.{part}_proj" for part in "qkv")
        qkv = _parts(build, linear(norm(x, layer + "layer_norm1"), *names), [width] * 3)
        mixed = build.op("MultiHeadAttention", *qkv, num_heads=shape.TOWER_HEADS, domain=FUSED)
        x = build.op("Add", x, linear(mixed, layer + "self_attn.out_proj"))
        hidden = linear(norm(x, layer + "layer_norm2"), layer + "mlp.fc1")
        hidden = build.op("FastGelu", hidden, domain=FUSED)
        x = build.op("Add", x, linear(hidden, layer + "mlp.fc2"))
    blocks = [shape.SIDE // shape.PATCH // shape.SHUFFLE, shape.SHUFFLE]
    x = _arranged(build, norm(x, "post_layernorm"), [*blocks, *blocks, width], [0, 2, 1, 3, 4])
    x = build.op("Reshape", x, np.array([1, shape.PHOTO_TOKENS, -1]))
    tokens = mixed_product(build, x, read("model.connector.modality_projection.proj.weight"))
    return build.serialised({"pixels": [1, 3, shape.SIDE, shape.SIDE]}, [tokens])


class _Llama:
    def __init__(self, read: Weights) -> None:
        self.build, self._read = Builder({}), read

    def norm(self, x: str, name: str) -> str:
        scale = self._read(f"{_TEXT}{name}.weight")
        return self.build.op("SimplifiedLayerNormalization", x, scale, epsilon=1e-5)

    def linears(self, x: str, *names: str) -> list[str]:
        """Projections of one input as one product, each with its adapter's term."""
        op, weights = self.build.op, [self._read(f"{_TEXT}{name}.weight") for name in names]
        joined = mixed_product(self.build, x, np.concatenate(weights))
        parts = _parts(self.build, joined, [len(w) for w in weights]) if names[1:] else [joined]
        for index, name in enumerate(names):
            if name in shape.ADAPTED:
                low = op("Mul", op("MatMul", x, f"{name}.a"), "strength")
                parts[index] = op("Add", parts[index], op("MatMul", low, f"{name}.b"))
        return parts

    def _rotated(self, x: str, heads: int) -> str:
        """(1, T, heads·64) → (heads, T, 64), with rotary positions."""
        op, x = self.build.op, _arranged(self.build, x, [-1, heads, HEAD], [1, 0, 2])
        swapped = op("Concat", *_parts(self.build, x, [HEAD // 2] * 2)[::-1], axis=2)
        return op("Add", op("Mul", x, "cos"), op("Mul", swapped, "sin"))

    def attend(self, x: str, index: int) -> tuple[str, list[str]]:
        op, layer = self.build.op, f"layers.{index}.self_attn."
        q, k, v = self.linears(x, *(f"{layer}{part}_proj" for part in "qkv"))
        keys = op("Concat", f"past{2 * index}", self._rotated(k, KEY_HEADS), axis=1)
        v = _arranged(self.build, v, [-1, KEY_HEADS, HEAD], [1, 0, 2])
        values = op("Concat", f"past{2 * index + 1}", v, axis=1)
        # The three heads that share a key head become more rows of it.
        q = op("Reshape", self._rotated(q, HEADS), np.array([KEY_HEADS, -1, HEAD]))
        scores = op("FusedMatMul", q, keys, transB=1, alpha=HEAD**-0.5, domain=FUSED)
        mixed = op("MatMul", op("Softmax", op("Add", scores, "mask")), values)
        mixed = _arranged(self.build, mixed, [HEADS, -1, HEAD], [1, 0, 2])
        mixed = op("Reshape", mixed, np.array([1, -1, WIDTH]))
        return self.linears(mixed, layer + "o_proj")[0], [keys, values]


def language_graph(read: Weights, title: str) -> bytes:
    """Read T more tokens after P earlier ones.

    Inputs: `tokens` (T,); `photo` (1, T or 1, 960), added to their embeddings, of which the image
    token's is zero; `cos` and signed `sin` (T, 64); `mask` (3T, P + T), added to the attention;
    the adapter's `strength` (1, T, 1) and factors; `rows` (R,); keys and values (5, P, 64).
    Outputs: the next token's log-probabilities (1, R, vocabulary), and the longer keys and values.
    The adapter is an input, so one converted file serves every fine-tuned model.
    """
    llama = _Llama(read)
    op = llama.build.op
    table = read(_TEXT + "embed_tokens.weight").astype(np.float16)
    table[shape.IMAGE_TOKEN] = 0
    x = op("Gather", table, op("Cast", "tokens", to=TensorProto.INT64))
    x, present = op("Add", op("Cast", x, to=TensorProto.FLOAT), "photo"), list[str]()
    for index in progress(range(LAYERS), LAYERS, title):
        layer = f"layers.{index}."
        mixed, kept = llama.attend(llama.norm(x, layer + "input_layernorm"), index)
        x, present = op("Add", x, mixed), present + kept
        normed = llama.norm(x, layer + "post_attention_layernorm")
        gate, up = llama.linears(normed, layer + "mlp.gate_proj", layer + "mlp.up_proj")
        hidden = op("Mul", op("QuickGelu", gate, alpha=1.0, domain=FUSED), up)
        x = op("Add", x, *llama.linears(hidden, layer + "mlp.down_proj"))
    x = op("Gather", x, op("Cast", "rows", to=TensorProto.INT64), axis=1)
    logits = mixed_product(llama.build, llama.norm(x, "norm"), read("lm_head.weight"))
    inputs = ["tokens", "photo", "cos", "sin", "mask", "strength", "rows"]
    inputs += [f"past{index}" for index in range(2 * LAYERS)]
    inputs += [f"{name}.{factor}" for name in shape.ADAPTED for factor in "ab"]
    outputs = [op("LogSoftmax", logits, axis=-1), *present]
    return llama.build.serialised(dict.fromkeys(inputs), outputs)
