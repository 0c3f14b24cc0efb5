"""BLEU, ROUGE-L and CIDEr-D in one pass, for the top caption or for an oracle's choice."""

from collections.abc import Sequence

import numpy as np

from scenecap.metrics.bleu import bleu_counts, bleu_formula, bleu_tally
from scenecap.metrics.cider import Cider
from scenecap.metrics.rouge import sentence_rouge_l
from scenecap.metrics.sentences import ORDERS, Sentence
from scenecap.metrics.tally import Tally


def accuracy_tallies(
    pools: Sequence[Sequence[Sentence]], references: Sequence[Sequence[Sentence]], scorer: Cider
) -> dict[str, Tally]:
    """Each metric takes its own best candidate from each photo's pool.

    Pools of one give the ordinary scores, and larger ones the oracle's. BLEU picks by sentence
    BLEU and is then computed over the corpus of winners.
    """
    owners = np.repeat(np.arange(len(pools)), [len(pool) for pool in pools])
    starts = np.searchsorted(owners, np.arange(len(pools)))
    pairs = [(c, group) for pool, group in zip(pools, references, strict=True) for c in pool]
    counts = np.array([bleu_counts(*pair) for pair in pairs], float)
    tallies = {}
    for order in range(1, ORDERS + 1):
        winners = np.lexsort((-bleu_formula(counts, order), owners))[starts]
        tallies[f"bleu{order}"] = bleu_tally(counts[winners], order)
    for name, metric in (("rouge_l", sentence_rouge_l), ("cider", scorer.score)):
        tallies[name] = Tally.mean(np.maximum.reduceat([metric(*pair) for pair in pairs], starts))
    return tallies
