"""A sentence in the making, and the rules for what may come next."""

from collections.abc import Container
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from scenecap.language.grammar import COLOURS, closed_class, word_set
from scenecap.language.inflection import plural
from scenecap.language.names import NameVocabulary
from scenecap.models.pointer.evidence import Evidence

_COUNTS = {"a": 1, "two": 2, "three": 3, "four": 4, "five": 5, "six": 6, "seven": 7, "eight": 8}
_COUNTS |= {"nine": 9, "ten": 10, "2": 2, "3": 3, "4": 4, "5": 5}
_SOME = word_set("few couple dozen several many")
_MUTUAL = word_set("each together")
"""These need two things to have been named."""
_NO_ENDING = word_set(
    "a the his her its their and or of with in at to is are while near next for from that as into "
    "has two wearing holding some another 's"
)


@dataclass(frozen=True, slots=True)
class Hypothesis:
    tokens: tuple[int, ...] = ()
    """Plain ids, and the evidence's names from `len(vocabulary.plain)` on."""
    nodes: tuple[tuple[int, ...], ...] = ()
    """The nodes that each token names; none for a plain word."""
    count: int | None = None
    """How many things the next name has been announced to be."""
    log_prob: float = 0.0
    value: float = 0.0
    """The log-probability with the search's bonuses and penalties."""

    @property
    def named(self) -> list[int]:
        return [node for nodes in self.nodes for node in nodes]

    def scored(self, log_prob: float, value: float) -> "Hypothesis":
        """A copy with the next token's log-probability added, and with the resulting value."""
        return Hypothesis(self.tokens, self.nodes, self.count, self.log_prob + log_prob, value)


class Rules:
    def __init__(self, vocabulary: NameVocabulary, evidence: Evidence) -> None:
        self._plain, self._evidence = vocabulary.plain, evidence
        self._and = vocabulary.plain_ids.get("and")

    def may_end(self, hypothesis: Hypothesis, said: Container[tuple[int, ...]]) -> bool:
        """A caption names something, is new, and does not stop at "with a"."""
        if not hypothesis.named or hypothesis.tokens in said:
            return False
        if hypothesis.nodes[-1]:
            return True
        last = self._plain[hypothesis.tokens[-1]]
        dangling = last in _NO_ENDING or self._breaks_phrase(hypothesis, "in")
        return hypothesis.count in (None, 1) and not dangling

    def _breaks_phrase(self, hypothesis: Hypothesis, word: str) -> bool:
        """True of "a red and white in", where the filter has refused the noun, and of "it 's"."""
        after_plain = hypothesis.tokens and not hypothesis.nodes[-1]
        last = self._plain[hypothesis.tokens[-1]] if after_plain else ""
        if word == "'s":
            return last == "it"
        return hypothesis.count == 1 and last in COLOURS and closed_class(word) not in (None, "AND")

    def _repeats(self, tokens: tuple[int, ...], token: int) -> bool:
        """A pair may come twice only if it ends in a function word, as "in a" does.

        A name may come twice only after a word that sets it apart: "a boy and another boy".
        """
        if token not in tokens:
            return False
        last, first = tokens[-1], len(self._plain)
        if token < first:
            linking = closed_class(self._plain[token])
            again = (last, token) in pairwise(tokens) or tokens[-2:] == (token, self._and)
            return token == last or (again and not linking)
        before = self._plain[last] if last < first else "and"
        alike = before != "another" and closed_class(before) not in (None, "NUM")
        return alike or (last, token) in pairwise(tokens)

    def extend(self, hypothesis: Hypothesis, token: int, pointer: np.ndarray) -> Hypothesis | None:
        """The hypothesis with one more token, or None if that is not allowed."""
        if self._repeats(hypothesis.tokens, token):
            return None
        count, nodes = hypothesis.count, tuple[int, ...]()
        if token < len(self._plain):
            word = self._plain[token]
            too_few = word in _MUTUAL and len(hypothesis.named) < 2
            if too_few or self._breaks_phrase(hypothesis, word):
                return None
            if word in _SOME or closed_class(word) in ("PREP", "BE", "DET", "SUB", "REL"):
                count = None
            count = _COUNTS.get(word, count)
            if count and count > 1 and count > self._evidence.most_alike:
                return None  # No name could follow, and the beam is better spent.
        else:
            nodes = self._nodes(hypothesis, token - len(self._plain), pointer)
            if not nodes:
                return None
            count = None
        tokens = (*hypothesis.tokens, token)
        return Hypothesis(
            tokens, (*hypothesis.nodes, nodes), count, hypothesis.log_prob, hypothesis.value
        )

    def _nodes(self, hypothesis: Hypothesis, name: int, pointer: np.ndarray) -> tuple[int, ...]:
        evidence, count = self._evidence, hypothesis.count
        if evidence.plural[name]:
            if count == 1:
                return ()
        elif count in (None, 1):
            count = 1
        elif plural(evidence.names[name]) != evidence.names[name]:  # But "two sheep".
            return ()
        free = np.ones(len(pointer), bool)
        free[hypothesis.named] = False
        return evidence.nodes(name, count, free, pointer)
