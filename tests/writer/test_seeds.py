"""What a further caption may be about, and which sentences say nothing."""

from types import SimpleNamespace

import pytest

from scenecap.language.things import find_things
from scenecap.models.named_graph import GraphNode, NamedGraph
from scenecap.models.writer.adding import is_idle
from scenecap.models.writer.people import other_people, people_by_side
from scenecap.models.writer.placing import hangs_too_low, places_hold, side_of
from scenecap.models.writer.seeds import (
    Seed,
    _exact_name,
    _is_same_animal,
    _may_be_one,
    narrows,
)
from scenecap.models.writer.sub_graphs import is_fitting

WHOLE, CORNER, ELSEWHERE = (0.0, 0.0, 0.6, 0.6), (0.4, 0.4, 0.6, 0.6), (0.7, 0.7, 0.9, 0.9)


@pytest.mark.parametrize(
    ("label", "earlier", "news"),
    [
        ("carrot", "vegetable", True),
        ("cake", "food item", True),
        ("jet", "airplane", False),
        ("dog", "animal", False),
        ("carrot", "toy", False),
    ],
)
def test_only_a_word_for_assorted_things_is_narrowed(label, earlier, news):
    assert narrows(Seed(label, 0, CORNER, 0.9), earlier) == news


@pytest.mark.parametrize(
    ("earlier", "chance", "news"),
    [("drink", 0.9, True), ("drink", 0.6, False), ("vase", 0.9, False)],
)
def test_a_sure_bottle_is_news_after_drinks(earlier, chance, news):
    assert narrows(Seed("bottle", 0, CORNER, 0.1, chance=chance), earlier) == news


def test_a_box_is_on_the_side_of_its_middle():
    assert [*map(side_of, (WHOLE, CORNER, ELSEWHERE))] == ["left", "middle", "right"]


@pytest.mark.parametrize(
    ("noun", "label", "score", "name"),
    [
        ("bat", "baseball bat", 0.4, "baseball bat"),
        ("animal", "elephant", 0.95, "elephant"),
        ("water glass", "wine glass", 0.95, "water glass"),
        ("bird", "eagle", 0.8, "bird"),
        ("peach", "apple", 0.95, "peach"),
        ("poodle", "dog", 0.95, "poodle"),
    ],
)
def test_a_closer_look_narrows_a_name_but_never_contradicts_it(noun, label, score, name):
    node = GraphNode(0, WHOLE, label, score, noun)
    assert _exact_name(noun, node, Seed(label, 0, WHOLE, score)) == name


@pytest.mark.parametrize(
    ("label", "box", "same"),
    [("dog", CORNER, True), ("dog", ELSEWHERE, False), ("collar", CORNER, False)],
)
def test_a_part_of_a_fox_is_no_dog(label, box, same):
    assert _is_same_animal(Seed(label, 0, box), Seed("fox", 1, WHOLE)) == same


@pytest.mark.parametrize(
    ("label", "other", "one"),
    [("shirt", "man", False), ("shirt", "jacket", True), ("statue", "man", True)],
)
def test_clothes_may_share_only_their_wearers_box(label, other, one):
    assert _may_be_one(Seed(label, 0, WHOLE), Seed(other, 1, WHOLE)) == one


@pytest.mark.parametrize(("around", "fitting"), [("laptop", True), ("desk", False)])
def test_a_laptops_keyboard_is_a_mere_part(around, fitting):
    nodes = [GraphNode(1, WHOLE, around, 0.9, around)]
    assert is_fitting(Seed("computer keyboard", 0, CORNER), nodes) == fitting


@pytest.mark.parametrize(
    ("text", "idle"),
    [
        ("A street is in a city.", True),
        ("Two girls are on a table.", True),
        ("A bathroom sink is in a bathroom.", True),
        ("A sink is in a bathroom.", False),
        ("A man is on a beach.", False),
        ("A man is sitting at a table.", False),
        ("A cup is on a table.", False),
    ],
)
def test_idle_sentences(text, idle):
    assert is_idle(SimpleNamespace(text=text, things=find_things(text))) == idle


@pytest.mark.parametrize(
    ("text", "holds"),
    [
        ("A cup is on a table.", True),
        ("A table is in a cup.", False),
        ("A table on a wall.", False),
    ],
)
def test_the_boxes_refute_a_wrong_place(evidence_of, coffee, text, holds):
    evidence = evidence_of(coffee)
    assert places_hold(evidence.sight, text, evidence.check(text)) == holds


@pytest.mark.parametrize(
    ("text", "low"),
    [
        ("A helmet is hanging from the ceiling.", True),
        ("A flag is hanging from the ceiling.", False),
        ("A helmet is on a table.", False),
    ],
)
def test_only_what_is_overhead_hangs_from_the_ceiling(evidence_of, astronaut, text, low):
    evidence = evidence_of(astronaut)
    assert hangs_too_low(evidence.sight, evidence.check(text)) == low


def test_a_person_who_has_been_named_is_not_another(evidence_of, astronaut):
    evidence = evidence_of(astronaut)
    evidence.answers = dict.fromkeys(evidence.sight.heads.names.objects, 1.0)
    (herself,) = other_people(evidence, [(0.9, 0.0, 1.0, 0.1)])
    assert other_people(evidence, [herself.box]) == []


def test_only_several_people_are_told_by_their_sides(evidence_of, astronaut, two_people):
    alone, both = evidence_of(astronaut), evidence_of(two_people)
    assert people_by_side(alone, NamedGraph(alone.sight)) == []
    graph = NamedGraph(both.sight)
    people = {seed.side: seed for seed in people_by_side(both, graph)}
    assert people.keys() == {"left", "right"}
    assert people["left"].box[2] < 0.5 < people["right"].box[0] + 0.02
    graph.node_for(people["right"].patch, "astronaut", 0.9)
    assert ("right", "astronaut") in {(s.side, s.label) for s in people_by_side(both, graph)}


@pytest.mark.parametrize("half", [(0, 0, 0.5, 1), (0.5, 0, 1, 1)])
def test_a_noun_is_placed_within_a_given_box(evidence_of, two_people, half):
    evidence = evidence_of(two_people)
    for found in evidence.check("A person is wearing a jacket.", within=half):
        assert side_of(evidence.sight.boxes[found.place.patches[0]]) == side_of(half)
