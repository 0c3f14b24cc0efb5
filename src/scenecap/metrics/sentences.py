"""Tokenised captions that count their n-grams once, however many metrics ask."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import TypeAlias

from scenecap.language.tokens import tokenize

Tokens: TypeAlias = Sequence[str]

ORDERS = 4


def _count(grams: Sequence[str]) -> dict[str, int]:
    # Most captions repeat no n-gram, and this is much quicker than a Counter.
    once = dict.fromkeys(grams, 1)
    return once if len(once) == len(grams) else Counter(grams)


class Sentence(tuple[str, ...]):
    """The tokens of one caption."""

    @cached_property
    def ngrams(self) -> list[dict[str, int]]:
        """Counts of the 1- to 4-grams, each written with spaces between its words."""
        grams: Sequence[str] = self
        counts = [_count(grams)]
        for order in range(1, ORDERS):
            grams = list(map(" ".join, zip(grams, self[order:], strict=False)))
            counts.append(_count(grams))
        return counts


def as_sentence(tokens: Tokens) -> Sentence:
    if isinstance(tokens, str):
        raise TypeError(f"expected tokens, not the text {tokens!r}; call tokenize() first")
    return tokens if isinstance(tokens, Sentence) else Sentence(tokens)


def tokenize_corpus(
    candidates: Sequence[str], references: Sequence[Sequence[str]]
) -> tuple[list[Sentence], list[list[Sentence]]]:
    """Tokenise one candidate and one or more references for each of one or more photos."""
    if isinstance(candidates, str) or any(isinstance(group, str) for group in references):
        raise TypeError("pass a list of candidates, and a list of references for each of them")
    if len(candidates) != len(references):
        raise ValueError(f"{len(candidates)} candidates, but references for {len(references)}")
    if not len(candidates) or not all(len(group) for group in references):
        raise ValueError("scoring needs at least one photo, and a reference for every photo")
    return (
        [Sentence(tokenize(text)) for text in candidates],
        [[Sentence(tokenize(text)) for text in group] for group in references],
    )
