"""A corpus score kept as per-photo counts, so that it can be recomputed for any resample."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

_CHUNK = 256


def divide(top: np.ndarray, bottom: np.ndarray, otherwise: float = np.nan) -> np.ndarray:
    """Elementwise `top / bottom`, with `otherwise` where `bottom` is zero."""
    result = np.full(top.shape, otherwise, float)
    return np.asarray(np.divide(top, bottom, out=result, where=bottom != 0))


class SparseCounts:
    """A (photos, K) array of mostly zeros. A slice of its rows is a dense array."""

    __array_ufunc__ = None  # NumPy then leaves `weights @ counts` to `__rmatmul__`.

    def __init__(self, cells: ArrayLike, shape: tuple[int, int]) -> None:
        """`cells` (N, 3) are rows, columns and whole amounts, which add up."""
        self._rows, self._columns, self._amounts = np.array(cells, int).reshape(-1, 3).T.copy()
        self.shape = shape

    def __rmatmul__(self, weights: np.ndarray) -> np.ndarray:
        each = (own[self._rows] * self._amounts for own in weights)
        return np.array([np.bincount(self._columns, own, self.shape[1]) for own in each], float)

    def __getitem__(self, rows: slice) -> np.ndarray:
        start, stop, _ = rows.indices(self.shape[0])
        kept = (start <= self._rows) & (self._rows < stop)
        dense = np.zeros((stop - start, self.shape[1]))
        np.add.at(dense, (self._rows[kept] - start, self._columns[kept]), self._amounts[kept])
        return dense


@dataclass(frozen=True, eq=False)
class Tally:
    """A score that is a function of column sums. It is NaN where it is not defined."""

    counts: np.ndarray | SparseCounts
    """(photos, K)."""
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
        return np.concatenate([self.formula(chunk) for chunk in chunks])

    def pooled(self, owners: ArrayLike) -> "Tally":
        """Add up the rows that belong to one photo; `owners` numbers each row's photo."""
        index = np.asarray(owners)
        counts = np.zeros((index.max() + 1, self.counts.shape[1]))
        np.add.at(counts, index, self.counts[:])
        return Tally(counts, self.formula)
