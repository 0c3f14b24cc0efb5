"""The decoder's words, and the way back from words to a sentence."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Self

from scenecap.language.tokens import tokenize

END, UNKNOWN = 0, 1
"""END also starts a sentence."""
_SPECIAL = ("<end>", "<unknown>")
_BRACKETS = frozenset({"-lrb-", "-rrb-", "-lsb-", "-rsb-", "-lcb-", "-rcb-"})


def caption_words(text: str) -> list[str]:
    """The tokens that a model learns: the scorers' tokens, without their bracket symbols."""
    return [token for token in tokenize(text) if token not in _BRACKETS]


def write_sentence(words: Sequence[str]) -> tuple[str, list[tuple[int, int]]]:
    """The words with a capital and a full stop, and each word's character span."""
    text, spans = "", []
    for word in words:
        if not text:
            word = word[0].upper() + word[1:]
        elif not word.startswith(("'", ",")) and word != "n't":
            text += " "
        spans.append((len(text), len(text) + len(word)))
        text += word
    return text if text.endswith(".") else text + ".", spans


class Vocabulary:
    def __init__(self, words: Iterable[str]) -> None:
        self.words = tuple(words)
        self._all = _SPECIAL + self.words
        self._ids = {word: index for index, word in enumerate(self.words, len(_SPECIAL))}

    @classmethod
    def from_captions(cls, captions: Iterable[Sequence[str]], min_count: int) -> Self:
        """Words seen at least `min_count` times, commonest first."""
        counts = Counter(word for caption in captions for word in caption)
        ranked = sorted(counts, key=lambda word: (-counts[word], word))
        return cls(word for word in ranked if counts[word] >= min_count and word not in _SPECIAL)

    def __len__(self) -> int:
        return len(self._all)

    def encode(self, words: Iterable[str]) -> list[int]:
        return [self._ids.get(word, UNKNOWN) for word in words]

    def decode(self, ids: Iterable[int]) -> tuple[str, ...]:
        return tuple(self._all[index] for index in ids)
