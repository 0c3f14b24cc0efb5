"""The n-grams of many sentences as flat arrays, which is what makes BLEU and CIDEr quick.

An n-gram is known by a 64-bit hash. Among ten million of them, the probability that any two
collide is about three in a million.
"""

import hashlib
from collections.abc import Sequence, Sized
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain

import numpy as np

from scenecap.metrics.sentences import Tokens, as_sentence

ORDERS = 4
BATCH = 250
"""Photos at a time. All of a large corpus's n-grams at once would take gigabytes."""

# Any large odd numbers will do.
_NEXT_WORD, _NEXT_OWNER = np.uint64(0xD6E8FEB86659FD93), np.uint64(0x9E3779B97F4A7C15)


@lru_cache(maxsize=1 << 16)
def _word_key(word: str) -> int:
    return int.from_bytes(hashlib.blake2b(word.encode(), digest_size=8).digest())


def tagged(keys: np.ndarray, owners: np.ndarray) -> np.ndarray:
    """Keys that are equal only where both the n-gram and its owner are."""
    return np.asarray(keys + owners.astype(np.uint64) * _NEXT_OWNER)


def distinct(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A place of each different key, by rising key, and its count.

    `np.unique` would give the first place, for which it needs a much slower stable sort.
    """
    order = np.argsort(keys)
    rising, new = keys[order], np.ones(len(keys), bool)
    new[1:] = rising[1:] != rising[:-1]
    starts = np.flatnonzero(new)
    return order[starts], np.diff(starts, append=len(keys))


def owners_of(groups: Sequence[Sized]) -> np.ndarray:
    """For each member of the groups in turn, the number of its group."""
    return np.repeat(np.arange(len(groups)), np.fromiter(map(len, groups), int))


@dataclass(frozen=True, eq=False)
class Ngrams:
    """An entry for each different 1- to 4-gram of each sentence. All but `lengths` are (E,)."""

    sentence: np.ndarray
    order: np.ndarray
    """Each n-gram's n − 1."""
    key: np.ndarray
    count: np.ndarray
    lengths: np.ndarray
    """(S,) each sentence's number of words."""

    @classmethod
    def of(cls, sentences: Sequence[Tokens]) -> "Ngrams":
        sentences = list(map(as_sentence, sentences))
        words = np.fromiter(map(_word_key, chain.from_iterable(sentences)), np.uint64)
        owner = owners_of(sentences)
        keys, starts, key = [words], [np.arange(len(words))], words
        for order in range(1, ORDERS):
            key = key[:-1] * _NEXT_WORD + words[order:]
            starts.append(np.flatnonzero(owner[:-order] == owner[order:]))
            keys.append(key[starts[-1]])
        key, sentence = np.concatenate(keys), owner[np.concatenate(starts)]
        first, count = distinct(tagged(key, sentence))
        lengths = np.bincount(owner, minlength=len(sentences))
        return cls(sentence[first], owners_of(keys)[first], key[first], count, lengths)

    def by_order(self, values: np.ndarray) -> np.ndarray:
        """(E,) → (S, 4) sums."""
        cells = self.sentence * ORDERS + self.order
        return np.bincount(cells, values, len(self.lengths) * ORDERS).reshape(-1, ORDERS)


class Overlap:
    """Every n-gram that a candidate shares with a reference of the same photo."""

    def __init__(
        self, pools: Sequence[Sequence[Tokens]], references: Sequence[Sequence[Tokens]]
    ) -> None:
        """Each photo has a pool of candidates and a list of references."""
        self.candidates = Ngrams.of(list(chain.from_iterable(pools)))
        self.references = Ngrams.of(list(chain.from_iterable(references)))
        self.candidate_photo, self.reference_photo = owners_of(pools), owners_of(references)
        wanted = tagged(self.candidates.key, self.candidate_photo[self.candidates.sentence])
        offered = tagged(self.references.key, self.reference_photo[self.references.sentence])
        by_key = np.argsort(offered)
        start = np.searchsorted(offered[by_key], wanted)
        found = np.searchsorted(offered[by_key], wanted, "right") - start
        skipped = np.repeat(start - (np.cumsum(found) - found), found)
        self.ours = np.repeat(np.arange(len(wanted)), found)
        """(M,): for each match, its entry in `candidates`."""
        self.theirs = by_key[np.arange(len(self.ours)) + skipped]
        """(M,): and its entry in `references`."""
