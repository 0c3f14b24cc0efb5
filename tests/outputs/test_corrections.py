import re

import pytest

from scenecap import Caption, Grounding, Unsupported
from scenecap.outputs.corrections import realigned

WRITTEN = "A dog by a dog with a tennis ball, a ball and a rabbit."


@pytest.mark.parametrize(
    ("text", "marks"),
    [
        (WRITTEN, "A dog0 by a dog1 with a tennis ball2, a ball3 and a rabbit?."),
        ("Here's one: a dog by a dog.", "Here's one: a dog0 by a dog1."),
        ("A cat by a dog with a rabbit.", "A cat by a dog1 with a rabbit?."),
        ("Ball and tennis ball.", "Ball3 and tennis ball2."),
        ("A dogsled and a hotdog.", "A dogsled and a hotdog."),
        (
            WRITTEN.replace("rabbit", "rabbits"),
            "A dog0 by a dog1 with a tennis ball2, a ball3 and a rabbits.",
        ),
        ("", ""),
    ],
)
def test_each_word_that_is_still_there_keeps_its_own_box(text, marks):
    *boxed, rabbit = re.finditer("dog|tennis ball|ball|rabbit", WRITTEN)
    groundings = (Grounding(m[0], m.span(), n, (0, 0, 1, 1), 1) for n, m in enumerate(boxed))
    caption = Caption(text, 1, (), tuple(groundings), (Unsupported("rabbit", rabbit.span()),))
    fitted, marked = realigned(caption), text
    for noun in sorted([*fitted.groundings, *fitted.unsupported], key=lambda n: -n.span[1]):
        start, end = noun.span
        assert text[start:end] == noun.word
        marked = f"{marked[:end]}{getattr(noun, 'node', '?')}{marked[end:]}"
    assert marked == marks


def test_a_boxed_noun_among_unsupported_words_keeps_both_marks():
    dog = Grounding("dog", (6, 9), 0, (0, 0, 1, 1), 1)
    doubts = Unsupported("red dog", (2, 9), "colour"), Unsupported("dog", (6, 9))
    fitted = realigned(Caption("Look, a red dog.", 1, (), (dog,), doubts))
    assert [own.span for own in fitted.groundings] == [(12, 15)]
    assert [own.span for own in fitted.unsupported] == [(8, 15), (12, 15)]
