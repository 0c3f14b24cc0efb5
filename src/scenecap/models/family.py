"""What the papers' decoder and the pointer decoder have in common."""

from collections.abc import Sequence
from typing import Any, Protocol

from scenecap.graph.scene_graph import SceneGraph
from scenecap.models.checkpoint import Checkpoint
from scenecap.models.config import Decoding
from scenecap.models.papers.network import WordVectors
from scenecap.results import Caption
from scenecap.vision.heads import GraphHeads


def word_vectors(heads: GraphHeads) -> WordVectors:
    return WordVectors(heads.label_vectors, heads.attribute_vectors, heads.predicate_vectors)


class Describer(Protocol):
    """The contents of a model folder."""

    @property
    def heads(self) -> GraphHeads: ...

    @property
    def checkpoint(self) -> Checkpoint[Any, Any]: ...

    @property
    def decoding(self) -> Decoding: ...

    def with_heads(self, heads: GraphHeads) -> "Describer":
        """The same model, for heads with more labels."""
        ...

    def describe(
        self,
        graphs: Sequence[SceneGraph],
        n: int,
        decoding: Decoding,
        seed: int = 0,
        pointed: Sequence[Sequence[int]] | None = None,
        oracle: Sequence[str] = (),
    ) -> list[list[Caption]]:
        """Up to n captions for each graph; about its `pointed` nodes, where those are given.

        `oracle`, a reference caption for each graph, is only for CGRL's language-graph variant.
        """
        ...
