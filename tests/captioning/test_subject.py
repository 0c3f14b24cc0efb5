import re

import pytest

from scenecap import Caption, Graph, Grounding, Node, Result, Unsupported
from scenecap.captioning.subject import with_triggers
from scenecap.outputs.keywords import keywords

BOXES = (10, 10, 90, 90), (20, 20, 40, 40), (110, 10, 190, 90)
"""The subject, something within it, and something beside it."""


def result_of(*marked):
    """A digit after a noun is the number of its box."""

    def caption(text):
        groundings = tuple(
            Grounding(m[1], (m.start() - n, m.end(1) - n), int(m[2]), BOXES[int(m[2])], 1)
            for n, m in enumerate(re.finditer(r"([A-Za-z]+)(\d)", text))
        )
        return Caption(re.sub(r"\d", "", text), 0.9, (), groundings)

    nodes = tuple(Node(n, "thing", box, 1, ()) for n, box in enumerate(BOXES))
    return Result(None, 200, 100, tuple(map(caption, marked)), Graph(nodes, ()))


def marked(caption):
    text = caption.text
    for grounding in reversed(caption.groundings):
        start, end = grounding.span
        assert text[start:end] == grounding.word
        text = f"{text[:end]}{grounding.node}{text[end:]}"
    return text


@pytest.mark.parametrize(
    ("noun", "given", "expected"),
    [
        (
            "dog",
            ["A golden retriever0 lies on a sofa2.", "A ball2 is near the small, fluffy dog0."],
            ["sks0 lies on a sofa2.", "A ball2 is near sks0."],
        ),
        (
            "dog",
            ["A dog0 sniffs a black dog2.", "The black dog2 is fluffy."],
            ["sks0 sniffs a black dog2.", "The black dog2 is fluffy."],
        ),
        ("black dog", ["A dog0 sniffs a black dog2."], ["A dog0 sniffs sks2."]),
        (
            "dog",
            ["A dog0 is sleeping.", "The dog0 has brown fur1.", "The animal0 is black and white."],
            ["sks0 is sleeping."],
        ),
        ("dog", ["The dog0 has a red collar1."], ["sks0 has a red collar1."]),
        ("dog", ["A brown dog0 with floppy ears1.", "A green sofa2."], ["sks0", "A green sofa2."]),
        ("dog", ["A sofa2.", "A woman2 walks her dog0."], ["A woman2 walks sks0.", "A sofa2."]),
        (
            "dog",
            ["A pug0 sits on grass2. The dog0's ears1 are black. A ball2 lies by the dog0's paw1."],
            ["sks0 sits on grass2. A ball2 lies by sks0's paw1."],
        ),
        (
            "person",
            ["A young woman0 with long hair1 and blue eyes1 smiles.", "The coat0 is black."],
            ["sks0 smiles.", "The coat0 is black."],
        ),
        ("man", ["A man0 with a beard1 and a hat1 sits."], ["sks0 with a hat1 sits."]),
        ("man", ["A man0 with a hand1 on a table2."], ["sks0 with a hand1 on a table2."]),
    ],
)
def test_the_trigger_takes_the_place_of_the_thing_and_its_looks(noun, given, expected):
    result, missing = with_triggers(result_of(*given), {noun: "sks"})
    assert ([*map(marked, result.captions)], missing) == (expected, [])


def test_another_thing_or_several_are_not_the_subject():
    given = result_of("A cat0 on a dog bed2.", "Two dogs0 play.")
    assert with_triggers(given, {"dog": "sks"}) == (given, ["dog"])


def test_two_subjects_keep_their_triggers_as_typed_also_as_tags():
    given = result_of("A dog0 with a cat2.")
    result, _ = with_triggers(given, {"dog": "TOKs", "cat": "ohwx cat"})
    assert result.captions[0].text == "TOKs with ohwx cat."
    assert keywords(result) == ["TOKs", "ohwx cat"]


def test_only_the_doubts_about_its_looks_go_with_them():
    given = result_of("A red dog0 jumps.")
    doubts = Unsupported("red", (2, 5), "colour"), Unsupported("jumps", (10, 15), "action")
    caption = Caption("A red dog jumps.", 1, (), given.captions[0].groundings, doubts)
    result, _ = with_triggers(Result(None, 200, 100, (caption,), given.graph), {"dog": "sks"})
    assert result.captions[0].unsupported == (Unsupported("jumps", (4, 9), "action"),)


def test_a_subject_that_the_caption_passed_over_is_sought(captioner, coffee):
    plain = captioner.caption(coffee, 1).captions
    unnamed = next(noun for noun in ("spoon", "table", "plate") if noun not in plain[0].text)
    (caption,) = captioner.caption(coffee, 1, subject={unnamed: "sks"}, prefix="sks: ").captions
    assert "sks" in [caption.text[slice(*g.span)] for g in caption.groundings]
    absent = captioner.caption(coffee, 1, subject={"zebra": "sks"})
    assert (absent.captions, absent.not_found) == (plain, ("zebra",))
    assert "subject not found" in absent.review
