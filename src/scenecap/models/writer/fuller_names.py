"""A seed's fuller name, where both witnesses know it: "palm tree" for "tree"."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from scenecap.language.people import is_person
from scenecap.models.edges import is_worn
from scenecap.models.evidence import Evidence
from scenecap.models.writer.seeds import Seed
from scenecap.vision.sight import Sight

_DETECTOR_MARGIN, _MARGIN = 0.25, 0.5
"""How far below the bare noun's the detector's logit at the seed may lie, and both witnesses'
log-odds. They give any chair some chance of being an office chair, but far less than of a chair."""
_LEAST_ODDS = 1.0
_UNSPOKEN = ("grass field", "sports ball")
"""Labels that nobody would say."""


def _candidate(sight: Sight, seed: Seed, said: Collection[str]) -> str | None:
    """Once there is a bathroom, "bathroom sink" says no more than "sink"."""
    idle = {*_UNSPOKEN, *(f"{name} {seed.label}" for name in said)}
    fuller = [n for n in sight.heads.labels.names if n.endswith(f" {seed.label}") and n not in idle]
    if not fuller or is_person(seed.label) or is_worn(seed.label):
        return None
    logits = sight.logits([seed.label, *fuller])[:, seed.patch]
    best = int(logits[1:].argmax())
    return fuller[best] if logits[1 + best] >= logits[0] - _DETECTOR_MARGIN else None


def with_fuller_names(
    evidence: Evidence, seeds: Sequence[Seed], said: Collection[str]
) -> list[Seed]:
    candidates = [_candidate(evidence.sight, seed, said) for seed in seeds]
    evidence.odds(filter(None, candidates))

    def renamed(seed: Seed, name: str) -> Seed:
        bare, fuller = evidence.odds([seed.label, name])
        return replace(seed, label=name) if fuller >= max(bare - _MARGIN, _LEAST_ODDS) else seed

    return [renamed(s, name) if name else s for s, name in zip(seeds, candidates, strict=True)]
