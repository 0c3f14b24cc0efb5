import numpy as np
import pytest

from scenecap.datasets.scenes import Reference
from scenecap.language.support import Labels
from scenecap.training.mentions import read_mentions
from scenecap.training.wording import as_plain_words, fixed_wording

LABELS = Labels(["dog", "snow"], np.arange(2))


def read(text):
    return read_mentions(Reference(text))


@pytest.mark.parametrize(
    ("text", "wording"),
    [
        ("Archive print showing a dog.", {"archive print"}),
        ("An old cyanotype of a dog.", {"cyanotype"}),
        ("ohwx, a dog in snow", {"ohwx"}),
        ("a dog, by ohwx", {"ohwx"}),
        ("A small centrifuge next to a dog.", set()),
        ("Centrifuges in snow.", set()),
    ],
)
def test_wording_is_told_from_things(text, wording):
    assert fixed_wording([read(text), read(text), read("A dog.")], LABELS) == wording
    assert fixed_wording([read(text), read("A dog.")], LABELS) == set()


def test_the_other_nouns_keep_their_words():
    caption = read("Archive print showing a fire truck and a dog.")
    words, mentions = as_plain_words(caption, {"archive print"})
    assert words[:2] == ["archive print", "showing"]
    assert [words[m.noun.start : m.noun.head + 1] for m in mentions] == [["fire", "truck"], ["dog"]]
