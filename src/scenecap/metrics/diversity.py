"""How different one photo's captions are, by the protocol of Sub-GC's table 2."""

import math
import random
from collections.abc import Container, Iterable, Sequence
from typing import TypeAlias

import numpy as np

from scenecap.language.tokens import tokenize
from scenecap.metrics.bleu import bleu_counts, bleu_formula
from scenecap.metrics.ngrams import BATCH, ORDERS, Overlap, owners_of
from scenecap.metrics.tally import Tally, divide

BEST = 5

Sentence: TypeAlias = tuple[str, ...]


def draw(captions: Sequence[str], samples: int, seed: int | str) -> list[Sentence]:
    """At most `samples` of the captions, at random and without replacement, still best first."""
    chosen = random.Random(seed).sample(range(len(captions)), min(samples, len(captions)))
    return [tuple(tokenize(captions[index])) for index in sorted(chosen)]


def _mutual_bleu(bests: Sequence[list[Sentence]]) -> np.ndarray:
    """(photos,) each caption's mean BLEU-4 against the others; NaN with fewer than two."""
    rivals = [best if len(best) > 1 else [] for best in bests]
    others = [best[:index] + best[index + 1 :] for best in rivals for index in range(len(best))]
    overlap = Overlap([[one] for best in rivals for one in best], others)
    sums = np.bincount(owners_of(rivals), bleu_formula(bleu_counts(overlap), ORDERS), len(rivals))
    return divide(sums, np.array([len(best) for best in rivals]))


def _ngram_share(best: list[Sentence], order: int) -> float:
    """Different n-grams per word. The divisor is the number of words for bigrams too."""
    grams = {one[start : start + order] for one in best for start in range(len(one) - order + 1)}
    return len(grams) / words if (words := sum(map(len, best))) else math.nan


def diversity_tallies(
    draws: Sequence[list[Sentence]], training: Container[Sentence] | None = None
) -> dict[str, Tally]:
    """The tallies of each photo's `draw`. Novelty needs the tokenised `training` captions."""
    bests = [drawn[:BEST] for drawn in draws]
    batches = (bests[start : start + BATCH] for start in range(0, len(bests), BATCH))
    tallies = {
        "distinct": Tally.mean([len(set(d)) / len(d) if d else math.nan for d in draws], 100),
        "mbleu4": Tally.mean([value for batch in batches for value in _mutual_bleu(batch)]),
        "div1": Tally.mean([_ngram_share(best, 1) for best in bests], 100),
        "div2": Tally.mean([_ngram_share(best, 2) for best in bests], 100),
    }
    if training is not None:
        novel = [sum(bool(one) and one not in training for one in best) for best in bests]
        tallies["novel"] = Tally(np.array(novel, float)[:, None], lambda sums: sums[:, 0])
        tallies["novel_share"] = Tally.ratio(novel, [len(best) for best in bests], 100)
    return tallies


def diversity(
    captions: Sequence[Sequence[str]],
    training: Iterable[str] | None = None,
    samples: int = 20,
    seed: int = 0,
) -> dict[str, float]:
    """Scores × 100 of each photo's raw captions, best first. `novel` is a count of captions.

    `distinct` is the share of different captions among `samples` drawn ones. The others look at
    the best five of those: `mbleu4` is each one's BLEU-4 against the rest, `div1` and `div2` are
    different 1- and 2-grams per word, and `novel` counts those that are not in `training`.
    Both sides are tokenised for that, where Sub-GC's script only lower-cases the training
    captions and drops their full stops.
    """
    draws = [draw(texts, samples, f"{seed}/{index}") for index, texts in enumerate(captions)]
    seen = None if training is None else {tuple(tokenize(text)) for text in training}
    return {name: tally.value for name, tally in diversity_tallies(draws, seen).items()}
