"""The sub-graph that a further caption is decoded from: a seed, and the node that it goes with."""

from collections.abc import Sequence
from dataclasses import dataclass

from scenecap.graph.boxes import Box, box_area, box_intersection, box_iou, is_nested
from scenecap.language.people import is_person
from scenecap.language.support import is_setting
from scenecap.language.wordnet import is_kind_of
from scenecap.models.edges import is_worn
from scenecap.models.named_graph import GraphNode
from scenecap.models.writer.seeds import Seed, interest
from scenecap.results import CONFIDENT

_WITHIN, _HELD = 0.8, 0.1
_GEAR = ("equipment", "implement")
_USED = (*_GEAR, "animal", "device", "furniture", "vehicle")
"""Asked about a person and any other thing, it invents something for them to do with it."""
_FITTINGS, _OF_LAPTOPS = ("door", "window"), ("keyboard", "monitor", "screen")


@dataclass(frozen=True)
class SubGraph:
    nouns: tuple[str, ...]
    """The sentence's subject first."""
    boxes: tuple[Box, ...]
    bearer: Seed | None = None
    """The first, if they wear or hold the second."""

    @property
    def nested(self) -> bool:
        """Of a seed and its neighbour, whether either's box lies within the other's."""
        return is_nested(self.boxes[0], self.boxes[1], _WITHIN)

    @property
    def wielded(self) -> bool:
        """Whether it is a person and their gear, which the writer alone would leave in the air."""
        return is_person(self.nouns[0]) and any(is_kind_of(self.nouns[1], k) for k in _GEAR)


def _share_within(inner: Box, outer: Box) -> float:
    return float(box_intersection(inner, outer)[0, 0] / max(float(box_area(inner)), 1e-6))


def is_fitting(seed: Seed, nodes: Sequence[GraphNode]) -> bool:
    """A room's door is a thing, but a bus's is a mere part. So are a laptop's keys."""
    around = [n.noun for n in nodes if n.noun and _share_within(seed.box, n.box) > _WITHIN]
    if seed.label.rpartition(" ")[2] in _OF_LAPTOPS:
        return any("laptop" in noun for noun in around)
    return seed.label in _FITTINGS and any(interest(noun) == 1 for noun in around)


def bearer_of(seed: Seed, nodes: Sequence[GraphNode]) -> GraphNode | None:
    """Who wears or holds a thing. Without them, the writer lays it on a table or on the ground."""
    if is_person(seed.label) or is_setting(seed.label):
        return None
    bearers = (
        node
        for node in nodes
        if (node.noun or node.score >= CONFIDENT)
        and is_person(node.label)
        and _share_within(seed.box, node.box) > _WITHIN
        and (is_worn(seed.label) or box_area(seed.box) < _HELD * box_area(node.box))
    )
    return max(bearers, key=lambda node: (bool(node.noun), node.score), default=None)


def _neighbour_of(seed: Seed, nodes: Sequence[GraphNode]) -> GraphNode | None:
    """Of the named things that it touches, the smallest that it lies within, or the closest fit."""
    things = [
        node
        for node in nodes
        if node.noun
        and interest(node.noun) == 1
        and (not is_person(node.noun) or any(is_kind_of(seed.label, kind) for kind in _USED))
        and box_intersection(seed.box, node.box)[0, 0] > 0
    ]
    if around := [node for node in things if _share_within(seed.box, node.box) > _WITHIN]:
        return min(around, key=lambda node: float(box_area(node.box)))
    return max(things, key=lambda node: box_iou(seed.box, node.box)[0, 0], default=None)


def sub_graph_of(seed: Seed, nodes: Sequence[GraphNode]) -> SubGraph | None:
    """None for a seed that goes with nothing that has been named."""
    if seed.named:
        return None
    if bearer := bearer_of(seed, nodes):
        who = Seed(bearer.noun or bearer.label, bearer.patch, bearer.box, bearer.score)
        return SubGraph((who.label, seed.label), (seed.box,), who)
    if interest(seed.label) < 1 or not (other := _neighbour_of(seed, nodes)):
        return None
    nouns = (seed.label, other.noun or other.label)
    # People say that a cup is on a table and a man on a bench, not the other way round.
    turned = is_person(other.label) or _share_within(other.box, seed.box) > _WITHIN
    return SubGraph(nouns[::-1] if turned else nouns, (seed.box, other.box))
