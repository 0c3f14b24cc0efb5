"""Corpus BLEU (Papineni et al. 2002) as the COCO caption scorer computes it. Scores are × 100."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from scenecap.metrics.sentences import ORDERS, Sentence, tokenize_corpus
from scenecap.metrics.tally import Tally

# The official scorer's only smoothing.
_ADDED_ABOVE, _ADDED_BELOW = 1e-15, 1e-9


def bleu_counts(candidate: Sentence, references: Sequence[Sentence]) -> list[int]:
    """Length, closest reference length (ties to the shorter), matches × 4, n-grams × 4."""
    length = len(candidate)
    closest = min((abs(len(reference) - length), len(reference)) for reference in references)[1]
    matches = []
    for order, ours in enumerate(candidate.ngrams):
        theirs = [reference.ngrams[order] for reference in references]
        shared = set().union(*(ours.keys() & grams.keys() for grams in theirs))
        repeated = (gram for gram in shared if ours[gram] > 1)
        repeats = sum(min(ours[g], max(t.get(g, 0) for t in theirs)) - 1 for g in repeated)
        matches.append(len(shared) + repeats)
    return [length, closest, *matches, *(max(length - order, 0) for order in range(ORDERS))]


def bleu_formula(sums: np.ndarray, order: int) -> np.ndarray:
    """(B, 10) sums of `bleu_counts` → (B,) geometric mean precision × brevity penalty."""
    matches, totals = sums[:, 2 : 2 + order], sums[:, 2 + ORDERS : 2 + ORDERS + order]
    precision = ((matches + _ADDED_ABOVE) / (totals + _ADDED_BELOW)).prod(1) ** (1 / order)
    shortfall = 1 - (sums[:, 1] + _ADDED_BELOW) / (sums[:, 0] + _ADDED_ABOVE)
    penalty = np.exp(np.minimum(shortfall, 0)) * (sums[:, 0] > 0)
    return np.asarray(100 * precision * penalty)


def bleu_tally(counts: ArrayLike, order: int) -> Tally:
    return Tally(np.asarray(counts, float), partial(bleu_formula, order=order))


def bleu(candidates: Sequence[str], references: Sequence[Sequence[str]]) -> tuple[float, ...]:
    """BLEU-1 to BLEU-4 of raw captions: one candidate and a list of references per photo."""
    counts = list(map(bleu_counts, *tokenize_corpus(candidates, references)))
    return tuple(bleu_tally(counts, order).value for order in range(1, ORDERS + 1))
