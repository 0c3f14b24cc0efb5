"""All that is said about a photo as one tree of tokens, whose trunk is the photo.

Prompts, beams and questions are branches. A mask lets each token see only its ancestors, so any
number of them step as one batch, a shared beginning is read once, and no cache is ever reordered.
"""

import copy
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Protocol, Self

import numpy as np

from scenecap.graph.boxes import Box, box_intersection
from scenecap.models.writer.pretrained import TRUNK, Prompt, encode
from scenecap.models.writer.shape import IMAGE_TOKEN, PHOTO_TOKENS

ROOT = -1
UNSEEN = -1e4
_IN_FOCUS, _OUT_OF_FOCUS = 1.0, -3.0


@dataclass(frozen=True)
class Manner:
    """How a token is read."""

    strength: float = 0.0
    """Of the adapter."""
    focus: tuple[Box, ...] = ()
    """A sub-graph's boxes. As Sub-GC's decoder attends only to its nodes, the token attends mostly
    to the photo's tokens under them."""


STOCK = Manner()


@lru_cache(1 << 8)
def focus_bias(boxes: tuple[Box, ...]) -> np.ndarray:
    """(64,) added to the attention on the photo's tokens."""
    cells = round(PHOTO_TOKENS**0.5)
    corners = np.indices((cells, cells))[::-1].reshape(2, -1).T / cells
    shared = box_intersection(boxes, np.hstack([corners, corners + 1 / cells]))
    covered = (shared > 0.2 * shared.max(1, keepdims=True)).any(0)
    return np.where(covered, _IN_FOCUS, _OUT_OF_FOCUS)


@dataclass(frozen=True)
class Growth:
    """T tokens that follow the P already read."""

    tokens: np.ndarray
    positions: np.ndarray
    strengths: np.ndarray
    mask: np.ndarray
    """(T, P + T) added to the attention. It hides all but a token's ancestors and itself."""


class Branches:
    """The tree's shape. Tokens are numbered in the order of their adding."""

    def __init__(self) -> None:
        self._paths: list[tuple[int, ...]] = []
        self._photo: list[int] = []
        self._new: dict[tuple[int, int, Manner], int] = {}

    def add(self, parent: int, tokens: Sequence[int], manner: Manner) -> list[int]:
        """The numbers of `tokens`, which continue `parent`."""
        numbers = []
        for token in tokens:
            key = parent, token, manner
            if key not in self._new:
                self._new[key] = len(self._paths)
                self._paths.append((*(self._paths[parent] if parent >= 0 else ()), self._new[key]))
                if token == IMAGE_TOKEN:
                    self._photo = [*self._photo, self._new[key]]
            numbers.append(parent := self._new[key])
        return numbers

    def growth(self) -> Growth:
        """What was added since the last call."""
        new, self._new = self._new, {}
        paths = [self._paths[number] for number in new.values()]
        _, tokens, manners = zip(*new, strict=True)
        mask = np.full((len(paths), len(self._paths)), UNSEEN, np.float32)
        for row, path, manner in zip(mask, paths, manners, strict=True):
            row[list(path)] = 0
            if manner.focus:
                row[self._photo] = focus_bias(manner.focus)
        strengths = np.array([manner.strength for manner in manners], np.float32)
        return Growth(np.array(tokens), np.array(list(map(len, paths))) - 1, strengths, mask)

    def copy(self) -> Self:
        other = copy.copy(self)
        other._paths, other._new = list(self._paths), dict(self._new)
        return other


class LanguageModel(Protocol):
    def read(
        self, past: Any, growth: Growth, rows: Sequence[int], photo: np.ndarray | None = None
    ) -> tuple[np.ndarray, Any]:
        """Log-probabilities (R, vocabulary) after these rows of the growth, and the longer past.

        `past` holds keys and values, and is never changed. `photo` fills the image tokens.
        """
        ...


class Tree:
    """A tree that a language model has read. Make one by `Tree.of`, and grow forks of it."""

    def __init__(self, model: LanguageModel, branches: Branches, past: Any, trunk: int) -> None:
        self._model, self.branches, self.past, self.trunk = model, branches, past, trunk

    @classmethod
    def of(cls, model: LanguageModel, photo: np.ndarray) -> Self:
        """From the image tower's tokens (64, 960)."""
        branches = Branches()
        trunk = branches.add(ROOT, encode(TRUNK), STOCK)[-1]
        return cls(model, branches, model.read(None, branches.growth(), [trunk], photo)[1], trunk)

    def fork(self) -> "Tree":
        """A copy to grow. Every step costs time for each token of its tree, so grow many small."""
        return Tree(self._model, self.branches.copy(), self.past, self.trunk)

    def prompted(self, prompt: Prompt, manner: Manner) -> int:
        """Add a prompt to the trunk. Gives its last token."""
        shared = self.branches.add(self.trunk, encode(prompt.shared), Manner(manner.strength))
        return self.branches.add(shared[-1], encode(prompt.own), manner)[-1]

    def read(self, tips: Sequence[int]) -> np.ndarray:
        """Read all that was added. Gives the log-probabilities of what follows these new tokens."""
        growth = self.branches.growth()
        first = growth.mask.shape[1] - len(growth.tokens)
        log_probs, self.past = self._model.read(self.past, growth, [tip - first for tip in tips])
        return log_probs
