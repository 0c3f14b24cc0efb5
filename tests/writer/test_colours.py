"""The colours that a sentence claims. The detector refutes only those that are far off."""

import pytest

from scenecap.language.things import find_things
from scenecap.models.writer.colours import colours_of, miscoloured, uncoloured


@pytest.mark.parametrize(
    ("text", "colours"),
    [
        ("The curtains are white.", [["white"]]),
        ("A brown pillow is on the couch.", [["brown"], []]),
        ("The sky is clear and blue.", [["blue"]]),
        ("A black and white cow near two oranges.", [["black", "white"], []]),
        ("The cat is on a white background.", [[]]),
        ("An orange is on a grey plate.", [[], ["gray"]]),
        ("The ceiling is white and has a black lamp.", [["white"], ["black"]]),
        ("The cat is under a white table.", [[], ["white"]]),
    ],
)
def test_a_colour_belongs_to_one_noun(text, colours):
    things = find_things(text)
    assert [colours_of(thing, text, things) for thing in things] == colours


@pytest.mark.parametrize(
    ("text", "wrong", "said"),
    [
        ("A red apple is on a white plate.", [0], "An apple is on a white plate."),
        ("A red apple is on a white plate.", [0, 1], "An apple is on a plate."),
        ("An orange and white cat.", [0], "A cat."),
        ("A large dark blue car.", [0], "A large car."),
        ("White pillows are on a bed.", [0], "Pillows are on a bed."),
        ("A red, white and blue flag.", [0], "A flag."),
        ("The sink is white.", [0], "The sink is white."),
        ("An orange is on a plate.", [0], "An orange is on a plate."),
    ],
)
def test_a_wrong_colour_is_left_out_and_the_sentence_stays_whole(text, wrong, said):
    assert uncoloured(text, [find_things(text)[index] for index in wrong]) == said


@pytest.mark.parametrize(
    ("text", "holds"),
    [
        ("The saucer is red.", True),
        ("A red and white saucer.", True),
        ("The saucer is round.", True),
        ("The table is brown.", True),
        ("The table is blue.", False),
        ("A cup on a green saucer.", False),
    ],
)
def test_the_detector_refutes_a_wrong_colour(evidence_of, coffee, text, holds):
    evidence = evidence_of(coffee)
    assert (not miscoloured(evidence.sight, text, evidence.check(text))) == holds
