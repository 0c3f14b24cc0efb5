"""A corpus score kept as per-photo counts, so that it can be recomputed for any resample."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

_CHUNK = 256


def divide(top: np.ndarray, bottom: np.ndarray, otherwise: float = np.nan) -> np.ndarray:
    """Elementwise `top / bottom`, with `otherwise` where `bottom` is zero."""
    result = np.full(top.shape, otherwise, float)
    return np.asarray(np.divide(top, bottom, out=result, where=bottom != 0))


@dataclass(frozen=True, eq=False)
class Tally:
    """A score that is a function of column sums. It is NaN where it is not defined."""

    counts: Any
    """(photos, K): a NumPy array or a SciPy sparse array."""
    formula: Callable[[np.ndarray], np.ndarray]
    """(B, K) sums → (B,) scores."""

    @classmethod
    def ratio(cls, tops: ArrayLike, bottoms: ArrayLike, scale: float = 1.0) -> "Tally":
        """scale · Σ tops / Σ bottoms."""
        counts = np.column_stack([np.asarray(tops, float), np.asarray(bottoms, float)])
        return cls(counts, lambda sums: scale * divide(sums[:, 0], sums[:, 1]))

    @classmethod
    def mean(cls, values: ArrayLike, scale: float = 1.0) -> "Tally":
        """The mean over the photos whose value is not NaN."""
        known = np.asarray(values, float)
        return cls.ratio(np.nan_to_num(known), ~np.isnan(known), scale)

    def weighted(self, weights: np.ndarray) -> np.ndarray:
        """(B, photos) numbers of times that each photo counts → (B,) scores."""
        return self.formula(weights @ self.counts)

    @property
    def value(self) -> float:
        return float(self.weighted(np.ones((1, self.counts.shape[0])))[0])

    def per_photo(self) -> np.ndarray:
        """(photos,): the score of each photo taken alone."""
        chunks = (self.counts[i : i + _CHUNK] for i in range(0, self.counts.shape[0], _CHUNK))
        dense = (chunk if isinstance(chunk, np.ndarray) else chunk.toarray() for chunk in chunks)
        return np.concatenate([self.formula(chunk) for chunk in dense])

    def pooled(self, owners: ArrayLike) -> "Tally":
        """Add up the dense rows that belong to one photo; `owners` numbers each row's photo."""
        index = np.asarray(owners)
        counts = np.zeros((index.max() + 1, self.counts.shape[1]))
        np.add.at(counts, index, self.counts)
        return Tally(counts, self.formula)
