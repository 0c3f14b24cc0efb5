"""The parts of a photo that later captions may be about: the writer's own, and the detector's."""

from collections.abc import Mapping, Sequence

import numpy as np

from scenecap.captioning.safety import presumes
from scenecap.graph.boxes import greedy_nms
from scenecap.language.people import is_person
from scenecap.language.support import is_part
from scenecap.language.wordnet import noun_lemma, nouns_match
from scenecap.vision.detections import Detections
from scenecap.vlm.protocol import Part

_SURE_NODE = 0.2


def propose(
    detections: Detections, named: Mapping[str, float], labels: Sequence[str], count: int
) -> dict[Part, float]:
    """The `count` weightiest parts, one for each kind of thing. A user's `labels` come first.

    `named` has the writer's nouns with their weights, to which each sure node adds its own.
    """
    weights = {noun_lemma(noun): weight for noun, weight in named.items()}
    objects, sought = detections.graph.objects, set(map(detections.heads.labels.spelling, labels))
    nodes: dict[str, float] = {}
    for label, score, salience in zip(
        objects.labels, objects.scores.tolist(), objects.salience.tolist(), strict=True
    ):
        noun = detections.heads.names.objects[label]
        if noun in sought or (score >= _SURE_NODE and not is_part(noun)):
            weight = score * (salience + 0.05) ** 0.5 / 5 + (noun in sought)
            nodes[noun] = max(nodes.get(noun, 0), weight)
    for noun, weight in nodes.items():
        # The writer tells a man from a woman better than the detector does.
        same = (own for own in weights if own == noun or (is_person(own) and is_person(noun)))
        noun = noun if noun in sought else max(same, key=weights.__getitem__, default=noun)
        weights[noun] = weights.get(noun, 0) + weight
    nouns = [noun for noun in weights if not presumes(noun)]
    same_kind = np.array([[nouns_match(a, b) for b in nouns] for a in nouns], float)
    kept = greedy_nms(same_kind, np.array([weights[noun] for noun in nouns]), 0.5, count)
    return {Part((nouns[index],)): weights[nouns[index]] for index in kept}
