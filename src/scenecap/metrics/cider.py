"""CIDEr-D (Vedantam et al. 2015), which papers print as "CIDEr". Scores are × 100."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from itertools import repeat
from operator import mul

import numpy as np

from scenecap.metrics.sentences import ORDERS, Sentence, Tokens, as_sentence, tokenize_corpus
from scenecap.metrics.tables import load_table

FEWEST_PHOTOS = 10
"""With fewer photos than this, their own references say too little about which words are rare."""

_SIGMA = 6.0
# The metric's own factor of 10, and the 100 by which papers print it.
_SCALE = 1000.0
_CACHED_SENTENCES = 1 << 15

_Vector = tuple[list[dict[str, int]], list[float], int]
"""N-gram counts, the norm of each order's tf-idf vector, and the number of bigrams."""


class Cider:
    """Scores token lists with fixed document frequencies.

    An n-gram weighs g = count · (ln N − ln max(1, df)), where df of the corpus's N photos have it
    in a reference. Against one reference, each order scores Σ min(g_c, g_r)·g_r / (‖g_c‖‖g_r‖),
    and their mean is damped by exp(−Δ²/72), Δ being the difference in length.
    """

    def __init__(self, frequencies: Mapping[str, int], photos: int) -> None:
        """`frequencies` maps an n-gram, its words joined by spaces, to its df."""
        if photos < 2:
            raise ValueError(
                "CIDEr weighs an n-gram by how few photos have it, so with one photo every weight "
                "is zero; use Cider.stored() or a larger corpus"
            )
        self.frequencies, self.photos = frequencies, photos
        self._rarest = math.log(photos)
        self._idf = {gram: math.log(photos / df) for gram, df in frequencies.items() if df > 1}
        self._vectors: dict[Sentence, _Vector] = {}

    @classmethod
    def from_corpus(cls, references: Iterable[Iterable[Tokens]]) -> "Cider":
        """Count document frequencies over each photo's tokenised references."""
        frequencies: Counter[str] = Counter()
        photos = 0
        for group in references:
            photos += 1
            frequencies.update(set().union(*(n for r in group for n in as_sentence(r).ngrams)))
        return cls(frequencies, photos)

    @staticmethod
    @cache
    def stored() -> "Cider":
        """With the frequencies shipped in the package, from COCO and Flickr training captions."""
        table = load_table("frequencies.json.xz")
        frequencies = {gram: int(df) for df, grams in table["ngrams"].items() for gram in grams}
        return Cider(frequencies, table["photos"])

    def _vector(self, tokens: Tokens) -> _Vector:
        sentence = as_sentence(tokens)
        if (vector := self._vectors.get(sentence)) is None:
            if len(self._vectors) == _CACHED_SENTENCES:
                self._vectors.clear()
            idf, rarest = self._idf.get, repeat(self._rarest)
            norms = [
                math.hypot(*map(mul, counts.values(), map(idf, counts, rarest)))
                for counts in sentence.ngrams
            ]
            vector = self._vectors[sentence] = sentence.ngrams, norms, max(len(sentence) - 1, 0)
        return vector

    def _similarity(self, candidate: _Vector, reference: _Vector) -> float:
        total = 0.0
        for ours, theirs, our_norm, their_norm in zip(
            candidate[0], reference[0], candidate[1], reference[1], strict=True
        ):
            shared = ours.keys() & theirs.keys()
            if not shared:
                break
            product = 0.0
            for gram in shared:
                idf = self._idf.get(gram, self._rarest)
                product += min(ours[gram], theirs[gram]) * theirs[gram] * idf * idf
            if product:
                total += product / (our_norm * their_norm)
        penalty = math.exp(-((candidate[2] - reference[2]) ** 2) / (2 * _SIGMA**2))
        return _SCALE * total / ORDERS * penalty

    def score_each(self, candidate: Tokens, references: Iterable[Tokens]) -> np.ndarray:
        """(R,): the score against each reference taken alone."""
        vector = self._vector(candidate)
        return np.array([self._similarity(vector, self._vector(r)) for r in references], float)

    def score(self, candidate: Tokens, references: Sequence[Tokens]) -> float:
        """One photo's score: the mean over its references."""
        return float(self.score_each(candidate, references).sum()) / len(references)


def cider(candidates: Sequence[str], references: Sequence[Sequence[str]]) -> float:
    """The mean over photos of raw captions: one candidate and a list of references each.

    Document frequencies come from these references, as in the official scorer, or from
    `Cider.stored()` where there are fewer than `FEWEST_PHOTOS` photos.
    """
    sentences, groups = tokenize_corpus(candidates, references)
    scorer = Cider.from_corpus(groups) if len(groups) >= FEWEST_PHOTOS else Cider.stored()
    return float(np.mean(list(map(scorer.score, sentences, groups))))
