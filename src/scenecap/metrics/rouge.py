"""ROUGE-L (Lin 2004) as the COCO caption scorer computes it. Scores are × 100."""

from collections.abc import Sequence
from statistics import fmean

from scenecap.metrics.sentences import Tokens, tokenize_corpus

_BETA = 1.2


def sentence_rouge_l(candidate: Tokens, references: Sequence[Tokens]) -> float:
    """F of the longest common subsequence; precision and recall each take their best reference."""
    places: dict[str, int] = {}
    for index, word in enumerate(candidate):
        places[word] = places.get(word, 0) | 1 << index
    everywhere = (1 << len(candidate)) - 1
    precision = recall = 0.0
    for reference in references:
        # One row of the usual table as a bit vector: a 0 marks each step up in length.
        row = everywhere
        for word in reference:
            if matched := row & places.get(word, 0):
                row = ((row + matched) | (row - matched)) & everywhere
        if common := len(candidate) - row.bit_count():
            precision = max(precision, common / len(candidate))
            recall = max(recall, common / len(reference))
    if not precision:
        return 0.0
    return 100 * (1 + _BETA**2) * precision * recall / (recall + _BETA**2 * precision)


def rouge_l(candidates: Sequence[str], references: Sequence[Sequence[str]]) -> float:
    """The mean over photos of raw captions: one candidate and a list of references each."""
    return fmean(map(sentence_rouge_l, *tokenize_corpus(candidates, references)))
