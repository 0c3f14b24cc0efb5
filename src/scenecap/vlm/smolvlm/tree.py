"""All that is said about a photo as one tree of tokens, whose trunk is the photo.

Prompts, beams and questions are branches. A mask lets each token see only its ancestors, so any
number of them step as one batch, a shared beginning is read once, and no cache is ever reordered.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple, Protocol, Self

import numpy as np

from scenecap.graph.boxes import Box, box_intersection
from scenecap.vlm.smolvlm.pretrained import encode, sizes

HIDDEN = -1e4
_INSIDE, _OUTSIDE = 1.0, -3.0
_ROOM = 64
"""The cache grows by so many tokens at a time, and so is seldom copied."""


@dataclass(frozen=True)
class Steering:
    """How a token is read."""

    lora_scale: float = 0.0
    boxes: tuple[Box, ...] = ()
    """A sub-graph's boxes. As Sub-GC's decoder attends only to its nodes, the token attends mostly
    to the photo's tokens under them."""


UNTUNED = Steering()


@lru_cache(1 << 8)
def attention_bias(boxes: tuple[Box, ...]) -> np.ndarray:
    """(grid²,) added to the attention on the photo's tokens."""
    grid = sizes().grid
    corners = np.indices((grid, grid))[::-1].reshape(2, -1).T / grid
    shared = box_intersection(boxes, np.hstack([corners, corners + 1 / grid]))
    covered = (shared > 0.2 * shared.max(1, keepdims=True)).any(0)
    return np.where(covered, _INSIDE, _OUTSIDE)


@dataclass(frozen=True)
class Growth:
    """T new tokens, and R questions about what follows them."""

    tokens: np.ndarray
    positions: np.ndarray
    lora_scales: np.ndarray
    past: np.ndarray
    """(2 · layers, key heads, P, head) each layer's keys, then its values. Some may be unused."""
    mask: np.ndarray
    """(T, P + T) added to the attention. It hides all but a token's ancestors and itself."""
    rows: np.ndarray
    """(R,) which of the new tokens are asked about."""
    targets: np.ndarray
    """(R,) a token whose log-probability is wanted after each."""
    top: int
    """How many of the likeliest tokens are wanted after each."""
    photo: np.ndarray | None = None
    """(grid², width) the embeddings of the image tokens among them."""


class Prediction(NamedTuple):
    top_tokens: np.ndarray
    top_log_probs: np.ndarray
    """(R, top), falling."""
    target_log_probs: np.ndarray
    keys_values: np.ndarray
    """(2 · layers, key heads, T, head) of the new tokens."""


class LanguageModel(Protocol):
    def __call__(self, growth: Growth) -> Prediction: ...


class Tree:
    """Tokens are numbered in the order of their adding. Make one by `Tree.of`, and grow forks."""

    def __init__(self, model: LanguageModel, past: np.ndarray, photo_at: slice) -> None:
        """`past` is the trunk's, and is never written to."""
        self._model, self._past, self._photo_at = model, past, photo_at
        self._trunk = self._read = past.shape[2]
        self._paths: list[list[int]] = [[] for _ in range(self._trunk)]
        """Each token's ancestors beyond the trunk, and itself."""
        self._new: dict[tuple[int, int, Steering], int] = {}
        self.root = self._trunk - 1

    @classmethod
    def of(cls, model: LanguageModel, photo: np.ndarray) -> Self:
        """Read the vision encoder's tokens (grid², width)."""
        size, mark = sizes(), "<fake_token_around_image>"
        before = encode(f"<|im_start|>User:{mark}<global-img>")
        photo_at = slice(len(before), len(before) + len(photo))
        tree = cls(model, np.zeros((2 * size.layers, size.key_heads, 0, size.head), "f"), photo_at)
        tree.add(tree.root, [*before, *[size.image_token] * len(photo), *encode(mark)], UNTUNED)
        return cls(model, model(tree.growth([0], photo=photo)).keys_values, photo_at)

    def fork(self) -> "Tree":
        """The trunk alone. Every step costs time for each token of its tree, so grow many small."""
        return Tree(self._model, self._past[:, :, : self._trunk], self._photo_at)

    def add(self, parent: int, tokens: Sequence[int], steering: Steering) -> list[int]:
        """The numbers of `tokens`, which continue `parent`."""
        numbers = []
        for token in tokens:
            number = self._new.setdefault((parent, token, steering), len(self._paths))
            if number == len(self._paths):
                self._paths.append([*(self._paths[parent] if parent >= 0 else ()), number])
            numbers.append(parent := number)
        return numbers

    def growth(
        self,
        tips: Sequence[int],
        targets: Sequence[int] = (),
        top: int = 1,
        photo: np.ndarray | None = None,
    ) -> Growth:
        """What was added since the last reading, with questions about the new tokens `tips`."""
        _, tokens, steerings = zip(*self._new, strict=True)
        room, paths = self._past.shape[2], self._paths[self._read :]
        columns = np.r_[: self._read, room : room + len(paths)]
        mask = np.full((len(paths), room + len(paths)), HIDDEN, np.float32)
        mask[:, : self._trunk] = 0
        for row, path, steering in zip(mask, paths, steerings, strict=True):
            row[columns[path]] = 0
            if steering.boxes:
                row[self._photo_at] = attention_bias(steering.boxes)
        return Growth(
            tokens=np.array(tokens),
            positions=self.root + np.array([len(path) for path in paths]),
            lora_scales=np.array([steering.lora_scale for steering in steerings], np.float32),
            past=self._past,
            mask=mask,
            rows=np.array(tips) - self._read,
            targets=np.array(targets or [0] * len(tips)),
            top=top,
            photo=photo,
        )

    def read(self, tips: Sequence[int], targets: Sequence[int] = (), top: int = 1) -> Prediction:
        """Read all that was added, and predict what follows the new tokens `tips`."""
        prediction = self._model(self.growth(tips, targets, top))
        start, end = self._read, len(self._paths)
        if end > self._past.shape[2]:
            kinds, heads, _, width = self._past.shape
            old, self._past = self._past, np.zeros((kinds, heads, end + _ROOM, width), np.float32)
            self._past[:, :, :start] = old[:, :, :start]
        self._past[:, :, start:end] = prediction.keys_values
        self._read, self._new = end, {}
        return prediction

    def values(self, tokens: Sequence[int], layers: Sequence[int]) -> np.ndarray:
        """(tokens, layers · key heads · head) the attention values of tokens that were read."""
        chosen = np.stack([self._past[2 * layer + 1][:, tokens] for layer in layers])
        return chosen.transpose(2, 0, 1, 3).reshape(len(tokens), -1)
