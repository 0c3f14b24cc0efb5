"""The writer behind the Family interface."""

import logging
import threading
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path

import numpy as np
from cachetools import LRUCache
from scipy.special import expit
from xxhash import xxh3_128_digest

from scenecap.errors import ModelError
from scenecap.graph.scene_graph import SceneGraph
from scenecap.language.people import is_person
from scenecap.language.wordnet import is_kind_of
from scenecap.models.checking import ground
from scenecap.models.description import Description, SceneCaption
from scenecap.models.evidence import VOLUNTEERED, Evidence
from scenecap.models.family import Abilities, Request
from scenecap.models.graph_family import GraphFamily
from scenecap.models.writer.adapter import Adapter
from scenecap.models.writer.asides import as_captions
from scenecap.models.writer.composing import Composer
from scenecap.models.writer.config import WriterConfig, save_writer
from scenecap.models.writer.detail import paragraph
from scenecap.models.writer.parts import parts
from scenecap.models.writer.runtimes import start_writer
from scenecap.models.writer.search import Draft, Sampling
from scenecap.models.writer.targets import asked_about, pointed_at
from scenecap.models.writer.tree import LanguageModel, Tree
from scenecap.models.writer.witness import answers
from scenecap.photos.reading import Photo
from scenecap.results import CONFIDENT, Result
from scenecap.vision.backbone import Backbone
from scenecap.vision.seen import Seen

log = logging.getLogger(__name__)
_READINGS = 3
"""Earlier photos whose keys and values are kept, at 6 MB each."""
_GPU_PHOTOS = 8


@dataclass
class _Reading:
    tree: Tree
    drafts: list[Draft] = field(default_factory=list)
    """Of the first caption."""


