"""OWL-ViT's text encoder as an ONNX graph."""

import numpy as np
from onnx import TensorProto

from scenecap.runtime.downloads import download
from scenecap.runtime.int8 import mixed_product
from scenecap.runtime.onnx_builder import FUSED, Builder, PublishedWeights
from scenecap.runtime.sessions import Graph
from scenecap.vision.backbone import OWLVIT

_LAYERS, _HEADS = 12, 8


def text_graph(int8: bool) -> Graph:
    """B texts → (1, B, 512). A beginning that several share is read once.

    `tokens` and `positions` (N,) are those of the distinct beginnings' last tokens. `grid` (B, L)
    has each text's numbers among the N, padded at the end, and `last` (B,) the last of those.
    `places` (N,) says where in the flattened grid each is found.
    """
    build, weights = Builder({}), PublishedWeights(download(OWLVIT))
    op = build.op

    def read(name: str) -> np.ndarray:
        return weights[f"owlvit.{name}"]

    def both(name: str) -> list[np.ndarray]:
        return [read(f"text_model.{name}.{part}") for part in ("weight", "bias")]

    def linear(x: str, weight: np.ndarray, bias: np.ndarray) -> str:
        if int8:
            return mixed_product(build, x, weight, bias)
        return op(
            "Add", op("MatMul", op("Reshape", x, np.array([1, -1, len(weight.T)])), weight.T), bias
        )

    def rows(table: str | np.ndarray, indices: str, axis: int = 0) -> str:
        return op("Gather", table, op("Cast", indices, to=TensorProto.INT64), axis=axis)

    table = read("text_model.embeddings.token_embedding.weight")
    x = op(
        "Cast", rows(table.astype(np.float16) if int8 else table, "tokens"), to=TensorProto.FLOAT
    )
    x = op("Add", x, rows(read("text_model.embeddings.position_embedding.weight"), "positions"))
    flat = np.array([1, -1, table.shape[1]])
    x = op("Reshape", x, flat)
    for layer in (f"encoder.layers.{index}." for index in range(_LAYERS)):
        normed = op("LayerNormalization", x, *both(layer + "layer_norm1"))
        qkv = (linear(normed, *both(f"{layer}self_attn.{p}_proj")) for p in "qkv")
        qkv = (rows(op("Squeeze", part, np.array([0])), "grid") for part in qkv)
        mixed = op("MultiHeadAttention", *qkv, num_heads=_HEADS, unidirectional=1, domain=FUSED)
        mixed = rows(op("Reshape", mixed, flat), "places", axis=1)
        x = op("Add", x, linear(mixed, *both(layer + "self_attn.out_proj")))
        normed = op("LayerNormalization", x, *both(layer + "layer_norm2"))
        hidden = linear(normed, *both(layer + "mlp.fc1"))
        hidden = op("QuickGelu", hidden, alpha=1.702, domain=FUSED)
        x = op("Add", x, linear(hidden, *both(layer + "mlp.fc2")))
    x = op("LayerNormalization", rows(x, "last", axis=1), *both("final_layer_norm"))
    x = op("MatMul", x, read("text_projection.weight").T.copy())
    inputs = dict.fromkeys(["tokens", "positions", "grid", "places", "last"])
    return build.serialised(inputs, [op("LpNormalization", x)])
