"""The people whom a further caption may be about."""

from collections.abc import Sequence
from dataclasses import replace

from scenecap.graph.boxes import Box, box_area, box_intersection, is_nested
from scenecap.language.people import is_person
from scenecap.models.evidence import Evidence
from scenecap.models.named_graph import NamedGraph
from scenecap.models.writer.placing import side_of
from scenecap.models.writer.seeds import Seed, node_seeds

_PLAIN, _LARGE = 0.7, 0.02
"""The least score, and share of the photo, of a person who is plain to see."""
_SAME_PERSON = 0.5


def _plain_to_see(evidence: Evidence) -> list[Seed]:
    people = (node for node in node_seeds(evidence) if is_person(node.label))
    return [node for node in people if node.score >= _PLAIN and box_area(node.box) >= _LARGE]


def other_people(evidence: Evidence, named: Sequence[Box]) -> list[Seed]:
    """Those who stand apart from the `named` people's boxes and from one another."""
    people: list[Seed] = []
    for node in _plain_to_see(evidence) if named else ():
        boxes = [*named, *(other.box for other in people)]
        if box_intersection(node.box, boxes).max() < _SAME_PERSON * box_area(node.box):
            people.append(node)
    evidence.odds(node.label for node in people)
    return [node for node in people if evidence.answers[node.label] > 0]


def people_by_side(evidence: Evidence, graph: NamedGraph) -> list[Seed]:
    """The plainest person on each side, if there are several, under the name that they have."""
    found: dict[str, Seed] = {}
    for node in sorted(_plain_to_see(evidence), key=lambda n: -n.score * box_area(n.box) ** 0.5):
        if not any(is_nested(node.box, other.box, _SAME_PERSON) for other in found.values()):
            name = next(filter(is_person, graph.named_at(node.patch)), node.label)
            found.setdefault(side_of(node.box), replace(node, label=name))
    return [replace(node, side=side) for side, node in found.items() if len(found) > 1]
