"""Predicates between detected objects, with global context as in Neural Motifs (Zellers 2018)."""

import numpy as np

from scenecap.graph.scene_graph import Objects
from scenecap.graph.spatial import pair_geometry
from scenecap.runtime.exported import Weights, run_graph
from scenecap.runtime.probabilities import softmax

MAX_TRIPLES = 64
_MIN_TRIPLES = 2
_NO_RELATION = 0.75


def relation_inputs(
    objects: Objects, pairs: np.ndarray, label_vectors: np.ndarray
) -> dict[str, np.ndarray]:
    """What the relation head reads of a scene's nodes, and of its (subject, object) rows."""
    return {
        "features": objects.features,
        "vectors": label_vectors[objects.labels],
        "places": np.column_stack([objects.boxes, objects.scores, objects.salience]),
        "geometry": pair_geometry(objects.boxes)[*pairs.T],
        "pairs": pairs,
    }


def find_triples(
    weights: Weights, objects: Objects, label_vectors: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Up to 64 (subject, predicate, object) rows, best first, and each predicate's probability.

    Sub-GC's rule: drop pairs with P(no relation) ≥ 0.75, rank the rest by
    p(subject)·p(predicate)·p(object), and keep the best two if none is left.
    """
    pairs = np.argwhere(~np.eye(len(objects), dtype=bool))
    (logits,) = run_graph("relations", weights, **relation_inputs(objects, pairs, label_vectors))
    probabilities = softmax(logits, 1)  # The last class is "no relation".
    predicates, scores = probabilities[:, :-1].argmax(1), probabilities[:, :-1].max(1)
    order = np.argsort(-scores * objects.scores[pairs].prod(1), kind="stable")
    related = order[probabilities[order, -1] < _NO_RELATION]
    kept = related[:MAX_TRIPLES] if len(related) else order[:_MIN_TRIPLES]
    return np.column_stack([pairs[kept, 0], predicates[kept], pairs[kept, 1]]), scores[kept]
