"""The pointer decoder's tokens: plain words, and names, which are visible nouns with a node.

A name is one token however many words it has, so "hot dog" is no dog, and the fruit "orange" is
not the colour.
"""

from collections import Counter
from collections.abc import Container, Iterable, Sequence
from typing import Self, TypeAlias

import numpy as np

from scenecap.language.nouns import Noun, is_plural
from scenecap.language.vocabulary import UNKNOWN
from scenecap.language.wordnet import noun_lemma

NAME = 2
"""The plain token that says "a name comes here". It follows END and UNKNOWN."""
COPY_SINGULAR, COPY_PLURAL, UNKNOWN_NAME = range(3)
"""The first three names. The first two stand for the node's own label."""
_COMMON_COMPOUND = 15

Parsed: TypeAlias = tuple[Sequence[str], Sequence[Noun]]
"""A caption's words and its visible nouns."""


def _is_name(token: str) -> bool:
    return token.startswith("[")  # The tokeniser lets no bracket through.


def join_names(caption: Parsed, compounds: Container[str]) -> list[str]:
    """The caption's tokens, with each noun as one bracketed name: "a", "red", "[fire truck]".

    Modifiers stay plain words unless the compound's lemma is among `compounds`.
    """
    words, nouns = caption
    # The article is chosen when the sentence is written, as a copied name may follow it.
    tokens = ["a" if word == "an" else word for word in words]
    for noun in reversed(nouns):
        start, end = noun.start, noun.head + 1
        while start < noun.head and noun_lemma(" ".join(words[start:end])) not in compounds:
            start += 1
        tokens[start:end] = [f"[{' '.join(words[start:end])}]"]
    return tokens


class NameVocabulary:
    """Plain words take the ids below `len(plain)`, and names the ids from there on."""

    def __init__(self, words: Iterable[str]) -> None:
        """`words` holds both kinds, commonest first."""
        self.words = tuple(words)
        self.plain = ("<end>", "<unknown>", "<name>", *(w for w in self.words if not _is_name(w)))
        self.names = ("", "", "", *(word[1:-1] for word in self.words if _is_name(word)))
        self.name_ids = {name: index for index, name in enumerate(self.names) if name}
        self.plain_ids = {word: index for index, word in enumerate(self.plain)}
        self.plural = tuple(map(is_plural, self.names))
        rank = {word: index for index, word in enumerate(self.words)}
        self.mostly_names = {
            index: self.name_ids[word]
            for word, index in self.plain_ids.items()
            if rank.get(f"[{word}]", len(rank)) < rank.get(word, 0)
        }
        """Plain id → name, for words such as the "pizza" of "pizza place", which imply a thing."""
        self._implying, self._implied = np.array([*self.mostly_names.items()], int).reshape(-1, 2).T

    @classmethod
    def from_captions(
        cls,
        captions: Sequence[Parsed],
        labels: Iterable[str],
        min_count: int,
        known: Sequence[str] = (),
    ) -> Self:
        """New words follow the `known` ones, which all stay."""
        seen = Counter(noun.lemma for _, nouns in captions for noun in nouns)
        compounds = {*labels, *(lemma for lemma, n in seen.items() if n >= _COMMON_COMPOUND)}
        compounds.update(noun_lemma(word[1:-1]) for word in known if _is_name(word))
        counts = Counter(token for c in captions for token in join_names(c, compounds))
        ranked = sorted(counts, key=lambda token: (-counts[token], token))
        common = (t for t in ranked if counts[t] >= min_count and not t.startswith("<"))
        return cls(dict.fromkeys([*known, *common]))

    def sayable(self, names: np.ndarray) -> np.ndarray:
        """(plain,) the plain words that a caption may use, given the names (≥ names,) it may."""
        plain = np.ones(len(self.plain), bool)
        plain[self._implying] = names[self._implied]
        plain[[UNKNOWN, NAME]] = False
        return plain

    def __len__(self) -> int:
        return len(self.plain) + len(self.names)

    def encode(self, tokens: Iterable[str]) -> list[int]:
        return [
            len(self.plain) + self.name_ids.get(token[1:-1], UNKNOWN_NAME)
            if _is_name(token)
            else self.plain_ids.get(token, UNKNOWN)
            for token in tokens
        ]
