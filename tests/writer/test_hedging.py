"""How drafts are worded: broader words, earlier ends, who bears a thing, and clauses."""

from types import SimpleNamespace

import numpy as np
import pytest

from scenecap.language.things import find_things
from scenecap.models.named_graph import GraphNode
from scenecap.models.writer.counting import uncounted
from scenecap.models.writer.gate import _misreads
from scenecap.models.writer.hedging import beginnings, broadened, closed
from scenecap.models.writer.pretrained import encode
from scenecap.models.writer.search import Draft
from scenecap.models.writer.seeds import Seed
from scenecap.models.writer.sub_graphs import bearer_of, sub_graph_of

WOMAN = GraphNode(0, (0.3, 0.0, 0.6, 1.0), "woman", 0.9, "woman")


def draft(text, log_prob=-0.1):
    steps = tuple((token, log_prob) for token in encode(" " + text))
    return Draft(text, log_prob * len(steps), len(steps), steps=steps)


def witnesses(**odds):
    """Both give each noun these log-odds."""
    sight = SimpleNamespace(logits=lambda names: np.array([odds[name] for name in names]))
    return SimpleNamespace(sight=sight, answers=odds, odds=lambda names: None)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("A porcupine on a log.", "An animal on a log."),
        ("Two sparrows near a lion.", "Two birds near a lion."),
        ("A tank with goldfish in it.", "A tank with animals in it."),
        ("A goldfish in a tank.", "An animal in a tank."),
        ("A baby lion.", "A baby lion."),
        ("A lion with green eyes.", "A lion with green eyes."),
        ("A small oboe on a table.", "A small musical instrument on a table."),
    ],
)
def test_only_a_guess_gets_a_broader_word(text, said):
    evidence = witnesses(porcupine=0, sparrow=0, oboe=0, goldfish=0, lion=2)
    hedged = broadened(draft(text), evidence)
    assert (hedged.text, hedged.vague) == (said, said != text)


def test_a_noun_that_was_asked_for_stays():
    assert broadened(draft("A porcupine."), witnesses(), {"porcupine"}).text == "A porcupine."


def test_a_draft_ends_early_only_where_a_phrase_does():
    whole = draft("A man with a cup of tea sits between a dog and a cat.")
    assert [d.text for d in beginnings(whole)] == ["A man with a cup of tea.", "A man."]


def test_a_hesitant_quotation_is_a_misreading():
    assert _misreads(draft('A sign that says "Main Street".', -1.0))
    assert not _misreads(draft('A sign that says "Main Street".', -0.1))
    assert not _misreads(draft("A sign on Main Street.", -1.0))
    assert _misreads(draft("A train with the number 4256 on it.", -1.0))


@pytest.mark.parametrize(
    ("label", "box", "bearer"),
    [
        ("shirt", (0.3, 0.2, 0.6, 0.6), "woman"),
        ("phone", (0.4, 0.4, 0.45, 0.45), "woman"),
        ("phone", (0.8, 0.4, 0.85, 0.45), None),
        ("chair", (0.3, 0.4, 0.6, 0.9), None),
    ],
)
def test_a_person_bears_what_they_wear_and_small_things_within_their_box(label, box, bearer):
    found = bearer_of(Seed(label, 0, box), [WOMAN])
    assert (found and found.noun) == bearer


@pytest.mark.parametrize(
    ("label", "box", "nouns"),
    [
        ("hat", (0.4, 0.0, 0.5, 0.1), ("woman", "hat")),
        ("bench", (0.1, 0.5, 0.5, 0.9), ("woman", "bench")),
        ("spoon", (0.75, 0.75, 0.8, 0.8), ("spoon", "bowl")),
        ("table", (0.65, 0.6, 1.0, 1.0), ("bowl", "table")),
        ("fence", (0.0, 0.3, 0.65, 0.5), None),
        ("lamp", (0.0, 0.0, 0.1, 0.1), None),
    ],
)
def test_a_seed_goes_with_its_bearer_or_a_named_thing_that_it_touches(label, box, nouns):
    bowl = GraphNode(1, (0.7, 0.7, 0.9, 0.9), "bowl", 0.9, "bowl")
    graph = sub_graph_of(Seed(label, 2, box), [WOMAN, bowl])
    assert (graph and graph.nouns) == nouns


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("Two brown horses stand in the snow.", "Brown horses stand in the snow."),
        ("Three horses and two dogs.", "Three horses and two dogs."),
        ("Two dogs chase a group of four horses.", "Two dogs chase a group of horses."),
        ("Four dogs and two horses.", "Dogs and horses."),
        ("A pair of horses.", "A pair of horses."),
    ],
)
def test_a_number_in_doubt_is_left_out(text, said):
    there = {"horses": 3, "dogs": 2}
    assert uncounted(text, find_things(text), lambda noun, count: there[noun] == count) == said


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("A backpack, a cell phone.", "A backpack and a cell phone."),
        ("A room with a sofa, window, red lamp.", "A room with a sofa, window and red lamp."),
        ("A room with a sofa, a window, and a lamp.", "A room with a sofa, a window, and a lamp."),
        ("A girl with a poodle, a small dog.", "A girl with a poodle, a small dog."),
        ("A man on a bike, wearing a hat.", "A man on a bike, wearing a hat."),
    ],
)
def test_a_list_that_ended_early_is_closed(text, said):
    assert closed(text) == said
