"""The language side of CGRL: a caption's graph as three vectors."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from torch import Tensor, nn

from scenecap.language.parser import parse_tokens
from scenecap.language.vocabulary import END, Vocabulary, caption_words
from scenecap.models.papers.batch import Padded, pad
from scenecap.models.papers.graph_encoder import EmbeddedGraph, GraphEncoder

TERM_WORDS = 3


@dataclass(frozen=True, slots=True)
class TermGraph:
    """A language graph in word ids. A term is three ids, padded with END."""

    objects: np.ndarray
    """(N, 3) terms."""
    attributes: np.ndarray
    """(A, 4): the object's index, then a term."""
    relations: np.ndarray
    """(E, 5): the subject's index, a term, the object's index."""


@lru_cache(1 << 15)
def term_graph(text: str, vocabulary: Vocabulary) -> TermGraph:
    def term(name: str) -> list[int]:
        return [*vocabulary.encode(name.split()[-TERM_WORDS:]), END, END][:TERM_WORDS]

    def table(rows: list[list[int]], extra: int) -> np.ndarray:
        return np.array(rows, int).reshape(-1, TERM_WORDS + extra)

    graph = parse_tokens(caption_words(text))
    return TermGraph(
        table([term(mention.lemma) for mention in graph.objects], 0),
        table([[owner, *term(word)] for owner, word in graph.attributes], 1),
        table([[a, *term(predicate), b] for a, predicate, b in graph.relations], 2),
    )


class LanguageEncoder(nn.Module):
    def __init__(self, words: int, size: int, dropout: float) -> None:
        super().__init__()
        self.embed = nn.EmbeddingBag(words, size, padding_idx=END)
        self.encoder = GraphEncoder(size, dropout)

    def _terms(self, ids: Tensor) -> Tensor:
        return self.embed(ids.flatten(0, 1)).unflatten(0, ids.shape[:2])

    def forward(self, graphs: Sequence[TermGraph]) -> Tensor:
        """U^L (B, 3, d)."""
        device = self.embed.weight.device
        objects = pad([graph.objects for graph in graphs], device)
        attributes = pad([graph.attributes for graph in graphs], device)
        relations = pad([graph.relations for graph in graphs], device)
        graph = EmbeddedGraph(
            objects=Padded(self._terms(objects.values), objects.mask),
            attributes=self._terms(attributes.values[..., 1:]),
            owners=Padded(attributes.values[..., 0], attributes.mask),
            predicates=self._terms(relations.values[..., 1:-1]),
            triples=Padded(relations.values[..., [0, 1, -1]], relations.mask),
        )
        return self.encoder(graph)
