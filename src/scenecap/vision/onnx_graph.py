"""OWL-ViT's image tower as an int8 ONNX graph.

The graph is written straight from the weights. Tracing it with `torch.onnx` takes ten times as
long and ties the result to the installed versions of torch and transformers.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import onnx
import torch
from onnx import TensorProto, helper, numpy_helper

from scenecap.graph.scene_graph import FEATURE_SIZE as WIDTH
from scenecap.vision.backbone import PATCH

_HEADS = 12
_LAYERS = 12
_TOWER = "owlvit.vision_model."
_FUSED = "com.microsoft"


class _Builder:
    """Collects ONNX nodes; each method returns the name of the tensor it produces."""

    def __init__(self, weights: Mapping[str, torch.Tensor]) -> None:
        self.weights = weights
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []

    def op(self, kind: str, *inputs: str | np.ndarray, **attributes: Any) -> str:
        names = []
        for value in inputs:
            if isinstance(value, np.ndarray):
                self.constants.append(numpy_helper.from_array(value, f"c{len(self.constants)}"))
                value = self.constants[-1].name
            names.append(value)
        output = f"t{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, names, [output], **attributes))
        return output

    def norm(self, x: str, name: str) -> str:
        scale, bias = (self.weights[f"{name}.{part}"].numpy() for part in ("weight", "bias"))
        return self.op("LayerNormalization", x, scale, bias, epsilon=1e-5)

    def linear(self, x: str, name: str) -> str:
        weight = self.weights[f"{name}.weight"].numpy().T
        # Seven bits per channel: with eight, AVX2's 16-bit partial sums can saturate.
        scale = np.maximum(np.abs(weight).max(axis=0), 1e-12) / 64
        quantised = np.round(weight / scale).astype(np.int8)
        zero = np.zeros(len(scale), np.int8)
        bias = self.weights[f"{name}.bias"].numpy()
        return self.op("DynamicQuantizeMatMul", x, quantised, scale, zero, bias, domain=_FUSED)

    def layer(self, x: str, name: str) -> str:
        normed = self.norm(x, f"{name}.layer_norm1")
        q, k, v = (self.linear(normed, f"{name}.self_attn.{part}_proj") for part in "qkv")
        mixed = self.op("MultiHeadAttention", q, k, v, num_heads=_HEADS, domain=_FUSED)
        x = self.op("Add", x, self.linear(mixed, f"{name}.self_attn.out_proj"))
        hidden = self.linear(self.norm(x, f"{name}.layer_norm2"), f"{name}.mlp.fc1")
        hidden = self.op("QuickGelu", hidden, alpha=1.702, domain=_FUSED)
        return self.op("Add", x, self.linear(hidden, f"{name}.mlp.fc2"))


def _positions(table: torch.Tensor, cells: int) -> torch.Tensor:
    """Resample the patch position embeddings (24·24, 768) to (cells·cells, 768)."""
    trained = round(len(table) ** 0.5)
    grid = table.T.reshape(1, WIDTH, trained, trained)
    grid = torch.nn.functional.interpolate(grid, size=(cells, cells), mode="bicubic")
    return grid.reshape(WIDTH, -1).T.contiguous()


def build_graph(weights: Mapping[str, torch.Tensor], side: int) -> bytes:
    """Serialise the tower: pixels (1, 3, side, side) → class and patch tokens (1, 1 + P, 768)."""
    build = _Builder(weights)
    cells = side // PATCH
    table = weights[_TOWER + "embeddings.position_embedding.weight"]
    class_token = weights[_TOWER + "embeddings.class_embedding"] + table[0]
    kernel = weights[_TOWER + "embeddings.patch_embedding.weight"].numpy()

    x = build.op("Conv", "pixels", kernel, strides=[PATCH, PATCH])
    x = build.op("Transpose", build.op("Reshape", x, np.array([1, WIDTH, -1])), perm=[0, 2, 1])
    x = build.op("Add", x, _positions(table[1:], cells).numpy())
    x = build.op("Concat", class_token.reshape(1, 1, WIDTH).numpy(), x, axis=1)
    x = build.norm(x, _TOWER + "pre_layernorm")
    for index in range(_LAYERS):
        x = build.layer(x, f"{_TOWER}encoder.layers.{index}")
    x = build.norm(x, _TOWER + "post_layernorm")

    whole = build.op("Slice", x, np.array([0]), np.array([1]), np.array([1]))
    patches = build.op("Slice", x, np.array([1]), np.array([1 + cells**2]), np.array([1]))
    patches = build.norm(build.op("Mul", patches, whole), "layer_norm")
    tokens = build.op("Concat", whole, patches, axis=1)

    graph = helper.make_graph(
        build.nodes,
        "owlvit",
        [helper.make_tensor_value_info("pixels", TensorProto.FLOAT, [1, 3, side, side])],
        [helper.make_tensor_value_info(tokens, TensorProto.FLOAT, [1, 1 + cells**2, WIDTH])],
        build.constants,
    )
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid(_FUSED, 1)]
    return bytes(helper.make_model(graph, opset_imports=opsets, ir_version=8).SerializeToString())
