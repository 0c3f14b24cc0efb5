"""BLEU, ROUGE-L and CIDEr-D in one pass, for the top caption or for an oracle's choice."""

from collections.abc import Sequence

import numpy as np

from scenecap.metrics.bleu import bleu_counts, bleu_formula, bleu_tally
from scenecap.metrics.cider import Cider
from scenecap.metrics.ngrams import BATCH, ORDERS, Overlap, owners_of
from scenecap.metrics.rouge import sentence_rouge_l
from scenecap.metrics.sentences import Tokens
from scenecap.metrics.tally import Tally


def accuracy_tallies(
    pools: Sequence[Sequence[Tokens]], references: Sequence[Sequence[Tokens]], scorer: Cider
) -> dict[str, Tally]:
    """Each metric takes its own best candidate from each photo's pool.

    Pools of one give the ordinary scores, and larger ones the oracle's. BLEU picks by sentence
    BLEU and is then computed over the corpus of winners.
    """
    counts, ciders = [], []
    for start in range(0, len(pools), BATCH):
        overlap = Overlap(pools[start : start + BATCH], references[start : start + BATCH])
        counts.append(bleu_counts(overlap))
        ciders.append(scorer.score_all(overlap))
    rouges = [
        sentence_rouge_l(candidate, group)
        for pool, group in zip(pools, references, strict=True)
        for candidate in pool
    ]
    owners, every = owners_of(pools), np.concatenate(counts)
    starts = np.searchsorted(owners, np.arange(len(pools)))
    tallies = {}
    for order in range(1, ORDERS + 1):
        winners = np.lexsort((-bleu_formula(every, order), owners))[starts]
        tallies[f"bleu{order}"] = bleu_tally(every[winners], order)
    tallies["rouge_l"] = Tally.mean(np.maximum.reduceat(rouges, starts))
    tallies["cider"] = Tally.mean(np.maximum.reduceat(np.concatenate(ciders), starts))
    return tallies