class WriterFamily:
    """`fast` supplies the detector and its heads, and describes graphs that have no photo."""

    def __init__(
        self,
        config: WriterConfig,
        adapter: Adapter,
        fast: GraphFamily,
        device: str = "cpu",
        threads: int = 0,
        cpu_photos: int = 1,
    ) -> None:
        self.config, self.adapter, self.fast, self.heads = config, adapter, fast, fast.heads
        self._device, self._threads = device, threads
        self.abilities = Abilities(
            self.heads.side,
            config.caution,
            given_graphs=True,
            cached_graphs=False,
            detail=True,
            at_once=cpu_photos if device == "cpu" else _GPU_PHOTOS,
        )
        self._readings = LRUCache[bytes, _Reading](_READINGS + self.abilities.at_once)
        self._lock = threading.Lock()
        # A second photo in the towers would double their buffers, which are never given back.
        self._towers = threading.Lock() if cpu_photos > 1 else nullcontext()

    @cached_property
    def runtime(self) -> tuple[Backbone, LanguageModel]:
        return start_writer(self.adapter, self._device, self._threads)

    def start(self) -> None:
        self.fast.start()
        _ = self.fast.checker.encoder, self.runtime

    def see(self, photo: Photo) -> Seen:
        with self._towers:
            return replace(self.fast.see(photo), image_tokens=self.runtime[0](photo.image))

    def forget(self) -> None:
        """Drop what was written before the adapter or the settings changed."""
        self._readings.clear()

    def _reading(self, seen: Seen) -> _Reading:
        if seen.image_tokens is None:
            raise ModelError("this photo was seen by another model; pass the photo itself")
        tokens = seen.image_tokens.float().numpy()
        key = xxh3_128_digest(tokens.tobytes())
        with self._lock:
            reading = self._readings.get(key)
        reading = reading or _Reading(Tree.of(self.runtime[1], tokens))
        with self._lock:
            self._readings[key] = reading
        return reading

    def tree(self, seen: Seen) -> Tree:
        return self._reading(seen).tree

    def evidence(self, seen: Seen, labels: Sequence[str] = ()) -> Evidence:
        heads = self.fast.knowing(labels).heads
        return self.fast.checker.evidence(seen, heads, partial(answers, self.tree(seen)))

    def _composer(self, seen: Seen, request: Request) -> Composer:
        config, sampling = self.config, None
        if request.caution is not None:
            config = replace(config, caution=request.caution)
        if request.top_k:
            rng = np.random.default_rng(request.seed)
            sampling = Sampling(request.top_k, request.temperature, rng)
        return Composer(self.tree(seen), self.evidence(seen, request.labels), config, sampling)

    def _first(self, seen: Seen, composer: Composer, request: Request) -> list[SceneCaption]:
        main = composer.graph.nodes[int(composer.evidence.sight.graph.objects.salience.argmax())]
        # A user who names the photo's subject knows it better than the writer does.
        if main.label in map(self.heads.labels.spelling, request.labels):
            target = asked_about(composer.tree, composer.evidence, composer.graph, main.label)
            if target and (captions := composer.of_targets([target], 1)):
                return captions
        if request.top_k:
            drafts = composer.whole_drafts()
        else:
            reading = self._reading(seen)
            drafts = reading.drafts = reading.drafts or composer.whole_drafts()
        sentence = composer.whole(drafts)
        return [composer.say(sentence)] if sentence else []

    def graph(self, seen: Seen, labels: tuple[str, ...] = ()) -> Description:
        """With the first caption's names, which are better than the detector's."""
        return replace(self.describe(seen, Request(1, labels=labels)), captions=())

    def describe(self, subject: Seen | Result, request: Request) -> Description:
        if not isinstance(subject, Seen):
            return self.fast.describe(subject, request)
        composer = self._composer(subject, request)
        photo = composer.tree, composer.evidence, composer.graph
        pointed = [pointed_at(*photo, box) for box in request.regions]
        for number, target in enumerate(pointed, 1):
            if target is None:
                log.warning(
                    "%s: nothing recognisable in region %d", subject.path or "photo", number
                )
        asked = {given: asked_about(*photo, noun) for given, noun in request.about.items()}
        targets = list(filter(None, [*pointed, *asked.values()]))
        if pointed or asked:
            captions = composer.of_targets(targets, request.n) if targets else []
        else:
            captions = self._first(subject, composer, request)
            if captions and request.n > 1 and not request.detail:
                captions += parts(composer, request.n - 1, request.labels)
                captions += as_captions(composer, request.n - len(captions))
        if captions and request.detail:
            captions = [paragraph(composer, captions[: max(len(targets), 1)][:4], request.labels)]
        _doubt_creatures(composer)
        not_found = [given for given, target in asked.items() if target is None]
        return composer.graph.description(_best_first(captions), not_found)

    def describe_cached(
        self, graphs: list[SceneGraph], request: Request
    ) -> list[list[SceneCaption]]:
        raise ModelError("the writer needs the photos, not only their graphs")

    def ground(self, seen: Seen, texts: Sequence[str]) -> Description:
        return ground(self.evidence(seen), texts)

    def save(self, folder: Path) -> None:
        self.heads.save(folder)
        save_writer(folder, self.config, self.adapter)


def _doubt_creatures(composer: Composer) -> None:
    """The heads learnt mostly from dogs and people, and see them in any animal or doll."""
    nodes = [
        node
        for node in composer.graph.nodes
        if node.noun != node.label
        and node.score >= CONFIDENT
        and (is_person(node.label) or is_kind_of(node.label, "animal"))
    ]
    odds = composer.evidence.odds(node.label for node in nodes)
    for node, chance in zip(nodes, expit(odds + VOLUNTEERED / 2), strict=True):
        node.score *= float(chance)


def _best_first(captions: Sequence[SceneCaption]) -> list[SceneCaption]:
    """The first stays first, and no other outscores it."""
    later = sorted(captions[1:], key=lambda caption: -caption.score)
    return [*captions[:1], *(replace(c, score=min(c.score, captions[0].score)) for c in later)]
