"""Find the nodes that a user's noun means."""

from dataclasses import replace

import numpy as np

from scenecap.graph.scene_graph import Objects, SceneGraph
from scenecap.language.nouns import is_plural
from scenecap.language.support import Labels, Support
from scenecap.language.wordnet import is_kind_of, is_noun, noun_lemma

PRESENT = 0.12
"""The least probability at which a noun counts as found: being asked about is evidence too."""
_WITHIN_FAMILY = 0.1
"""The least share of a person's labels that have to be "woman" for it to be found as one."""
_GROUP = 4


def presence(noun: str, objects: Objects, labels: Labels) -> np.ndarray:
    """(N,) the probability that each node is such a thing."""
    scores = Support(labels, [noun]).shares(objects)[0] * objects.scores
    label = labels.exactly(noun)
    if label is None or labels.families[label] == label:
        return np.asarray(scores)
    lemma = noun_lemma(noun)
    direct = [
        [
            other == label or (is_noun(lemma) and is_kind_of(labels.names[other], lemma))
            for other in row
        ]
        for row in objects.alternatives.tolist()
    ]
    share = (objects.probabilities * direct).sum(1) / objects.probabilities.sum(1)
    return np.asarray(scores * np.minimum(share / _WITHIN_FAMILY, 1) ** 2)


def main_nodes(scores: np.ndarray, salience: np.ndarray, most: int) -> list[int]:
    """The nodes to describe, from (N,) probabilities; none if probably no node is such a thing.

    A score is the probability of the right box, so a thing with an unclear outline splits its
    probability among several nodes. It is there if any of them is right.
    """
    if 1 - np.prod(1 - scores) < PRESENT:
        return []
    sure = np.flatnonzero(scores >= min(PRESENT, scores.max()))
    return sure[np.argsort(-scores[sure] * (salience[sure] + 0.05) ** 0.25)][:most].tolist()


def find_noun(noun: str, graph: SceneGraph, labels: Labels) -> tuple[SceneGraph, list[int]]:
    """The main node of a noun, or several for a plural; none if it is not there.

    A node that the detector took for something else first is given the noun's label.
    """
    objects = graph.objects
    scores = presence(noun, objects, labels)
    nodes = main_nodes(scores, objects.salience, _GROUP if is_plural(noun) else 1)
    label = labels.exactly(noun)
    objects = objects[np.arange(len(objects))]  # A copy.
    for node in nodes:
        own = objects.labels[node]
        for place in np.flatnonzero(objects.alternatives[node] == label)[:1]:
            if not is_kind_of(labels.names[own], noun):
                objects.alternatives[node, [0, place]] = label, own
                objects.labels[node], objects.scores[node] = label, scores[node]
    return replace(graph, objects=objects), nodes
