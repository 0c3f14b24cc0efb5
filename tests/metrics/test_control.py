import pytest

from scenecap.metrics.control import names_target, noun_iou

VECTORS = {"dog": (2, 0), "cat": (0, 3), "puppy": (3, 4)}
BOX = (0.1, 0.1, 0.5, 0.5)


def embed(nouns):
    return [VECTORS.get(noun, (0, 0)) for noun in nouns]


@pytest.mark.parametrize(
    ("candidate", "references", "expected"),
    [
        ("a dog", ["a cat"], 1 / 3),
        ("a dog", ["a cat", "a dog"], 2 / 3),
        ("a dog and a dog", ["a dog"], 1 / 2),
        # The puppy is nearest the cat, but the best assignment gives it the dog.
        ("a puppy and a cat", ["a cat and a dog"], 1.8 / 2.2),
        ("a dog on a bench", ["a dog"], 1),
        ("a bench", ["a dog"], 0),
        ("a dog", ["a bench"], 1),
        ("", ["a bench"], 0),
    ],
)
def test_noun_iou(candidate, references, expected):
    assert noun_iou([candidate], [references], embed) == pytest.approx(100 * expected)


@pytest.mark.parametrize(
    ("groundings", "expected"),
    [
        ([("Couches", BOX)], True),
        ([("sofa", BOX)], True),
        ([("leather sofa", BOX)], True),
        ([("man", BOX)], False),
        ([("couch", (0.1, 0.1, 0.25, 0.5)), ("dog", BOX)], False),
    ],
)
def test_pointing_needs_the_head_or_a_synonym_with_the_box(groundings, expected):
    assert names_target(groundings, BOX, ["a man 's red couch"]) is expected
