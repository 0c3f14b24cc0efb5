"""The nodes that the first caption is rewarded for naming."""

import numpy as np

from scenecap.language.inflection import plural
from scenecap.language.people import is_person
from scenecap.models.evidence import Evidence
from scenecap.models.writer.seeds import Seed, interest, node_seeds, same_kind

_SURE, _FAVOURED = 0.35, 0.5
"""The least score of a node that ranks the finished drafts, and of one that steers the search."""
_PEOPLE = ("man", "woman", "person", "people", "boy", "girl", "men", "women", "child", "player")


def sure_nodes(evidence: Evidence) -> list[Seed]:
    """What a caption of the whole photo should name: one of each kind, the most salient first."""
    objects, nodes, kept = evidence.sight.graph.objects, node_seeds(evidence), list[Seed]()
    for node in (nodes[index] for index in np.argsort(-objects.scores * objects.salience**0.5)):
        if node.score >= _SURE and interest(node.label) == 1:
            kept += [] if any(same_kind(evidence, node.label, k.label) for k in kept) else [node]
    return kept


def _words(node: Seed, reward: float) -> tuple[tuple[str, ...], float]:
    """People's earn nothing, or every chef would be "a man"."""
    if is_person(node.label):
        return _PEOPLE, 0.0
    # "Playing tennis" has not named a tennis racket.
    head = node.label.rpartition(" ")[2]
    return (head, plural(head)), reward * node.score


def favoured_words(evidence: Evidence, reward: float) -> tuple[tuple[tuple[str, ...], float], ...]:
    """For the search: each node's words, and what they earn."""
    return tuple(_words(node, reward) for node in sure_nodes(evidence) if node.score >= _FAVOURED)
