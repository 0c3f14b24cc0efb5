"""Raw captions as the token lists that the metrics work on."""

from collections.abc import Sequence
from typing import TypeAlias

from scenecap.language.tokens import tokenize

Tokens: TypeAlias = Sequence[str]


def as_sentence(tokens: Tokens) -> tuple[str, ...]:
    """Hashable tokens. Text is refused, as it would be scored letter by letter."""
    if isinstance(tokens, str):
        raise TypeError(f"expected tokens, not the text {tokens!r}; call tokenize() first")
    return tuple(tokens)


def tokenize_corpus(
    candidates: Sequence[str], references: Sequence[Sequence[str]]
) -> tuple[list[list[str]], list[list[list[str]]]]:
    """Tokenise one candidate and one or more references for each of one or more photos."""
    if isinstance(candidates, str) or any(isinstance(group, str) for group in references):
        raise TypeError("pass a list of candidates, and a list of references for each of them")
    if len(candidates) != len(references):
        raise ValueError(f"{len(candidates)} candidates, but references for {len(references)}")
    if not len(candidates) or not all(len(group) for group in references):
        raise ValueError("scoring needs at least one photo, and a reference for every photo")
    return (
        [tokenize(text) for text in candidates],
        [[tokenize(text) for text in group] for group in references],
    )
