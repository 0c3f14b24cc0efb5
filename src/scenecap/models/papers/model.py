"""The captions of Sub-GC, Full-GC and CGRL."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import torch

from scenecap.captioning.description import SceneCaption, SceneGrounding
from scenecap.errors import ModelError
from scenecap.graph.scene_graph import SceneGraph
from scenecap.language.nouns import find_nouns
from scenecap.language.vocabulary import Vocabulary, write_sentence
from scenecap.language.wordnet import is_kind_of
from scenecap.models.checkpoint import Checkpoint
from scenecap.models.config import Decoding
from scenecap.models.papers.batch import GraphBatch
from scenecap.models.papers.language_encoder import term_graph
from scenecap.models.papers.network import CaptionNetwork, Encoded
from scenecap.models.papers.reranking import CANDIDATES, Reranker
from scenecap.models.papers.sentences import Sentence, control, decode, propose
from scenecap.vision.heads import GraphHeads

_POINTED_BEAM = 5
_UNNAMED = 0.5
"""A caption's score is multiplied by this if it names none of the pointed-at nodes."""


def ground(sentence: Sentence, graph: SceneGraph, score: float) -> SceneCaption:
    """Give each visible noun the node that was most attended while it was emitted."""
    text, spans = write_sentence(sentence.words)
    groundings = []
    for noun in find_nouns(sentence.words):
        weights = sentence.grounding[noun.head]
        node = int(sentence.nodes[weights.argmax()])
        # The head stands for "tennis player", but not for "hot dog".
        first = noun.head if is_kind_of(noun.lemma, sentence.words[noun.head]) else noun.start
        start, end = spans[first][0], spans[noun.head][1]
        x1, y1, x2, y2 = graph.objects.boxes[node].tolist()
        confidence = float(graph.objects.scores[node] * weights.max())
        groundings.append(
            SceneGrounding(text[start:end], (start, end), (node,), (x1, y1, x2, y2), confidence)
        )
    return SceneCaption(text, score, tuple(sentence.nodes.tolist()), tuple(groundings))


def _favour_pointed(caption: SceneCaption, pointed: Sequence[int]) -> SceneCaption:
    named = {grounding.node for grounding in caption.groundings}
    missed = len(set(pointed) - named) / max(len(set(pointed)), 1)
    return replace(caption, score=caption.score * _UNNAMED**missed)


def choose_different(candidates: Sequence[SceneCaption], n: int) -> list[SceneCaption]:
    """Up to n captions with different texts, best first."""
    best: dict[str, SceneCaption] = {}
    for caption in sorted(candidates, key=lambda caption: -caption.score):
        best.setdefault(caption.text, caption)
    return list(best.values())[:n]


@dataclass(frozen=True)
class SubgraphDescriber:
    heads: GraphHeads
    checkpoint: Checkpoint[CaptionNetwork, Vocabulary]
    reranker: Reranker | None = None
    filtered = False

    @classmethod
    def load(cls, folder: Path, heads: GraphHeads, device: str) -> Self:
        checkpoint = Checkpoint.load(folder, heads.inputs, CaptionNetwork, Vocabulary)
        checkpoint.network.to(device)
        return cls(heads, checkpoint, Reranker.load(folder))

    def save(self, folder: Path) -> None:
        self.heads.save(folder)
        self.checkpoint.save(folder)
        if self.reranker:
            self.reranker.save(folder)

    @property
    def decoding(self) -> Decoding:
        return self.checkpoint.decoding

    def with_heads(self, heads: GraphHeads) -> Self:
        return replace(self, heads=heads, checkpoint=self.checkpoint.reading(heads.inputs))

    @torch.no_grad()
    def encode(self, graphs: Sequence[SceneGraph], oracle: Sequence[str] = ()) -> Encoded:
        network, vocabulary = self.checkpoint.network, self.checkpoint.vocabulary
        encoded = network.encode(GraphBatch.of(graphs, network.device))
        if network.config.consensus != "language":
            return encoded
        if not oracle:
            raise ModelError(
                "this model reads a reference caption, so it cannot caption new photos"
            )
        spoken = network.language_encoder([term_graph(text, vocabulary) for text in oracle])
        return replace(encoded, vectors=spoken)

    def describe(
        self,
        graphs: Sequence[SceneGraph],
        n: int,
        decoding: Decoding,
        seed: int = 0,
        pointed: Sequence[Sequence[int]] | None = None,
        oracle: Sequence[str] = (),
    ) -> list[list[SceneCaption]]:
        network, vocabulary = self.checkpoint.network, self.checkpoint.vocabulary
        encoded = self.encode(graphs, oracle)
        if pointed is None:
            decoding = replace(decoding, subgraphs=max(decoding.subgraphs, 2 * n - 1))
            subgraphs, scores = propose(network, encoded, graphs, decoding, seed)
        else:
            subgraphs, scores = control(graphs, pointed), None
        if scores is None:  # There is one sub-graph, so its beams have to supply all n captions.
            beam = max(decoding.beam, n, _POINTED_BEAM if pointed else 1)
            decoding = replace(decoding, beam=beam)
        decoded = decode(network, vocabulary, encoded, subgraphs, scores, decoding, seed)

        described = []
        for index, (graph, by_subgraph) in enumerate(zip(graphs, decoded, strict=True)):
            sentences = [beams[0] for beams in by_subgraph if beams]
            if scores is None or len({sentence.words for sentence in sentences}) < n:
                sentences = [sentence for beams in by_subgraph for sentence in beams]
            captions = [ground(s, graph, s.score) for s in sentences]
            if pointed:
                captions = [_favour_pointed(caption, pointed[index]) for caption in captions]
            if self.reranker and scores is not None:
                captions = choose_different(captions, max(n, CANDIDATES))
                described.append(self.reranker.rerank(graph.photo_feature, captions)[:n])
            else:
                described.append(choose_different(captions, n))
        return described
