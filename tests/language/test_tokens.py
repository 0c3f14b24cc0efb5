import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scenecap.language.tokens import tokenize


# The expected tokens are CoreNLP 3.4.1's, less the punctuation that the COCO scorer drops.
@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("A man's dog isn't here, is it?", "a man 's dog is n't here is it"),
        ("can't won't cannot gonna 'tis y'all", "ca n't wo n't can not gon na 't is y' all"),
        ("ma'am o'clock O'Neil's rock'n'roll", "ma'am o'clock o'neil 's rock 'n' roll"),
        ("the dogs' \"red\" 'toy' -- a--b ...", "the dogs red toy a b"),
        ("a 3-year-old in black/white-striped", "a 3-year-old in black/white-striped"),
        ("$5.50 for 1,000 at 10:30am, 50% #5", "$ 5.50 for 1,000 at 10:30 am 50 % # 5"),
        ("(red) [blue] {green}", "-lrb- red -rrb- -lsb- blue -rsb- -lcb- green -rcb-"),
        ("AT&T at&t M&M's &amp;", "at&t at & t m&m 's &"),
        ("St. Louis U.S. t.v. etc. oz. Wash. wash.", "st. louis u.s. t.v. etc. oz wash. wash"),
        ("No. 5 and no. more", "no. 5 and no more"),
        ("J. Smith and the letter A. The end", "j. smith and the letter a the end"),
        ("the end.Next one,two", "the end.next one two"),
        ("café “naïve” it’s — ½ £5 😀 日本語", "café naïve it 's 1/2 # 5 日本語"),
        ("wait!! what?! :)", "wait !! what ?! :-rrb-"),
        ("", ""),
        (" . , ", ""),
    ],
)
def test_tokens_are_the_official_ones(text, expected):
    assert tokenize(text) == expected.split()


@pytest.mark.parametrize("gap", ["\r", "\n", "\r\n", "\u2028", "\x85", "\x0c", "\xa0", "\u200b"])
def test_any_break_only_separates_words(gap):
    assert tokenize(f"a dog{gap}runs{gap}") == ["a", "dog", "runs"]


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(st.text(st.sampled_from("aNo.'-/&5 \r(:é\u0301\ud83d😀’İ\x00"), max_size=25))
def test_tokens_are_printable_lower_case_words(text):
    tokens = tokenize(text)
    assert " ".join(tokens).split() == tokens
    assert all(token.isprintable() and token == token.lower() for token in tokens)
