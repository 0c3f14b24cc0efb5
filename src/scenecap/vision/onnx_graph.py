"""OWL-ViT's vision encoder as an int8 ONNX graph."""

from collections.abc import Mapping

import numpy as np

from scenecap.runtime.onnx_builder import FUSED, Builder
from scenecap.runtime.sessions import Graph

_HEADS = 12
_LAYERS = 12
_PREFIX = "owlvit.vision_model."


def _layer(build: Builder, x: str, name: str) -> str:
    normed = build.norm(x, f"{name}.layer_norm1")
    q, k, v = (build.linear(normed, f"{name}.self_attn.{part}_proj") for part in "qkv")
    mixed = build.op("MultiHeadAttention", q, k, v, num_heads=_HEADS, domain=FUSED)
    x = build.op("Add", x, build.linear(mixed, f"{name}.self_attn.out_proj"))
    hidden = build.linear(build.norm(x, f"{name}.layer_norm2"), f"{name}.mlp.fc1")
    hidden = build.op("QuickGelu", hidden, alpha=1.702, domain=FUSED)
    return build.op("Add", x, build.linear(hidden, f"{name}.mlp.fc2"))


def _positions(build: Builder, table: np.ndarray, cells: int) -> str:
    """Resample the patch position embeddings (24·24, 768) to (1, 768, cells, cells)."""
    trained = round(len(table) ** 0.5)
    grid = table.T.reshape(1, -1, trained, trained)
    return build.op("Resize", grid, "", "", np.array([*grid.shape[:2], cells, cells]), mode="cubic")


def build_graph(weights: Mapping[str, np.ndarray], side: int) -> Graph:
    """Serialise the encoder: pixels (1, 3, side, side) → class and patch tokens (1, 1 + P, 768)."""
    build = Builder(weights)
    table = weights[_PREFIX + "embeddings.position_embedding.weight"]
    class_token = weights[_PREFIX + "embeddings.class_embedding"] + table[0]
    kernel = weights[_PREFIX + "embeddings.patch_embedding.weight"]
    width, _, patch, _ = kernel.shape
    cells = side // patch

    x = build.op("Conv", "pixels", kernel, strides=[patch, patch])
    x = build.op("Add", x, _positions(build, table[1:], cells))
    x = build.op("Transpose", build.op("Reshape", x, np.array([1, width, -1])), perm=[0, 2, 1])
    x = build.op("Concat", class_token.reshape(1, 1, width), x, axis=1)
    x = build.norm(x, _PREFIX + "pre_layernorm")
    for index in range(_LAYERS):
        x = _layer(build, x, f"{_PREFIX}encoder.layers.{index}")
    x = build.norm(x, _PREFIX + "post_layernorm")

    whole = build.op("Slice", x, np.array([0]), np.array([1]), np.array([1]))
    patches = build.op("Slice", x, np.array([1]), np.array([1 + cells**2]), np.array([1]))
    patches = build.norm(build.op("Mul", patches, whole), "layer_norm")
    tokens = build.op("Concat", whole, patches, axis=1)
    return build.serialised({"pixels": [1, 3, side, side]}, [tokens])
