"""Raw captions as the token lists that the metrics work on."""

import re
from collections.abc import Sequence
from typing import TypeAlias

from scenecap.language.tokens import tokenize

Tokens: TypeAlias = Sequence[str]

_LETTER_OR_DIGIT = re.compile(r"[^\W_]")
# Thai and Lao, Myanmar, Khmer, kana and Han: scripts that put no spaces between words.
_UNSPACED = re.compile(
    "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uff66-\uff9f]"
)
_LONGEST_WORD = 10
NOT_SPLIT = (
    "not split into words, which the metrics compare. Put spaces between the words of both the "
    "predictions and the references, with a segmenter such as jieba, MeCab or PyThaiNLP"
)


def has_words(text: str) -> bool:
    return _LETTER_OR_DIGIT.search(text) is not None


def is_unsplit(text: str) -> bool:
    """Whether it is mostly Chinese, Japanese, Thai or the like, with its words run together."""
    if text.isascii() or 2 * len(_UNSPACED.findall(text)) <= len("".join(text.split())):
        return False
    chunks = list(filter(has_words, text.split()))
    return len(text) > (2 if len(chunks) == 1 else _LONGEST_WORD * len(chunks))


def mostly_unsplit(texts: Sequence[str]) -> bool:
    return 2 * sum(map(is_unsplit, texts)) > sum(map(has_words, texts))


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
    references = [list(filter(has_words, group)) for group in references]
    if not len(candidates) or not all(references):
        raise ValueError("scoring needs at least one photo, and a reference for every photo")
    if mostly_unsplit(candidates) or mostly_unsplit([group[0] for group in references]):
        raise ValueError(f"the captions are {NOT_SPLIT}")
    return (
        [tokenize(text) for text in candidates],
        [[tokenize(text) for text in group] for group in references],
    )
