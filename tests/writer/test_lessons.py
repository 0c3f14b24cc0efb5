import pytest

from scenecap.datasets.scenes import Instance, Reference, Scene
from scenecap.training.writer.clauses import clauses
from scenecap.training.writer.lessons import _named_boxes


@pytest.mark.parametrize(
    ("caption", "said"),
    [
        (
            "A man in a red hat rides a horse.",
            {"A man is wearing a red hat.", "A man is riding a horse."},
        ),
        ("A table with two cups.", {"Two cups are on a table."}),
        (
            "A lamp next to an old chair.",
            {"A lamp is next to an old chair.", "An old chair is next to a lamp."},
        ),
        ("A woman holds a toy over a toilet.", {"A woman is holding a toy."}),
        ("A dog with a ball in its mouth.", set()),
        ("A dog.", set()),
    ],
)
def test_each_fact_of_a_caption_becomes_a_sentence(caption, said):
    assert {clause.text for clause in clauses(caption)} == said


def scene_of(*labels):
    texts = ("A girl with a kite.", "A girl flies a kite.", "A child outside.")
    boxes = [Instance(label, (0, 0, 0.1 * n, 0.5)) for n, label in enumerate(labels, 1)]
    return Scene("1", "1.jpg", tuple(map(Reference, texts)), instances=tuple(boxes))


def test_a_lone_person_is_named_as_most_captions_name_them():
    assert [name for name, _ in _named_boxes(scene_of("person", "kite"))] == ["girl", "kite"]


def test_one_of_several_people_gets_no_name():
    assert [name for name, _ in _named_boxes(scene_of("person", "person", "kite"))] == ["kite"]
