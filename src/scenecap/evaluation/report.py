"""One system's scores, and the comparison of two."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from scenecap.errors import DataError
from scenecap.evaluation.bootstrap import RESAMPLES, Difference, Estimate, differences, estimates
from scenecap.evaluation.matching import some_of
from scenecap.metrics.tally import Tally


@dataclass(frozen=True)
class Report:
    """Scores are × 100, except `novel`, a count, and `caption_length`, in words."""

    photos: tuple[str, ...]
    """The ids of the scored photos, in the order of every tally's rows."""
    tallies: Mapping[str, Tally]
    signature: str
    """What two reports must share for their scores to be comparable."""
    notes: tuple[str, ...] = ()
    """What the reader of the scores has to know, such as which predictions were left out."""
    unmatched: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """The names of all "missing", "extra" and "duplicate" predictions."""
    unavailable: tuple[str, ...] = ()
    """The metrics whose scorer could not be run; `notes` says why."""

    @property
    def scores(self) -> dict[str, float]:
        return {name: tally.value for name, tally in self.tallies.items()}

    def with_mean(self, name: str, values: Mapping[str, float]) -> "Report":
        """Add a score that is the mean of `values`, by photo id, over the photos that have one."""
        tally = Tally.mean([values.get(photo, math.nan) for photo in self.photos])
        return replace(self, tallies={**self.tallies, name: tally})

    def per_photo(self) -> dict[str, dict[str, float | None]]:
        """Each photo's scores by its id, with None where one is not defined for it."""
        columns = {name: tally.per_photo().tolist() for name, tally in self.tallies.items()}
        return {
            photo: {name: None if math.isnan(c[row]) else c[row] for name, c in columns.items()}
            for row, photo in enumerate(self.photos)
        }

    def intervals(self, resamples: int = RESAMPLES, seed: int = 0) -> dict[str, Estimate]:
        """Each score with its bootstrap 95% interval."""
        found = estimates(list(self.tallies.values()), resamples, seed)
        return dict(zip(self.tallies, found, strict=True))


def compare(
    first: Report, second: Report, resamples: int = RESAMPLES, seed: int = 0
) -> dict[str, Difference]:
    """First minus second, for every score that both have, by the paired bootstrap."""
    missing = [set(report.unmatched.get("missing", ())) for report in (first, second)]
    unshared = set(first.photos) ^ set(second.photos)
    if "missing:skip" in first.signature + second.signature:
        unshared |= missing[0] ^ missing[1]
    if unshared or first.photos != second.photos:
        raise DataError(
            "a paired comparison needs predictions for the same photos, but only one system has "
            f"{some_of(sorted(unshared)) or 'them in this order'}; "
            "--count-missing scores what is missing as zero"
        )
    names = [name for name in first.tallies if name in second.tallies]
    if not names:
        raise DataError("the two systems have no score in common")
    pairs = [(first.tallies[name], second.tallies[name]) for name in names]
    return dict(zip(names, differences(pairs, resamples, seed), strict=True))
