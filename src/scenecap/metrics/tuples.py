"""Tuple F1: how far a caption states the facts that its references state. Scores are × 100.

The idea is SPICE's (Anderson et al. 2016), but the parser is ours, so the figures are not SPICE.
"""

from collections.abc import Iterable, Sequence
from functools import lru_cache

import numpy as np

from scenecap.language.parser import Fact, parse_tokens
from scenecap.language.wordnet import synonyms
from scenecap.metrics.sentences import Tokens, as_sentence, tokenize_corpus

_synonyms = lru_cache(1 << 14)(synonyms)


@lru_cache(1 << 15)
def _facts(tokens: tuple[str, ...]) -> frozenset[Fact]:
    return frozenset(parse_tokens(tokens).facts())


def _same(a: Fact, b: Fact) -> bool:
    """Nouns may be synonyms; the attribute or predicate must be the same words."""
    if len(a) != len(b) or a[1:2] != b[1:2]:
        return False
    nouns = zip(a[::2], b[::2], strict=True)
    return all(x in _synonyms(y) or y in _synonyms(x) for x, y in nouns)


def sentence_tuple_f1(candidate: Tokens, references: Iterable[Tokens]) -> float:
    """One photo's F1 between the candidate's facts and the union of its references' facts."""
    stated = _facts(as_sentence(candidate))
    true = frozenset().union(*(_facts(as_sentence(tokens)) for tokens in references))
    matches = [(a, b) for a in stated for b in true if _same(a, b)]
    if not matches:
        return 0.0
    precision = len({a for a, _ in matches}) / len(stated)
    recall = len({b for _, b in matches}) / len(true)
    return 200 * precision * recall / (precision + recall)


def tuple_f1_each(candidates: Sequence[str], references: Sequence[Sequence[str]]) -> np.ndarray:
    """(photos,): each photo's score, from raw captions."""
    return np.array(list(map(sentence_tuple_f1, *tokenize_corpus(candidates, references))))


def tuple_f1(candidates: Sequence[str], references: Sequence[Sequence[str]]) -> float:
    """The mean over photos."""
    return float(tuple_f1_each(candidates, references).mean())
