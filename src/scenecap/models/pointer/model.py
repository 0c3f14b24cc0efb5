"""The pointer model's captions."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self

from scenecap.captioning.description import SceneCaption
from scenecap.graph.scene_graph import SceneGraph
from scenecap.language.names import NameVocabulary
from scenecap.models.checkpoint import Checkpoint
from scenecap.models.config import Decoding
from scenecap.models.pointer.covering import describe
from scenecap.models.pointer.evidence import Lexicon
from scenecap.models.pointer.int8_steps import Int8Network
from scenecap.models.pointer.network import PointerNetwork
from scenecap.vision.heads import GraphHeads


def _best_first(captions: Sequence[SceneCaption]) -> list[SceneCaption]:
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
    filtered = True

    @classmethod
    def load(cls, folder: Path, heads: GraphHeads, device: str) -> Self:
        checkpoint = Checkpoint.load(folder, heads.inputs, PointerNetwork, NameVocabulary)
        checkpoint.network.to(device)
        return cls(heads, checkpoint, int8=device == "cpu")

    def save(self, folder: Path) -> None:
        self.heads.save(folder)
        self.checkpoint.save(folder)

    @property
    def decoding(self) -> Decoding:
        return self.checkpoint.decoding

    @cached_property
    def lexicon(self) -> Lexicon:
        return Lexicon(self.checkpoint.vocabulary, self.heads.labels)

    @cached_property
    def _network(self) -> PointerNetwork | Int8Network:
        return Int8Network(self.checkpoint.network) if self.int8 else self.checkpoint.network

    def with_heads(self, heads: GraphHeads) -> Self:
        return replace(self, heads=heads, checkpoint=self.checkpoint.reading(heads.inputs))

    def describe(
        self,
        graphs: Sequence[SceneGraph],
        n: int,
        decoding: Decoding,
        seed: int = 0,
        pointed: Sequence[Sequence[int]] | None = None,
        oracle: Sequence[str] = (),
    ) -> list[list[SceneCaption]]:
        return [
            _best_first(describe(self._network, self.lexicon, graph, n, decoding, seed, nodes))
            for graph, nodes in zip(graphs, pointed or [()] * len(graphs), strict=True)
        ]
