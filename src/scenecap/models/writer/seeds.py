"""The things that a further caption may be about: those that both witnesses see."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from scenecap.graph.boxes import Box, box_area, box_intersection, box_iou
from scenecap.language.inflection import plural
from scenecap.language.people import is_person
from scenecap.language.support import is_part, is_setting
from scenecap.language.wordnet import is_kind_of, is_physical, nouns_match
from scenecap.models.edges import is_worn
from scenecap.models.evidence import Evidence
from scenecap.models.named_graph import GraphNode
from scenecap.results import CONFIDENT

_LEAST_SCORE, _LEAST_LOGIT = 0.04, -3.5
_LEAST_ODDS = (0.04, 0.1, 0.3), (1.5, 0.5, -0.5)
"""Node scores, and the log-odds that the witnesses have to give a seed with each."""
_SURE = 0.6
_ASKED = 12
"""Nouns that the writer is asked about."""
_SAME_BOX = 0.6
_BACKDROP = 0.3
_WITHIN, _HELD = 0.8, 0.1


@dataclass(frozen=True)
class Seed:
    label: str
    patch: int
    box: Box
    score: float = 0.0
    """Its node's, if it has one."""
    named: bool = False
    """Whether an earlier caption has named it."""


@lru_cache(1 << 12)
def interest(label: str) -> float:
    """A mere part is no subject, a room is no part, and things come before clothes and settings."""
    if is_part(label) or is_kind_of(label, "room") or not is_physical(label):
        return 0.0
    return _BACKDROP if is_setting(label) or is_kind_of(label, "clothing") else 1.0


def same_kind(evidence: Evidence, first: str, second: str) -> bool:
    """Whether saying one noun after the other would probably name the same thing again."""
    family = evidence.sight.heads.labels.family_of
    if is_person(first) or is_person(second):
        return is_person(first) and is_person(second)
    return nouns_match(first, second) or family(first) == family(second) is not None


def is_named_by(seed: Seed, name: str, evidence: Evidence) -> bool:
    """A "television screen" names a tv."""
    return any(same_kind(evidence, words, seed.label) for words in (name, name.split()[0]))


def rewarded_nouns(evidence: Evidence, reward: float) -> tuple[tuple[tuple[str, ...], float], ...]:
    """The words for each kind of sure node, with its share of `reward`. People need none."""
    objects, names = evidence.sight.graph.objects, evidence.sight.heads.names.objects
    scores: dict[str, float] = {}
    for node in np.argsort(-objects.scores)[: np.count_nonzero(objects.scores >= _SURE)]:
        label = names[objects.labels[node]]
        if interest(label) == 1 and not any(
            same_kind(evidence, label, o) for o in ("person", *scores)
        ):
            scores[label] = float(objects.scores[node])
    return tuple(((label, plural(label)), reward * score) for label, score in scores.items())


def _candidates(evidence: Evidence, favoured: Sequence[str]) -> Iterator[Seed]:
    """The surest and most salient nodes; then what the heads pass over, such as sky and walls."""
    sight = evidence.sight
    objects, names = sight.graph.objects, sight.heads.names.objects
    labels = [names[label] for label in objects.labels]
    claims = objects.scores * np.sqrt(objects.salience + 0.05) * (objects.scores >= _LEAST_SCORE)
    claims *= [interest(label) * (1 + 9 * (label in favoured)) for label in labels]
    for node in np.argsort(-claims)[: np.count_nonzero(claims)].tolist():
        box, score = tuple(objects.boxes[node].tolist()), float(objects.scores[node])
        yield Seed(labels[node], int(sight.patches[node]), box, score)
    for label, patch in sight.zero_shot_labels(_LEAST_LOGIT):
        if interest(label) and not is_person(label):
            yield Seed(label, patch, tuple(sight.boxes[patch].tolist()))


def confirmed_seeds(
    evidence: Evidence, said: Sequence[str], taken: Sequence[Box], favoured: Sequence[str] = ()
) -> list[Seed]:
    """Each of its own kind and place: none of a kind in `said`, or on one of the boxes `taken`."""

    def is_new(seed: Seed, earlier: Sequence[Seed]) -> bool:
        boxes = np.reshape([*taken, *(other.box for other in earlier)], (-1, 4))
        names = [*said, *(other.label for other in earlier)]
        return box_iou(seed.box, boxes).max(initial=0) < _SAME_BOX and not any(
            same_kind(evidence, seed.label, name) for name in names
        )

    seeds: list[Seed] = []
    for seed in _candidates(evidence, favoured):
        if len(seeds) < _ASKED and is_new(seed, seeds):
            seeds.append(seed)
    odds = evidence.odds(seed.label for seed in seeds)
    least = np.interp([seed.score for seed in seeds], *_LEAST_ODDS)
    return [
        seed
        for seed, own, needed in zip(seeds, odds, least, strict=True)
        if own >= needed and evidence.answers[seed.label] >= max(needed, 0)
    ]


def bearer_of(seed: Seed, nodes: Sequence[GraphNode]) -> str | None:
    """Who wears or holds a thing. Without them, the writer lays it on a table or on the ground."""
    if seed.named or is_person(seed.label) or is_setting(seed.label):
        return None
    area = box_area(seed.box)
    bearers = (
        node
        for node in nodes
        if (node.noun or node.score >= CONFIDENT)
        and (is_person(node.label) or (node.noun and is_kind_of(node.label, "vehicle")))
        and box_intersection(seed.box, node.box)[0, 0] > _WITHIN * area
        and (is_worn(seed.label) or area < _HELD * box_area(node.box))
    )
    bearer = max(bearers, key=lambda node: (bool(node.noun), node.score), default=None)
    return (bearer.noun or bearer.label) if bearer else None
