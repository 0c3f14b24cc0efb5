"""OWL-ViT's text encoder in ONNX Runtime: the detector's queries, and our stand-in for GloVe."""

import threading
from collections.abc import Sequence

import numpy as np
from cachetools import LRUCache
from tokenizers import Regex, Tokenizer, models, normalizers, pre_tokenizers

from scenecap.runtime.downloads import download
from scenecap.runtime.sessions import Graph, cached_session
from scenecap.vision.backbone import OWLVIT

EMBEDDING_SIZE = 512
PROMPTS = ("a photo of a {}.", "{}")
_POSITIONS = 16
_START, _END = 49406, 49407
_BATCH = 64
_WORD = r"'(?:[stmd]|re|ve|ll)|\p{L}+|\p{N}|[^\s\p{L}\p{N}]+"


def _graph(int8: bool) -> Graph:
    # Importing onnx takes most of a second, which only a conversion needs to spend.
    from scenecap.vision.text_graph import text_graph

    return text_graph(int8)


def clip_tokenizer() -> Tokenizer:
    """CLIP's byte-level BPE, which OWL-ViT shares. No text can spell a special token in it."""
    folder = download(OWLVIT, ["vocab.json", "merges.txt"])
    files = str(folder / "vocab.json"), str(folder / "merges.txt")
    tokenizer = Tokenizer(models.BPE.from_file(*files, end_of_word_suffix="</w>"))
    tokenizer.normalizer = normalizers.Sequence([normalizers.NFC(), normalizers.Lowercase()])
    words = pre_tokenizers.Split(Regex(_WORD), "removed", invert=True)
    as_bytes = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence([words, as_bytes])
    return tokenizer


class TextEncoder:
    """Threads may share it."""

    def __init__(self, threads: int = 0, int8: bool = True) -> None:
        name = "detectors/owlvit-base-patch32-text" + ("-v2" if int8 else "-fp32-v2")
        self._tokenizer = clip_tokenizer()
        self._session = cached_session(name, lambda: _graph(int8), threads)
        self._known, self._lock = LRUCache[str, np.ndarray](1 << 13), threading.Lock()

    def tokens(self, text: str) -> list[int]:
        return list(self._tokenizer.encode(text).ids)

    def _encode(self, texts: Sequence[str]) -> np.ndarray:
        rows = [[_START, *self.tokens(text)[: _POSITIONS - 2], _END] for text in texts]
        beginnings: dict[tuple[int, ...], int] = {}
        grid = np.zeros((len(rows), max(map(len, rows))), int)
        for numbers, row in zip(grid, rows, strict=True):
            for end in range(len(row)):
                numbers[end] = beginnings.setdefault(tuple(row[: end + 1]), len(beginnings))
        inputs = {
            "tokens": [beginning[-1] for beginning in beginnings],
            "positions": [len(beginning) - 1 for beginning in beginnings],
            "grid": grid,
            "places": np.unique(grid, return_index=True)[1],
            "last": [beginnings[tuple(row)] for row in rows],
        }
        feed = {name: np.asarray(value, np.float32) for name, value in inputs.items()}
        return np.asarray(self._session.run(None, feed)[0][0])

    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        """Unit vectors (N, 512), averaged over the prompts."""
        with self._lock:
            found = {text: self._known.get(text) for text in texts}
        new = sorted((text for text, vector in found.items() if vector is None), key=len)
        for start in range(0, len(new), _BATCH):
            batch = new[start : start + _BATCH]
            prompted = self._encode([p.format(text) for p in PROMPTS for text in batch])
            total = prompted.reshape(len(PROMPTS), len(batch), -1).sum(0)
            vectors = total / np.linalg.norm(total, axis=1, keepdims=True)
            found.update(zip(batch, vectors, strict=True))
            with self._lock:
                self._known.update(zip(batch, vectors, strict=True))
        return np.array([found[text] for text in texts], np.float32).reshape(-1, EMBEDDING_SIZE)
