"""OWL-ViT's text encoder as an int8 ONNX graph."""

import numpy as np
from onnx import TensorProto
from safetensors import safe_open

from scenecap.runtime.downloads import download
from scenecap.runtime.int8 import mixed_product
from scenecap.runtime.onnx_builder import FUSED, Builder
from scenecap.vision.backbone import OWLVIT
from scenecap.vision.text import EMBEDDING_SIZE

_LAYERS, _HEADS = 12, 8


def text_graph() -> bytes:
    """Tokens (B, L), padded at the end, and the flat index (B,) of each last → (1, B, 512)."""
    build, file = Builder({}), safe_open(download(OWLVIT) / "model.safetensors", "np")
    op = build.op

    def read(name: str) -> np.ndarray:
        return np.asarray(file.get_tensor(f"owlvit.{name}"))

    def both(name: str) -> list[np.ndarray]:
        return [read(f"text_model.{name}.{part}") for part in ("weight", "bias")]

    def rows(table: str | np.ndarray, indices: str, axis: int = 0) -> str:
        return op("Gather", table, op("Cast", indices, to=TensorProto.INT64), axis=axis)

    table = read("text_model.embeddings.token_embedding.weight").astype(np.float16)
    x = op("Cast", rows(table, "tokens"), to=TensorProto.FLOAT)
    x = op("Add", x, rows(read("text_model.embeddings.position_embedding.weight"), "positions"))
    batched, flat = op("Shape", x), np.array([1, -1, EMBEDDING_SIZE])
    x = op("Reshape", x, flat)
    for layer in (f"encoder.layers.{index}." for index in range(_LAYERS)):
        normed = op("LayerNormalization", x, *both(layer + "layer_norm1"))
        qkv = (mixed_product(build, normed, *both(f"{layer}self_attn.{p}_proj")) for p in "qkv")
        qkv = (op("Reshape", part, batched) for part in qkv)
        mixed = op("MultiHeadAttention", *qkv, num_heads=_HEADS, unidirectional=1, domain=FUSED)
        x = op("Add", x, mixed_product(build, mixed, *both(layer + "self_attn.out_proj")))
        normed = op("LayerNormalization", x, *both(layer + "layer_norm2"))
        hidden = mixed_product(build, normed, *both(layer + "mlp.fc1"))
        hidden = op("QuickGelu", hidden, alpha=1.702, domain=FUSED)
        x = op("Add", x, mixed_product(build, hidden, *both(layer + "mlp.fc2")))
    x = op("LayerNormalization", rows(x, "last", axis=1), *both("final_layer_norm"))
    x = op("MatMul", x, read("text_projection.weight").T.copy())
    inputs = dict.fromkeys(["tokens", "positions", "last"])
    return build.serialised(inputs, [op("LpNormalization", x)])
