"""Corpus BLEU (Papineni et al. 2002) as the COCO caption scorer computes it. Scores are × 100."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from scenecap.metrics.ngrams import ORDERS, Overlap
from scenecap.metrics.sentences import tokenize_corpus
from scenecap.metrics.tally import Tally

# The official scorer's only smoothing.
_ADDED_ABOVE, _ADDED_BELOW = 1e-15, 1e-9


def bleu_counts(overlap: Overlap) -> np.ndarray:
    """(C, 10): length, closest reference length (ties to the shorter), 4 matches and 4 totals."""
    ours, theirs = overlap.candidates, overlap.references
    allowed = np.zeros_like(ours.count)
    np.maximum.at(allowed, overlap.ours, theirs.count[overlap.theirs])
    choices: dict[int, list[int]] = defaultdict(list)
    for photo, length in zip(
        overlap.reference_photo.tolist(), theirs.lengths.tolist(), strict=True
    ):
        choices[photo].append(length)
    closest = [
        min((abs(other - length), other) for other in choices[photo])[1]
        for photo, length in zip(
            overlap.candidate_photo.tolist(), ours.lengths.tolist(), strict=True
        )
    ]
    matches = ours.by_order(np.minimum(ours.count, allowed))
    return np.column_stack([ours.lengths, closest, matches, ours.by_order(ours.count)])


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
    sentences, groups = tokenize_corpus(candidates, references)
    counts = bleu_counts(Overlap([[one] for one in sentences], groups))
    return tuple(bleu_tally(counts, order).value for order in range(1, ORDERS + 1))
