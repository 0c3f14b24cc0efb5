"""95% intervals from resampling photos, for one system or for the difference between two."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from scenecap.metrics.tally import Tally

RESAMPLES = 1000
_BATCH = 20


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Difference(Estimate):
    """The first score minus the second, over the same photos."""

    p: float
    """Two-sided: how often resampling alone moves the difference by as much as its size."""


def _replicates(tallies: Sequence[Tally], resamples: int, seed: int) -> np.ndarray:
    """(tallies, resamples): every score under the same draws of photos."""
    sizes = {tally.counts.shape[0] for tally in tallies}
    if len(sizes) != 1:
        raise ValueError("the scores to resample must be over the same photos")
    photos, generator, batches = sizes.pop(), np.random.default_rng(seed), []
    for start in range(0, resamples, _BATCH):
        draws = generator.integers(photos, size=(min(_BATCH, resamples - start), photos))
        weights = np.array([np.bincount(draw, minlength=photos) for draw in draws], float)
        batches.append([tally.weighted(weights) for tally in tallies])
    return np.concatenate(batches, axis=1)


def _errors(replicates: np.ndarray) -> np.ndarray:
    """Replicates around their median.

    A resample lacks some rare classes, which shifts every class average one way, so plain
    percentiles could miss the score itself. For the other scores the shift is next to nothing.
    """
    defined = replicates[~np.isnan(replicates)]
    return defined - np.median(defined) if len(defined) else np.full(1, np.nan)


def estimates(
    tallies: Sequence[Tally], resamples: int = RESAMPLES, seed: int = 0
) -> list[Estimate]:
    found = []
    for tally, replicates in zip(tallies, _replicates(tallies, resamples, seed), strict=True):
        low, high = (tally.value + np.percentile(_errors(replicates), (2.5, 97.5))).tolist()
        found.append(Estimate(tally.value, max(low, 0.0), high))
    return found


def differences(
    pairs: Sequence[tuple[Tally, Tally]], resamples: int = RESAMPLES, seed: int = 0
) -> list[Difference]:
    """The paired bootstrap: both scores of a pair see the same resampled photos."""
    replicates = _replicates([tally for pair in pairs for tally in pair], resamples, seed)
    found = []
    for (first, second), gaps in zip(pairs, replicates[::2] - replicates[1::2], strict=True):
        value, errors = first.value - second.value, _errors(gaps)
        low, high = (value + np.percentile(errors, (2.5, 97.5))).tolist()
        p = (1 + int((np.abs(errors) >= abs(value)).sum())) / (1 + len(errors))
        found.append(Difference(value, low, high, p))
    return found
