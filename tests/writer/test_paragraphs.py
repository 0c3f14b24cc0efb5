"""How a paragraph joins its sentences, and which it leaves out."""

from types import SimpleNamespace

import pytest

from scenecap.language.things import find_things
from scenecap.models.description import SceneCaption, SceneGrounding
from scenecap.models.evidence import Finding
from scenecap.models.writer.adding import guesses_a_place
from scenecap.models.writer.asides import _can_be_checked
from scenecap.models.writer.gate import Sentence
from scenecap.models.writer.joining import in_a_row, in_sentences
from scenecap.models.writer.mentions import listed, noun_phrase
from scenecap.models.writer.repeats import repeats
from scenecap.models.writer.search import Draft
from scenecap.vision.localiser import Place


def clause(text, **nodes):
    groundings = tuple(
        SceneGrounding(noun, (start, start + len(noun)), (node,), (0, 0, 1, 1), 0.9)
        for noun, node in nodes.items()
        for start in [text.index(noun)]
    )
    return SceneCaption(text, 0.8, tuple(nodes.values()), groundings)


def joined(*clauses, most=4):
    whole = in_a_row(*(piece for one in in_sentences(clauses, most) for piece in (one, " ")))
    assert all(whole.text[slice(*g.span)] == g.word for g in whole.groundings)
    return whole.text.strip(), [(g.word, g.node) for g in whole.groundings]


def test_short_clauses_share_a_sentence_and_keep_their_nouns():
    clauses = [
        clause("A red bus is parked at a long shelter.", bus=1),
        clause("The road is wet.", road=2),
        clause("Fences are tall.", Fences=3),
        clause("The sky is blue and has a few clouds.", clouds=4),
    ]
    assert joined(*clauses) == (
        "A red bus is parked at a long shelter. The road is wet, and fences are tall. "
        "The sky is blue and has a few clouds.",
        [("bus", 1), ("road", 2), ("fences", 3), ("clouds", 4)],
    )
    assert len(in_sentences(clauses, 2)) == 2


def test_one_subject_is_said_once_and_two_are_not_made_one():
    hat = clause("The tall man is wearing a hat.", man=1, hat=2)
    assert joined(hat, clause("The man is wearing boots.", man=1, boots=3)) == (
        "The tall man is wearing a hat and boots.",
        [("man", 1), ("hat", 2), ("boots", 3)],
    )
    assert len(in_sentences([hat, clause("A man is wearing boots.", man=4, boots=3)], 4)) == 2


def test_a_place_is_not_listed_among_clothes():
    hat = clause("The tall man is wearing a hat.", man=1, hat=2)
    assert len(in_sentences([hat, clause("The man is in an office.", man=1)], 4)) == 2
    standing = clause("The man is standing in an office.", man=1)
    assert joined(hat, standing)[0] == "The tall man is wearing a hat and standing in an office."


def test_one_place_is_said_once_and_two_are_not_made_one():
    cup = clause("A cup is on a table.", cup=1, table=0)
    forks = clause("Forks are on the table.", Forks=2, table=0)
    assert joined(cup, forks, clause("A jug is on the table.", jug=3, table=0)) == (
        "A cup, forks and a jug are on a table.",
        [("cup", 1), ("forks", 2), ("jug", 3), ("table", 0)],
    )
    assert len(in_sentences([cup, clause("A jug is on a table.", jug=3, table=5)], 4)) == 2


def test_a_clause_is_not_moved_before_what_it_refers_to():
    text, _ = joined(
        clause("The man is wearing a long dark coat.", man=1, coat=2),
        clause("A dog is lying in the shade of a tree.", dog=3, tree=4),
        clause("The man is looking at the dog.", man=1, dog=3),
    )
    assert text.index("A dog") < text.index("the dog")


PATCHES = {"surfer": 1, "man": 1, "person": 1, "tv": 2, "television": 2, "cabinet": 3, "counter": 3}
PATCHES["television screen"] = PATCHES["tv"]
WITHIN = {"pan": "pot", "spoon": "pot"}


def sentence(text):
    things = find_things(text)
    places = (Place((PATCHES.get(thing.name, thing.name),), 0.9) for thing in things)
    findings = (Finding(thing, 0.9, place) for thing, place in zip(things, places, strict=True))
    return Sentence(Draft(text, -1, 5), tuple(findings))


