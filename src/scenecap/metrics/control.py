"""Whether a caption is about the regions that were asked for."""

from collections.abc import Callable, Iterable, Sequence
from statistics import fmean
from typing import TypeAlias

import numpy as np
from lap import lapjv
from numpy.typing import ArrayLike

from scenecap.graph.boxes import Box, box_iou
from scenecap.language.nouns import find_nouns
from scenecap.language.tokens import tokenize
from scenecap.language.wordnet import noun_lemma, synonyms
from scenecap.metrics.sentences import Tokens, tokenize_corpus

Embed: TypeAlias = Callable[[Sequence[str]], ArrayLike]
"""N nouns → an (N, D) matrix, with a row of zeros for a noun that has no vector."""


def _soft_iou(ours: np.ndarray, theirs: np.ndarray) -> float:
    """The soft IoU of two sets of unit vectors, (M, D) and (N, D)."""
    if not len(theirs):
        return 1.0
    if not len(ours):
        return 0.0
    similarity = (1 + ours @ theirs.T) / 2
    _, partners, _ = lapjv(1 - similarity, extend_cost=True)
    shared = similarity[partners >= 0, partners[partners >= 0]].sum()
    return float(shared / (len(ours) + len(theirs) - shared))


def noun_ious(
    candidates: Sequence[Tokens], references: Sequence[Sequence[Tokens]], embed: Embed
) -> list[float]:
    """Each item's noun IoU × 100, averaged over its references."""
    sentences = {tuple(s) for s in (*candidates, *(r for group in references for r in group))}
    nouns = {s: [s[noun.head] for noun in find_nouns(s)] for s in sentences}
    words = sorted({word for found in nouns.values() for word in found})
    vectors = np.asarray(embed(words), float) if words else np.zeros((0, 1))
    lengths = np.linalg.norm(vectors, axis=1)
    rows = {word: row for row, word in enumerate(words) if lengths[row]}

    def units(tokens: Tokens) -> np.ndarray:
        known = [rows[word] for word in nouns[tuple(tokens)] if word in rows]
        return np.asarray(vectors[known] / lengths[known, None])

    return [
        100 * fmean(_soft_iou(units(candidate), units(r)) for r in group) if candidate else 0.0
        for candidate, group in zip(candidates, references, strict=True)
    ]


def noun_iou(candidates: Sequence[str], references: Sequence[Sequence[str]], embed: Embed) -> float:
    """Show, Control and Tell's soft overlap of nouns (Cornia et al. 2019), × 100.

    With similarity (1 + cos) / 2, I is the best one-to-one assignment's total between m and n
    nouns, and the score I / (m + n − I). Scores with different embeddings are not comparable.
    """
    return fmean(noun_ious(*tokenize_corpus(candidates, references), embed))


def names_target(
    groundings: Iterable[tuple[str, Box]], target: Box, phrases: Iterable[str]
) -> bool:
    """The pointing test: does a caption name the target, and give that word the target's box?

    `groundings` are the caption's (word, box) pairs, in the same units as `target`. A word names
    the target if it is the head (last word) of one of its reference `phrases`, or a WordNet
    synonym of one. Its box must have IoU > 0.5.
    """
    heads = (words[-1] for phrase in phrases if (words := _without_clitics(phrase)))
    names = {name for head in heads for name in synonyms(head)}
    for word, box in groundings:
        words = _without_clitics(word)
        spellings = {noun_lemma(" ".join(words[start:])) for start in range(len(words))}
        if spellings & names and box_iou(box, target)[0, 0] > 0.5:
            return True
    return False


def _without_clitics(text: str) -> list[str]:
    return [token for token in tokenize(text) if token[0].isalnum()]
