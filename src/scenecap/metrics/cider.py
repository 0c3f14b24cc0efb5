"""CIDEr-D (Vedantam et al. 2015), which papers print as "CIDEr". Scores are × 100."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from itertools import islice
from pathlib import Path

import numpy as np

from scenecap.files.tables import load_table
from scenecap.metrics.ngrams import BATCH, ORDERS, Ngrams, Overlap, distinct, owners_of, tagged
from scenecap.metrics.sentences import Tokens, tokenize_corpus
from scenecap.metrics.tally import divide

FREQUENCIES = Path(__file__).parent / "data" / "frequencies.json.xz"
FEWEST_PHOTOS = 10
"""With fewer photos than this, their own references say too little about which words are rare."""

_SIGMA = 6.0
# The metric's own factor of 10, and the 100 by which papers print it.
_SCALE = 1000.0


class Cider:
    """Scores token lists with fixed document frequencies.

    An n-gram weighs g = count · (ln N − ln max(1, df)), where df of the corpus's N photos have it
    in a reference. Against one reference, each order scores Σ min(g_c, g_r)·g_r / (‖g_c‖‖g_r‖),
    and their mean is damped by exp(−Δ²/72), Δ being the difference in length.
    """

    def __init__(self, keys: np.ndarray, frequencies: np.ndarray, photos: int) -> None:
        """Use `from_corpus`, `from_frequencies` or `stored`."""
        if photos < 2:
            raise ValueError(
                "CIDEr weighs an n-gram by how few photos have it, so with one photo every weight "
                "is zero; use Cider.stored() or a larger corpus"
            )
        # An n-gram of one photo weighs the same as an unseen one, which the last slot stands for.
        common = np.flatnonzero(frequencies > 1)
        common = common[np.argsort(keys[common])]
        self._keys = np.append(keys[common], np.uint64(2**64 - 1))
        self._idf = np.log(photos / np.append(frequencies[common], 1))

    @classmethod
    def from_corpus(cls, references: Iterable[Iterable[Tokens]]) -> "Cider":
        """Count document frequencies over each photo's tokenised references."""
        keys, photos, rest = [np.empty(0, np.uint64)], 0, map(list, references)
        while groups := list(islice(rest, BATCH)):
            grams = Ngrams.of([reference for group in groups for reference in group])
            once_a_photo, _ = distinct(tagged(grams.key, owners_of(groups)[grams.sentence]))
            keys.append(grams.key[once_a_photo])
            photos += len(groups)
        every = np.concatenate(keys)
        keys.clear()
        every.sort()
        # Most n-grams are of one photo and need no entry, so only the repeats are counted.
        common, repeats = np.unique(every[1:][every[1:] == every[:-1]], return_counts=True)
        return cls(common, repeats + 1, photos)

    @classmethod
    def from_frequencies(cls, frequencies: Mapping[str, int], photos: int) -> "Cider":
        """`frequencies` maps an n-gram, its words joined by spaces, to its df."""
        grams = Ngrams.of([gram.split() for gram in frequencies])
        whole = grams.order + 1 == grams.lengths[grams.sentence]
        counts = np.fromiter(frequencies.values(), int)
        return cls(grams.key[whole], counts[grams.sentence[whole]], photos)

    @staticmethod
    @cache
    def stored() -> "Cider":
        """A scorer with the shipped frequencies, from COCO and Flickr training captions."""
        table = load_table(FREQUENCIES)
        frequencies = {gram: int(df) for df, grams in table["ngrams"].items() for gram in grams}
        return Cider.from_frequencies(frequencies, table["photos"])

    def _weights(self, grams: Ngrams) -> tuple[np.ndarray, np.ndarray]:
        """Each entry's g, and the norm of its sentence's vector of that order."""
        # Searching in rising order is several times quicker than at random.
        rising, slots = np.argsort(grams.key), np.empty(len(grams.key), int)
        slots[rising] = np.searchsorted(self._keys, grams.key[rising])
        weights = grams.count * self._idf[np.where(self._keys[slots] == grams.key, slots, -1)]
        return weights, np.sqrt(grams.by_order(weights**2))[grams.sentence, grams.order]

    def _terms(self, overlap: Overlap) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each shared n-gram: its candidate, its reference, and what it adds to their score."""
        ours, our_norm = (part[overlap.ours] for part in self._weights(overlap.candidates))
        theirs, their_norm = (part[overlap.theirs] for part in self._weights(overlap.references))
        candidate = overlap.candidates.sentence[overlap.ours]
        reference = overlap.references.sentence[overlap.theirs]
        gap = overlap.candidates.lengths[candidate] - overlap.references.lengths[reference]
        similarity = divide(np.minimum(ours, theirs) * theirs, our_norm * their_norm, 0)
        penalty = np.exp(-(gap**2) / (2 * _SIGMA**2))
        return candidate, reference, _SCALE / ORDERS * similarity * penalty

    def score_all(self, overlap: Overlap) -> np.ndarray:
        """(C,): every candidate's score, which is the mean over its photo's references."""
        candidate, _, terms = self._terms(overlap)
        references = np.bincount(overlap.reference_photo)[overlap.candidate_photo]
        return np.asarray(np.bincount(candidate, terms, len(references)) / references)

    def score_each(self, candidate: Tokens, references: Iterable[Tokens]) -> np.ndarray:
        """(R,): the score against each reference taken alone."""
        overlap = Overlap([[candidate]], [list(references)])
        _, reference, terms = self._terms(overlap)
        return np.bincount(reference, terms, len(overlap.reference_photo)).astype(float)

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
    return float(scorer.score_all(Overlap([[one] for one in sentences], groups)).mean())
