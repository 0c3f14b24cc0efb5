"""The things that a further caption may be about: those that both witnesses see."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import compress

import numpy as np
from scipy.special import expit

from scenecap.graph.boxes import Box, box_area, box_intersection, box_iou, is_nested
from scenecap.language.people import is_person
from scenecap.language.support import is_part, is_setting
from scenecap.language.wordnet import is_kind_of, is_physical, noun_category, nouns_match
from scenecap.models.edges import is_worn
from scenecap.models.evidence import Evidence
from scenecap.models.writer.tree import Tree
from scenecap.models.writer.witness import namings

_LEAST_SCORE, _LEAST_LOGIT = 0.04, -3.5
_LEAST_ODDS = (0.04, 0.1, 0.3), (1.5, 0.5, -0.5)
"""Node scores, and the log-odds that the witnesses have to give clothes or a setting with each."""
_NARROWER = 0.3
"""The least score of a node that narrows a word."""
_WEIGHTS, _BIAS = (0.4, 0.28, 0.6, 3.0), 0.7
"""Of both witnesses' log-odds, the writer's naming, the node's score and that of the next node with
its label. Rounded from a regression on nodes of COCO's classes that first captions leave out."""
_UNHEARD_OF = -12.0
"""The least log-probability that a naming counts with."""
_LIKELY, _LIKELY_AGAIN = 0.55, 0.7
"""The least chance of a new thing, and of a named one that gets a closer look."""
_FIRM_SCORE, _FIRM_ODDS = 0.35, 0.9
"""Enough without a naming. The writer seldom says "lampshade" or "bookcase", even of one."""
_HOPELESS = -1.0
"""The detector's log-odds below which the writer is not asked about a thing."""
_LEAST_LOOK = 1.0
"""Both witnesses' log-odds plus the detector's."""
_ASKED = 12
"""Nouns that the writer is asked about."""
_PLAIN, _LARGE = 0.7, 0.02
"""The least score, and share of the photo, of a further person."""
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
    """After "vegetables" a carrot is news. A jet after "an airplane" would be the same again."""
    kind = name.removesuffix(" item")
    narrower = is_kind_of(seed.label, kind) and not is_kind_of(kind, seed.label)
    return narrower and seed.score >= _NARROWER and kind in _ASSORTED


def _may_be_one(seed: Seed, other: Seed) -> bool:
    """If their boxes agree. A shirt may well fill its wearer's."""
    return not (narrows(seed, other.label) or (is_worn(seed.label) and is_person(other.label)))


def _is_same_animal(seed: Seed, other: Seed) -> bool:
    """The heads see a dog in any part of a fox."""
    animals = (is_kind_of(n, "animal") and not is_person(n) for n in (seed.label, other.label))
    return is_nested(seed.box, other.box, _SAME_BOX) and all(animals)


def chances(tree: Tree, evidence: Evidence, seeds: Sequence[Seed]) -> np.ndarray:
    """That each is what its label says.

    Asked whether a thing is there, the writer overlooks small ones and agrees to likely ones. What
    it calls the box itself tells a van from a truck, and the nodes tell of the small things.
    """
    nodes = node_seeds(evidence)
    alike = ([n.score for n in nodes if n.label == s.label and n.patch != s.patch] for s in seeds)
    cues = (
        evidence.odds(seed.label for seed in seeds),
        namings(tree, [(seed.label, seed.box) for seed in seeds]).clip(_UNHEARD_OF),
        [seed.score for seed in seeds],
        [max(scores, default=0.0) for scores in alike],
    )
    return np.asarray(expit(np.dot(_WEIGHTS, cues) + _BIAS))


def _likely_things(tree: Tree, evidence: Evidence, seeds: Sequence[Seed]) -> list[Seed]:
    """The likeliest first."""
    chance = dict(zip(seeds, chances(tree, evidence, seeds), strict=True))
    firm = [s for s in seeds if s.score >= _FIRM_SCORE and evidence.odds([s.label]) >= _FIRM_ODDS]
    likely = (seed for seed in seeds if chance[seed] >= _LIKELY or seed in firm)
    return sorted(likely, key=lambda seed: -chance[seed])


def _is_seen(seed: Seed, evidence: Evidence) -> bool:
    """Of clothes and settings, whose boxes the writer would name after what is in front of them."""
    (odds,), answer = evidence.odds([seed.label]), evidence.answers[seed.label]
    needed = np.interp(seed.score, *_LEAST_ODDS)
    return bool(odds >= needed and answer >= max(needed, 0))


def sure_of(tree: Tree, evidence: Evidence, named: Sequence[Seed]) -> list[Seed]:
    """A closer look at a doubtful thing would repeat the mistake."""
    seen = [seed for seed in named if evidence.summed_odds(seed.label) >= _LEAST_LOOK]
    return [*compress(seen, chances(tree, evidence, seen) >= _LIKELY_AGAIN)]


def other_people(evidence: Evidence, named: Sequence[Box]) -> list[Seed]:
    """Those who are plain to see, apart from the `named` people's boxes and from one another."""
    people: list[Seed] = []
    for node in node_seeds(evidence):
        area, boxes = box_area(node.box), [*named, *(other.box for other in people)]
        if is_person(node.label) and node.score >= _PLAIN and area >= _LARGE and named:
            people += [node] * bool(box_intersection(node.box, boxes).max() < area / 2)
    evidence.odds(node.label for node in people)
    return [node for node in people if evidence.answers[node.label] > 0]


def confirmed_seeds(
    tree: Tree,
    evidence: Evidence,
    said: Sequence[str],
    taken: Sequence[Seed],
    favoured: Sequence[str] = (),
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
    evidence.odds(seed.label for seed in seeds)
    outlined = [seed for seed in seeds if interest(seed.label) == 1 or is_worn(seed.label)]
    likely = _likely_things(tree, evidence, outlined)
    backdrop = (s for s in seeds if interest(s.label) < 1 and s not in likely)
    return [*likely, *(seed for seed in backdrop if _is_seen(seed, evidence))]
