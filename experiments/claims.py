"""The papers' claims against our reports: over photos, and for the headline ones over seeds too."""

import math
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from scipy.stats import ttest_ind

from scenecap.evaluation.bootstrap import Estimate, differences
from scenecap.evaluation.report import Report
from scenecap.metrics.tally import Tally

_SETTINGS = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
SEEDS: int = _SETTINGS["seeds"]
REPEATED: list[str] = _SETTINGS["repeated"]


def runs_of(experiment: str) -> list[str]:
    """Its run with seed 0, and any others, as in "flickr8k/cgrl@1"."""
    seeds = SEEDS if experiment in REPEATED else 1
    return [experiment, *(f"{experiment}@{seed}" for seed in range(1, seeds))]


def metric_of(scores: Mapping[str, Any], name: str) -> Any:
    """The oracle's report has its scores under names of their own."""
    return scores.get(name, scores.get(f"oracle_{name}"))


def rounded(estimate: Estimate) -> dict[str, float]:
    return {name: round(value, 3) for name, value in asdict(estimate).items()}


def mean_of(tallies: Sequence[Tally]) -> Tally:
    """The mean score of several runs, which share each resample of the photos."""
    ends = np.cumsum([tally.counts.shape[1] for tally in tallies])[:-1]

    def formula(sums: np.ndarray) -> np.ndarray:
        parts = zip(tallies, np.split(sums, ends, axis=1), strict=True)
        return np.mean([tally.formula(own) for tally, own in parts], axis=0)

    return Tally(np.hstack([tally.counts[:] for tally in tallies]), formula)


def over_seeds(first: Sequence[float], second: Sequence[float]) -> Estimate:
    """The difference of two sides' means, with Welch's 95% interval."""
    low, high = ttest_ind(first, second, equal_var=False).confidence_interval()
    return Estimate(float(np.mean(first) - np.mean(second)), float(low), float(high))


def verdict(found: Sequence[Estimate], published: float) -> str:
    """Whether every interval lies on the paper's side of zero."""
    if any(estimate.low <= 0 <= estimate.high for estimate in found):
        return "within the noise"
    return "held" if (found[0].value > 0) == (published > 0) else "did not hold"


def paired(first: str, second: str) -> list[list[str]]:
    """The names of each side's reports, for the seeds that both sides have."""
    sides = [name.split(":") for name in (first, second)]
    seeds = min(len(runs_of(experiment)) for experiment, _ in sides)
    return [[f"{run}:{row}" for run in runs_of(experiment)[:seeds]] for experiment, row in sides]


def tested(reports: Mapping[str, Report]) -> list[dict[str, Any]]:
    claims = []
    for words, metric, first, second, published in _SETTINGS["claims"]:
        if first not in reports:
            continue
        claim = {"claim": words, "metric": metric, "first": first, "second": second}
        claim["paper"] = published if math.isfinite(published) else None
        sides = [
            [metric_of(reports[name].tallies, metric) for name in names]
            for names in paired(first, second)
        ]
        found: list[Estimate] = [*differences([tuple(map(mean_of, sides))])]
        if len(sides[0]) > 1:
            values = [[round(tally.value, 3) for tally in side] for side in sides]
            found.append(over_seeds(*values))
            claim["seeds"] = {"values": values} | rounded(found[1])
        said = "an upper bound" if first in _SETTINGS["oracles"] else verdict(found, published)
        claims.append(claim | rounded(found[0]) | {"verdict": said})
    return claims
