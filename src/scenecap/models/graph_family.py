"""The families that read only the scene graph: the pointer model and the papers' models."""

import copy
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Protocol
from weakref import WeakKeyDictionary

import numpy as np

from scenecap.captioning.description import Description, SceneCaption
from scenecap.captioning.request import Request
from scenecap.errors import ModelError
from scenecap.graph.scene_graph import SceneGraph
from scenecap.models.about import find_noun
from scenecap.models.checkpoint import Checkpoint
from scenecap.models.config import Decoding
from scenecap.models.detector import Detector
from scenecap.models.family import Abilities
from scenecap.models.given_graphs import node_at, to_scene_graph
from scenecap.photos.reading import Photo
from scenecap.results import Result
from scenecap.vision.heads import GraphHeads
from scenecap.vision.seen import Seen


class Describer(Protocol):
    """A network that captions batches of scene graphs, with the heads that make them."""

    @property
    def heads(self) -> GraphHeads: ...

    @property
    def checkpoint(self) -> Checkpoint[Any, Any]: ...

    @property
    def decoding(self) -> Decoding: ...

    @property
    def filtered(self) -> bool:
        """Whether it names only what a node is evidence for. Such a one also needs no features."""

    def save(self, folder: Path) -> None: ...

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
    ) -> list[list[SceneCaption]]:
        """Up to n captions for each graph; about its `pointed` nodes, where those are given.

        `oracle`, a reference caption for each graph, is only for CGRL's language-graph variant.
        """
        ...


class GraphFamily:
    """A Describer behind the Family interface. `threads=0` is the default count."""

    def __init__(self, describer: Describer, device: str = "cpu", threads: int = 0) -> None:
        self.describer, self.heads = describer, describer.heads
        self.detector = Detector(self.heads, device, threads)
        self.abilities = Abilities(
            side=self.heads.side,
            caution=describer.decoding.caution if describer.filtered else None,
            given_graphs=describer.filtered,
            cached_graphs=True,
        )
        self._extended = describer
        self._literal = WeakKeyDictionary[GraphHeads, Describer]()

    def start(self) -> None:
        _ = self.detector.backbone

    def see(self, photo: Photo) -> Seen:
        return self.detector.see(photo)

    def graph(self, seen: Seen, labels: tuple[str, ...] = ()) -> Description:
        heads = self.detector.knowing(labels)
        return Description(seen.scene_graph(heads)[0], heads.names)

    def describe(self, subject: Seen | Result, request: Request) -> Description:
        decoding = self._decoding(request)
        if isinstance(subject, Seen):
            describer = self.knowing(request.labels, request.about.values())
            graph, pointed = subject.scene_graph(describer.heads, request.regions)
        else:
            describer = self._taking_at_its_word(subject)
            graph = to_scene_graph(subject, describer.heads)
            pointed = [node_at(region, subject) for region in request.regions]
            # With no photo to draw on, a reward for length would buy only padding.
            decoding = replace(decoding, word_bonus=0)
        names, not_found = describer.heads.names, []
        if not len(graph.objects):
            return Description(graph, names, (), list(request.about))
        for given, noun in request.about.items():
            graph, nodes = find_noun(noun, graph, describer.heads.labels)
            pointed = pointed + nodes
            not_found += [] if nodes else [given]
        if request.about and not pointed:
            return Description(graph, names, (), not_found)
        (captions,) = describer.describe(
            [graph], request.n, decoding, request.seed, [pointed] if pointed else None
        )
        return Description(graph, names, captions, not_found)

    def describe_cached(
        self, graphs: list[SceneGraph], request: Request
    ) -> list[list[SceneCaption]]:
        return self.describer.describe(graphs, request.n, self._decoding(request), request.seed)

    def ground(self, seen: Seen, texts: Sequence[str]) -> Description:
        return self.detector.ground(seen, texts)

    def save(self, folder: Path) -> None:
        self.describer.save(folder)

    def knowing(self, labels: Iterable[str], asked: Iterable[str] = ()) -> Describer:
        """The model with the user's labels, and with any noun asked about that it lacks."""
        lacking = (noun for noun in asked if self.heads.labels.exactly(noun) is None)
        heads, extended = self.detector.knowing([*labels, *lacking]), self._extended
        if heads is self.heads:
            return self.describer
        if extended.heads is not heads:
            extended = self._extended = self.describer.with_heads(heads)
        return extended

    def _taking_at_its_word(self, given: Result) -> Describer:
        """The model with a graph's labels, each a family of its own.

        It may otherwise call a "woman" a man or a bride, since the detector confuses those.
        """
        if not self.abilities.given_graphs:
            raise ModelError("captioning a graph needs a model such as default or fast")
        labels = {node.label for node in given.graph.nodes}
        describer = self.knowing((), labels - set(self.heads.names.objects))
        if describer.heads not in self._literal:
            heads = copy.deepcopy(describer.heads)
            heads.objects.families[:] = np.arange(len(heads.names.objects))
            self._literal[describer.heads] = describer.with_heads(heads)
        return self._literal[describer.heads]

    def _decoding(self, request: Request) -> Decoding:
        decoding = self.describer.decoding
        if request.top_k:
            decoding = replace(
                decoding, top_k=request.top_k, temperature=request.temperature, beam=1
            )
        return decoding if request.caution is None else replace(decoding, caution=request.caution)
