"""Consensus re-ranking: prefer the caption that agrees with those of similar training photos.

This is Sub-GC's ranking step (after Devlin et al. 2015), not CGRL's consensus representation.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
import torch

from scenecap.captioning.description import SceneCaption
from scenecap.errors import ModelError
from scenecap.files.versioned import read_settings, read_tensors, write_settings, write_tensors
from scenecap.language.vocabulary import caption_words
from scenecap.metrics.cider import Cider

FORMAT_VERSION = 1
CANDIDATES = 4
"""How many of the sGPN's best are re-ranked."""
_NEIGHBOURS = 60
_AGREEING = 125


class Reranker:
    """`features` (photos, 768) and `captions` are the training photos'."""

    def __init__(self, features: np.ndarray, captions: Sequence[Sequence[str]]) -> None:
        self._features, self._captions = torch.tensor(features).float(), captions

    @cached_property
    def _words(self) -> list[list[tuple[str, ...]]]:
        return [[tuple(caption_words(text)) for text in texts] for texts in self._captions]

    @cached_property
    def _cider(self) -> Cider:
        return Cider.from_corpus(self._words)

    def scores(self, feature: np.ndarray, candidates: Sequence[Sequence[str]]) -> np.ndarray:
        """Each candidate's 125 best single-reference CIDEr-D values, summed, over 60 neighbours."""
        distances = torch.cdist(torch.tensor(feature).float()[None], self._features)[0]
        nearest = distances.argsort(stable=True)[:_NEIGHBOURS].tolist()
        pool = [words for photo in nearest for words in self._words[photo]]
        each = (self._cider.score_each(candidate, pool) for candidate in candidates)
        return np.array([np.sort(values)[-_AGREEING:].sum() for values in each])

    def rerank(self, feature: np.ndarray, captions: Sequence[SceneCaption]) -> list[SceneCaption]:
        """Reorder the first four. Scores stay with their ranks, so that they still fall."""
        best = captions[:CANDIDATES]
        agreement = self.scores(feature, [caption_words(caption.text) for caption in best])
        order = np.argsort(-agreement, kind="stable")
        moved = [replace(best[index], score=best[rank].score) for rank, index in enumerate(order)]
        return [*moved, *captions[CANDIDATES:]]

    def save(self, folder: Path) -> None:
        write_tensors(folder / "reranking.safetensors", {"features": self._features.half().numpy()})
        write_settings(folder / "reranking.json", {"captions": self._captions}, FORMAT_VERSION)

    @classmethod
    def load(cls, folder: Path) -> Self | None:
        """None for a model without an index, such as the shipped one."""
        path = folder / "reranking.json"
        if not path.exists():
            return None
        captions = read_settings(path, FORMAT_VERSION).get("captions", ())
        features = read_tensors(folder / "reranking.safetensors")[0]["features"]
        if len(captions) != len(features):
            raise ModelError(f"{path}: does not belong to the reranking.safetensors beside it")
        return cls(features, captions)
