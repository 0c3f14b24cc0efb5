"""The parts of a photo that later captions may be about: the writer's own, and the detector's."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np

from scenecap.captioning.evidence import Evidence
from scenecap.captioning.safety import presumes
from scenecap.graph.boxes import greedy_nms
from scenecap.language.people import is_person
from scenecap.language.support import is_part
from scenecap.language.wordnet import noun_lemma, nouns_match
from scenecap.results import CONFIDENT
from scenecap.runtime.probabilities import expit
from scenecap.vlm.protocol import Part

_NODE, _SAID = 0.15, 0.3
"""The weight of a node that is surely there, and the share that a named part keeps."""
_SOUGHT = 9.0
"""The weight of a user's label, which stays above any other even when it has been named."""


def _nodes(evidence: Evidence, labels: Sequence[str]) -> tuple[dict[str, float], set[str]]:
    """Each noun of the detector's sure nodes, weighted by the probability that it is there, and
    those of a user's `labels` that have a node."""
    heads, objects = evidence.detections.heads, evidence.detections.graph.objects
    nouns = [heads.names.objects[label] for label in objects.labels]
    sure = (noun for noun, score in zip(nouns, objects.scores, strict=True) if score >= CONFIDENT)
    things = [noun for noun in dict.fromkeys(sure) if not is_part(noun)]
    weights = dict(zip(things, (_NODE * expit(evidence.logits(things))).tolist(), strict=True))
    return weights, set(map(heads.labels.spelling, labels)).intersection(nouns)


def propose(
    evidence: Evidence,
    named: Mapping[str, float],
    labels: Sequence[str],
    count: int,
    said: Collection[str] = (),
) -> list[Part]:
    """The `count` weightiest parts, one for each kind of thing. A user's `labels` come first.

    `named` has the writer's nouns with their weights, to which each sure node adds its own.
    The nouns that have been `said` weigh less.
    """
    weights = {noun_lemma(noun): weight for noun, weight in named.items()}
    nodes, sought = _nodes(evidence, labels)
    for noun, weight in (nodes | dict.fromkeys(sorted(sought), _SOUGHT)).items():
        # The writer tells a man from a woman better than the detector does.
        same = (own for own in weights if own == noun or (is_person(own) and is_person(noun)))
        noun = noun if noun in sought else max(same, key=weights.__getitem__, default=noun)
        weights[noun] = weights.get(noun, 0) + weight
    nouns = [noun for noun in weights if not presumes(noun)]
    left = [_SAID if any(nouns_match(noun, own) for own in said) else 1 for noun in nouns]
    same_kind = np.array([[nouns_match(a, b) for b in nouns] for a in nouns], float)
    kept = greedy_nms(same_kind, np.array([weights[noun] for noun in nouns]) * left, 0.5, count)
    return [Part((nouns[index],)) for index in kept]
