"""The default model's captions."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

from scenecap.graph.scene_graph import SceneGraph
from scenecap.language.names import NameVocabulary
from scenecap.language.support import Labels
from scenecap.models.checkpoint import Checkpoint
from scenecap.models.config import Decoding
from scenecap.models.family import word_vectors
from scenecap.models.pointer.covering import describe
from scenecap.models.pointer.evidence import Lexicon
from scenecap.models.pointer.int8_steps import Int8Network
from scenecap.models.pointer.network import PointerNetwork
from scenecap.results import Caption
from scenecap.vision.heads import GraphHeads


def labels_of(heads: GraphHeads) -> Labels:
    return Labels(heads.names.objects, heads.objects.families.numpy())


def _best_first(captions: Sequence[Caption]) -> list[Caption]:
    """The first stays first: the others were made to differ from it, so they rank no higher."""
    later = sorted(captions[1:], key=lambda caption: -caption.score)
    scale = min(1.0, 0.99 * captions[0].score / max(later[0].score, 1e-9)) if later else 1.0
    return [*captions[:1], *(replace(caption, score=scale * caption.score) for caption in later)]


@dataclass(frozen=True)
class PointerDescriber:
    heads: GraphHeads
    checkpoint: Checkpoint[PointerNetwork, NameVocabulary]
    int8: bool = False
    """Search with a quantised copy of the weights as they are at the first call."""

    @property
    def decoding(self) -> Decoding:
        return self.checkpoint.decoding

    @cached_property
    def lexicon(self) -> Lexicon:
        return Lexicon(self.checkpoint.vocabulary, labels_of(self.heads))

    @cached_property
    def _network(self) -> PointerNetwork | Int8Network:
        return Int8Network(self.checkpoint.network) if self.int8 else self.checkpoint.network

    def with_heads(self, heads: GraphHeads) -> Self:
        return replace(self, heads=heads, checkpoint=self.checkpoint.reading(word_vectors(heads)))

    def describe(
        self,
        graphs: Sequence[SceneGraph],
        n: int,
        decoding: Decoding,
        seed: int = 0,
        pointed: Sequence[Sequence[int]] | None = None,
        oracle: Sequence[str] = (),
    ) -> list[list[Caption]]:
        return [
            _best_first(describe(self._network, self.lexicon, graph, n, decoding, seed, nodes))
            for graph, nodes in zip(graphs, pointed or [()] * len(graphs), strict=True)
        ]
