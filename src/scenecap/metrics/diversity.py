"""How different one photo's captions are, by the protocol of Sub-GC's table 2."""

import math
import random
from collections.abc import Container, Iterable, Sequence

import numpy as np

from scenecap.language.tokens import tokenize
from scenecap.metrics.bleu import bleu_counts, bleu_formula
from scenecap.metrics.sentences import ORDERS, Sentence
from scenecap.metrics.tally import Tally

BEST = 5


def draw(captions: Sequence[str], samples: int, seed: int | str) -> list[Sentence]:
    """At most `samples` of the captions, at random and without replacement, still best first."""
    chosen = random.Random(seed).sample(range(len(captions)), min(samples, len(captions)))
    return [Sentence(tokenize(captions[index])) for index in sorted(chosen)]


def _mutual_bleu(best: list[Sentence]) -> float:
    if len(best) < 2:
        return math.nan
    counts = [bleu_counts(one, best[:index] + best[index + 1 :]) for index, one in enumerate(best)]
    return float(bleu_formula(np.array(counts, float), ORDERS).mean())


def _ngram_share(best: list[Sentence], order: int) -> float:
    """The divisor is the number of words for bigrams too."""
    words = sum(map(len, best))
    return len(set().union(*(one.ngrams[order - 1] for one in best))) / words if words else math.nan


def diversity_tallies(
    draws: Sequence[list[Sentence]], training: Container[tuple[str, ...]] | None = None
) -> dict[str, Tally]:
    """From each photo's `draw`. Novelty needs the tokenised `training` captions."""
    bests = [drawn[:BEST] for drawn in draws]
    tallies = {
        "distinct": Tally.mean([len(set(d)) / len(d) if d else math.nan for d in draws], 100),
        "mbleu4": Tally.mean([_mutual_bleu(best) for best in bests]),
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
    """
    draws = [draw(texts, samples, f"{seed}/{index}") for index, texts in enumerate(captions)]
    seen = None if training is None else {tuple(tokenize(text)) for text in training}
    return {name: tally.value for name, tally in diversity_tallies(draws, seen).items()}
