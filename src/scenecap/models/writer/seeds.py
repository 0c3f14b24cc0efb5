"""The nodes that a further caption may be about: those that both witnesses see."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from scenecap.graph.boxes import box_iou
from scenecap.language.people import is_person
from scenecap.language.support import is_part, is_setting
from scenecap.language.wordnet import is_kind_of, is_physical, nouns_match
from scenecap.models.evidence import Evidence

_LEAST_SCORE = 0.15
_LEAST_ANSWER, _LEAST_ODDS = 1.5, 1.0
_SAME_BOX = 0.6
_BACKDROP = 0.3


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


def confirmed_nodes(
    evidence: Evidence,
    said: Sequence[str],
    taken: np.ndarray,
    most: int,
    favoured: Sequence[str] = (),
) -> list[int]:
    """Of the `most` surest and most salient nodes that are new, those that the writer sees too.

    A node is not new if it is of a kind in `said`, or has one of the boxes `taken` (B, 4).
    """
    objects, names = evidence.sight.graph.objects, evidence.sight.heads.names.objects
    labels = [names[label] for label in objects.labels]
    claims = objects.scores * np.sqrt(objects.salience + 0.05) * (objects.scores >= _LEAST_SCORE)
    claims *= [interest(label) * (1 + 9 * (label in favoured)) for label in labels]
    chosen: list[int] = []
    for node in np.argsort(-claims)[: np.count_nonzero(claims)].tolist():
        earlier = [*said, *(labels[other] for other in chosen)]
        overlap = box_iou(objects.boxes[node], np.vstack([taken, objects.boxes[chosen]]))
        if len(chosen) < most and overlap.max(initial=0) < _SAME_BOX:
            chosen += [node] * (not any(same_kind(evidence, labels[node], e) for e in earlier))
    odds = evidence.odds(labels[node] for node in chosen)
    return [
        node
        for node, own in zip(chosen, odds, strict=True)
        if own >= _LEAST_ODDS and evidence.answers[labels[node]] >= _LEAST_ANSWER
    ]
