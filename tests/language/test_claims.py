import pytest
from hypothesis import given
from hypothesis import strategies as st

from scenecap.language.claims import claims_of


def things(text, start=0):
    return [thing.name for sentence in claims_of(text, start) for thing in sentence.things]


def words(text, start=0):
    spans = ((s.offset + a, s.offset + b) for s in claims_of(text, start) for a, b in s.words)
    return [text[a:b] for a, b in spans]


@pytest.mark.parametrize("noun", ["gift", "dragon", "receipt"])
def test_a_noun_is_a_claim_whatever_the_dictionary_makes_of_it(noun):
    assert things(f"A cup and a {noun}.") == ["cup", noun]


def test_a_noun_is_not_lost_to_the_tagger():
    assert "parrot" in things("A cup and a parrot rest on a table.")


@pytest.mark.parametrize(
    ("text", "claimed"),
    [
        ("A pizza without a fork or knife.", ["pizza"]),
        ("A plate with no fork, knife or spoon on a table.", ["plate", "table"]),
        ("A man with no shirt and a hat.", ["man", "hat"]),
        ("The man is not wearing a helmet.", ["man"]),
        ("There are no people. A dog sleeps.", ["dog"]),
    ],
)
def test_a_denial_is_no_claim(text, claimed):
    assert things(text) == claimed


def test_another_models_tokens_are_no_words():
    text = "<start> a giraffe on a table <end>"
    assert words(text) == ["a", "giraffe", "on", "a", "table"]
    assert things(text) == ["giraffe", "table"]


def test_an_opening_is_passed_over_and_each_sentence_stands_alone():
    text = "ohwx style, a dog. It runs"
    assert [own.text for own in claims_of(text, 11)] == ["A dog.", "It runs."]


@given(st.text("ab 猫ß.,\n-'", max_size=600) | st.text(max_size=80))
def test_every_letter_is_in_a_word_that_is_read_in_a_bounded_sentence(text):
    assert all(len(own.text) < 300 for own in claims_of(text))
    if "<" not in text and "n" not in text.lower() and "[" not in text:
        assert sum(map(str.isalnum, "".join(words(text)))) == sum(map(str.isalnum, text))
