"""The colours that a sentence claims. The detector refutes only those that are far off."""

import pytest

from scenecap.language.things import find_things
from scenecap.models.writer.colours import colours_hold, colours_of


@pytest.mark.parametrize(
    ("text", "colours"),
    [
        ("The curtains are white.", [["white"]]),
        ("A brown pillow is on the couch.", [["brown"], []]),
        ("The sky is clear and blue.", [["blue"]]),
        ("A black and white cow near two oranges.", [["black", "white"], []]),
        ("The cat is on a white background.", [[]]),
        ("An orange is on a grey plate.", [[], ["gray"]]),
    ],
)
def test_a_colour_belongs_to_one_noun(text, colours):
    things = find_things(text)
    assert [colours_of(thing, text, things) for thing in things] == colours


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
def test_the_detector_refutes_a_wrong_colour(captioner, coffee, text, holds):
    family = captioner.family
    evidence = family.checker.evidence(captioner.see(coffee), family.heads)
    assert colours_hold(evidence.sight, text, evidence.check(text)) == holds
