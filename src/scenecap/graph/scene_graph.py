"""The scene graph G = (V, E) of one photo, as arrays."""

from dataclasses import dataclass

import numpy as np

ALTERNATIVES = 8


@dataclass(frozen=True)
class GraphNames:
    """The words behind a scene graph's label, attribute and predicate indices."""

    objects: tuple[str, ...]
    attributes: tuple[str, ...]
    predicates: tuple[str, ...]


@dataclass(frozen=True)
class Objects:
    """The N nodes of a graph."""

    boxes: np.ndarray
    """(N, 4) as shares of the photo."""
    features: np.ndarray
    """(N, F) standardised, fp16."""
    labels: np.ndarray
    """(N,) indices into GraphNames.objects."""
    scores: np.ndarray
    """(N,) probability that the label and the box are right."""
    salience: np.ndarray
    """(N,) probability that a caption mentions the object."""
    alternatives: np.ndarray
    """(N, 8) the node's label, then the next likeliest."""
    probabilities: np.ndarray
    """(N, 8) each alternative's probability, if the node is an object at all."""

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, rows: np.ndarray | slice) -> "Objects":
        return Objects(*(array[rows] for array in vars(self).values()))


def without_doubt(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The alternatives and probabilities of nodes whose labels (N,) are known."""
    probabilities = np.zeros((len(labels), ALTERNATIVES), np.float32)
    probabilities[:, 0] = 1
    return labels[:, None].repeat(ALTERNATIVES, 1), probabilities


@dataclass(frozen=True)
class SceneGraph:
    objects: Objects
    attributes: np.ndarray
    """(A, 2) rows of node, attribute."""
    triples: np.ndarray
    """(E, 3) rows of subject node, predicate, object node."""
    triple_scores: np.ndarray
    """(E,) probability of each predicate."""
    photo_feature: np.ndarray
    """(F,) the whole photo, for consensus re-ranking."""

    def neighbours(self) -> np.ndarray:
        """(N, N) true for a node itself and for nodes joined to it, in either direction."""
        joined = np.eye(len(self.objects), dtype=bool)
        joined[self.triples[:, 0], self.triples[:, 2]] = True
        return joined | joined.T
