"""A plural's boxes, and the edges that boxes allow."""

import numpy as np
import pytest

from scenecap.captioning.edges import plausible
from scenecap.vision.localiser import _members


def test_a_plurals_members_are_likely_and_apart():
    boxes = np.array([[0, 0, 2, 2], [0, 0, 2, 1.9], [3, 0, 5, 2], [6, 0, 8, 2]], float)
    likely = np.array([0.9, 0.8, 0.5, 0.2])
    assert _members(0, likely, boxes, None) == [0, 2]
    assert _members(0, likely, boxes, 3) == [0, 2, 3]


PERSON, ON_THEM, BELOW, FAR = (
    (0.4, 0.1, 0.6, 0.6),
    (0.4, 0.2, 0.6, 0.4),
    (0.2, 0.5, 0.8, 1),
    (0, 0, 0.1, 0.1),
)


@pytest.mark.parametrize(
    ("subject", "predicate", "target", "allowed"),
    [
        (("man", PERSON), "wearing", ("shirt", ON_THEM), True),
        (("man", PERSON), "wearing", ("boy", ON_THEM), False),
        (("man", PERSON), "wearing", ("hat", FAR), False),
        (("man", PERSON), "riding", ("horse", BELOW), True),
        (("horse", BELOW), "holding", ("man", PERSON), False),
        (("vase", PERSON), "on", ("table", BELOW), True),
        (("couch", BELOW), "on top of", ("table", PERSON), False),
        (("chair", PERSON), "on", ("table", BELOW), False),
        (("man", PERSON), "wear", ("hat", FAR), False),
        (("lamp", FAR), "next to", ("table", BELOW), False),
        (("table", BELOW), "stand behind", ("man", PERSON), False),
        (("table", BELOW), "in front of", ("man", PERSON), True),
        (("table", BELOW), "in", ("bowl", PERSON), False),
        (("lamp", FAR), "right of", ("table", BELOW), False),
        (("table", BELOW), "eating", ("cake", PERSON), False),
    ],
)
def test_only_possible_relations_are_kept(subject, predicate, target, allowed):
    assert plausible(subject, predicate, target) == allowed