@pytest.mark.parametrize(
    ("first", "again", "further"),
    [
        ("A surfer rides a wave.", "A man is in the ocean.", "The surfer is wearing a wetsuit."),
        ("A man holds a tablet.", "The tablet is held by a person.", "The tablet is black."),
        ("A tv is on a shelf.", "A vase is next to a television.", "A vase is next to the tv."),
        ("A green bus is parked.", "The bus is green and blue.", "The bus is next to a tree."),
        ("Boys sit at computers.", "A computer is in an office.", "The computer is black."),
        ("A box is full of bears.", "The box is full of toys.", "The box is made of wood."),
        ("A train is parked.", "The train is parked on a bridge.", "The train is long."),
        ("A plate sits on a table.", "The plate is on a surface.", "A fork is on the plate."),
        ("Fries on a red tray.", "The tray is red and has ketchup.", "The tray has ketchup."),
        ("A pot is on a stove.", "A black pan is on the stove.", "A spoon is in the pot."),
        ("A green leaf is on a fig.", "The fig has green leaves.", "The fig has a stalk."),
        ("A bowl on a wooden table.", "The table is made of wood.", "The bowl is made of metal."),
        ("The sky is cloudy.", "A cloud is above a hill.", "A kite is above a hill."),
        ("A potted plant at a train station.", "A pot is on a mat.", "A train is on a track."),
        ("A cat watching tv.", "The cat likes a television screen.", "The cat is on a rug."),
        ("Chefs in a kitchen.", "People are in the kitchen.", "A person is at a stove."),
        ("A room with cabinets.", "Cabinets are in the room.", "An oven is under a counter."),
        ("In the background, there is a fence.", "A tree is in the background.", "A tree is tall."),
    ],
)
def test_what_says_a_thing_again(first, again, further):
    said = sentence(first)

    def named_at(patch):
        return [f.thing.name for f in said.findings if patch in f.place.patches]

    graph = SimpleNamespace(named_at=named_at, named_over=lambda p: named_at(WITHIN.get(p, p)))
    assert repeats([said], graph, sentence(again))
    assert not repeats([said], graph, sentence(further))


@pytest.mark.parametrize(
    ("guessed", "kept"),
    [
        ("A rail is in the middle of a park.", "A bicycle is parked on the side of a road."),
        ("An oven is in a kitchen.", "A pie is in an oven."),
        ("A ledge is in front of a bench.", "A man is in front of a bench."),
        ("A cup is in the middle of a table.", "A cup is on a table."),
        ("A lamp is hanging from the ceiling.", "A lamp is in the background."),
        ("A tap is on the wall.", "A painting is hanging on the wall."),
    ],
)
def test_a_place_that_boxes_cannot_confirm(guessed, kept):
    assert guesses_a_place(sentence(guessed))
    assert not guesses_a_place(sentence(kept))


@pytest.mark.parametrize(
    ("text", "phrase"),
    [
        ("The old white tap is in a bathroom.", "an old white tap"),
        ("Two shelves are in a bar.", "shelves"),
        ("The toilet paper is white.", "toilet paper"),
        ("A large log is in a field.", "a large log"),
        ("A broccoli is on a plate.", "broccoli"),
    ],
)
def test_a_thing_is_mentioned_as_it_would_be_introduced(text, phrase):
    assert noun_phrase(find_things(text)[0], text) == phrase


def test_listed_things_keep_their_nouns():
    things = [clause("jars", jars=1), clause("a white tap", tap=2), clause("an oven", oven=3)]
    assert joined(listed(things)) == (
        "There are also jars, a white tap and an oven.",
        [("jars", 1), ("tap", 2), ("oven", 3)],
    )
    assert listed(things[1:]).text == "There is also a white tap and an oven."
    assert listed([clause("stairs", stairs=1)]).text == "There are also stairs."
    assert listed(things[2:]).text == "There is also an oven."


@pytest.mark.parametrize(
    ("text", "checkable"),
    [
        ("The rabbit is brown and white.", True),
        ("The giraffe has a long neck.", True),
        ("The man is wearing a gray sweater.", True),
        ("The people are wearing casual clothes.", False),
        ("The stove has six burners.", False),
        ("The stove has 6 burners.", False),
        ("The man is wearing white.", False),
        ("The kite is designed to glide.", False),
        ("The aeroplane is a white jet.", False),
    ],
)
def test_what_is_worth_saying_of_the_subject(text, checkable):
    assert _can_be_checked(Draft(text, -1, 5)) == checkable
