"""OWL-ViT's text tower in int8, for the nouns and phrases that come up while captioning.

It starts at once and takes milliseconds a phrase, where `embed_texts` has to load transformers.
"""

import threading
from collections.abc import Sequence

import numpy as np
from cachetools import LRUCache
from onnx import TensorProto
from safetensors import safe_open
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers

from scenecap.runtime.downloads import download
from scenecap.runtime.int8 import mixed_product
from scenecap.runtime.onnx_builder import FUSED, Builder
from scenecap.runtime.sessions import cached_session
from scenecap.vision.backbone import OWLVIT
from scenecap.vision.text import EMBEDDING_SIZE, PROMPTS

_LAYERS, _HEADS, _POSITIONS = 12, 8, 16
_START, _END = 49406, 49407
_BATCH = 64


def _graph() -> bytes:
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


class TextEncoder:
    """Threads may share it."""

    def __init__(self, threads: int = 0) -> None:
        folder = download(OWLVIT, ["vocab.json", "merges.txt"])
        files = str(folder / "vocab.json"), str(folder / "merges.txt")
        self._tokenizer = Tokenizer(models.BPE.from_file(*files, end_of_word_suffix="</w>"))
        self._tokenizer.normalizer = normalizers.BertNormalizer()
        self._tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
        self._session = cached_session("detectors/owlvit-base-patch32-text-v1", _graph, threads)
        self._known, self._lock = LRUCache[str, np.ndarray](1 << 13), threading.Lock()

    def tokens(self, text: str) -> list[int]:
        return list(self._tokenizer.encode(text).ids)

    def _encode(self, texts: Sequence[str]) -> np.ndarray:
        rows = [[_START, *self.tokens(text)[: _POSITIONS - 2], _END] for text in texts]
        lengths = np.array([len(row) for row in rows])
        length = lengths.max()
        inputs = {
            "tokens": [row + [0] * (length - len(row)) for row in rows],
            "positions": np.arange(length),
            "last": length * np.arange(len(rows)) + lengths - 1,
        }
        feed = {name: np.asarray(value, np.float32) for name, value in inputs.items()}
        return np.asarray(self._session.run(None, feed)[0][0])

    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        """Unit vectors (N, 512), averaged over the prompts as those of `embed_texts` are."""
        with self._lock:
            found = {text: self._known.get(text) for text in texts}
        new = sorted((text for text, vector in found.items() if vector is None), key=len)
        for start in range(0, len(new), _BATCH):
            batch = new[start : start + _BATCH]
            total = np.sum([self._encode([p.format(text) for text in batch]) for p in PROMPTS], 0)
            vectors = total / np.linalg.norm(total, axis=1, keepdims=True)
            found.update(zip(batch, vectors, strict=True))
            with self._lock:
                self._known.update(zip(batch, vectors, strict=True))
        return np.array([found[text] for text in texts], np.float32).reshape(-1, EMBEDDING_SIZE)
