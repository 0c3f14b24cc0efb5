"""The things that a further caption may be about."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from scenecap.graph.boxes import Box, box_iou, is_nested
from scenecap.language.people import is_person
from scenecap.language.support import is_part, is_setting
from scenecap.language.wordnet import is_kind_of, is_physical, noun_category, nouns_match
from scenecap.models.edges import is_worn
from scenecap.models.evidence import Evidence
from scenecap.models.named_graph import GraphNode

_LEAST_SCORE, _LEAST_LOGIT = 0.04, -3.5
_NARROWER = 0.3
"""The least score of a node that narrows a word."""
SURE = 0.8
"""The chance from which a seed is worth saying with nothing more than its side of the photo."""
_EXACT = 0.9
"""The least score of a node whose label replaces a broader noun. Below it, a species is a guess."""
_HOPELESS = -1.0
"""The detector's log-odds below which the writer is not asked about a thing."""
_ASKED = 12
"""Nouns that the writer is asked about."""
_SAME_BOX = 0.6
_BACKDROP = 0.3
_GROUPS = 14
"""WordNet's category of "family" and "crowd", whose members are the things."""
_ASSORTED = ("appliance", "drink", "food", "fruit", "furniture", "produce", "toy", "vegetable")
"""Words that stand for several kinds of thing at once."""
_NO_THING = ("display", "inside", "outside", "scene")


@dataclass(frozen=True)
class Seed:
    label: str
    patch: int
    box: Box
    score: float = 0.0
    """Its node's, if it has one."""
    named: bool = False
    """Whether an earlier caption has named it."""
    chance: float = 0.0
    """That it is what its label says, once it has been confirmed."""
    side: str = ""
    """Where a person stands, if that is to tell them from others."""


@lru_cache(1 << 12)
def interest(label: str) -> float:
    """A mere part is no subject, a room is no part, and things come before clothes and settings."""
    if is_part(label) or is_kind_of(label, "room") or not is_physical(label):
        return 0.0
    if label in _NO_THING or (noun_category(label) == _GROUPS and not is_setting(label)):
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


def node_seeds(evidence: Evidence) -> list[Seed]:
    sight = evidence.sight
    objects, names = sight.graph.objects, sight.heads.names.objects
    labels = [names[label] for label in objects.labels]
    boxes = [(x1, y1, x2, y2) for x1, y1, x2, y2 in objects.boxes.tolist()]
    return list(map(Seed, labels, sight.patches.tolist(), boxes, objects.scores.tolist()))


def _candidates(evidence: Evidence, favoured: Sequence[str]) -> Iterator[Seed]:
    """The surest and most salient nodes; then what the heads pass over, such as sky and walls."""
    sight, objects, nodes = evidence.sight, evidence.sight.graph.objects, node_seeds(evidence)
    claims = objects.scores * np.sqrt(objects.salience + 0.05) * (objects.scores >= _LEAST_SCORE)
    claims *= [interest(node.label) * (1 + 9 * (node.label in favoured)) for node in nodes]
    yield from (nodes[index] for index in np.argsort(-claims)[: np.count_nonzero(claims)])
    for label, patch in sight.zero_shot_labels(_LEAST_LOGIT):
        if interest(label) and not is_person(label):
            yield Seed(label, patch, tuple(sight.boxes[patch].tolist()))


def narrows(seed: Seed, name: str) -> bool:
    """After "vegetables" a carrot is news. A jet after "an airplane" would be the same again.

    What is sure needs no word from WordNet, to which a bottle is no drink.
    """
    kind = name.removesuffix(" item")
    narrower = is_kind_of(seed.label, kind) and not is_kind_of(kind, seed.label)
    return kind in _ASSORTED and (seed.chance >= SURE or (narrower and seed.score >= _NARROWER))


def _may_be_one(seed: Seed, other: Seed) -> bool:
    """If their boxes agree. A shirt may well fill its wearer's."""
    return not (narrows(seed, other.label) or (is_worn(seed.label) and is_person(other.label)))


def _is_same_animal(seed: Seed, other: Seed) -> bool:
    """The heads see a dog in any part of a fox."""
    animals = (is_kind_of(n, "animal") and not is_person(n) for n in (seed.label, other.label))
    return is_nested(seed.box, other.box, _SAME_BOX) and all(animals)


def _exact_name(noun: str, node: GraphNode, seen: Seed | None) -> str:
    """A closer look at a "bat" may call it a baseball bat, and at "an animal" an elephant."""
    if node.label.endswith(f" {noun}"):
        return node.label
    if not seen or seen.score < _EXACT or is_kind_of(noun, seen.label):
        return noun
    return seen.label if is_kind_of(seen.label, noun) else noun


def named_seeds(evidence: Evidence, nodes: Sequence[GraphNode]) -> list[Seed]:
    """One for each thing that a caption has named, the surest node's last."""
    seen, seeds = {seed.patch: seed for seed in node_seeds(evidence)}, {}
    for node in reversed(nodes):
        if node.noun and interest(node.noun) == 1 and not is_person(node.noun):
            name = _exact_name(node.noun, node, seen.get(node.patch))
            seeds[node.noun] = Seed(name, node.patch, node.box, node.score, named=True)
    return [*seeds.values()]


def new_seeds(
    evidence: Evidence, said: Sequence[str], taken: Sequence[Seed], favoured: Sequence[str] = ()
) -> list[Seed]:
    """Each of its own kind and place: none of a kind in `said`, or on the box of one `taken`."""

    def is_new(seed: Seed, earlier: Sequence[Seed]) -> bool:
        rivals = (other for other in (*taken, *earlier) if _may_be_one(seed, other))
        boxes = np.reshape([other.box for other in rivals], (-1, 4))
        names = [*said, *(other.label for other in earlier)]
        if any(_is_same_animal(seed, other) for other in taken):
            return False
        return box_iou(seed.box, boxes).max(initial=0) < _SAME_BOX and not any(
            same_kind(evidence, seed.label, name) and not narrows(seed, name) for name in names
        )

    def is_worth_asking(seed: Seed) -> bool:
        return interest(seed.label) < 1 or evidence.detector_odds(seed.label) >= _HOPELESS

    seeds: list[Seed] = []
    for seed in _candidates(evidence, favoured):
        if len(seeds) < _ASKED and is_new(seed, seeds) and is_worth_asking(seed):
            seeds.append(seed)
    return seeds
