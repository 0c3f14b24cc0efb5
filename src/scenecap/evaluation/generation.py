"""Run a model over a dataset's photos, through the feature cache, to get predictions."""

import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from scenecap.datasets.features import FeatureCache, in_parallel, photo_of
from scenecap.datasets.load import locate_photos
from scenecap.datasets.scenes import UNSPLIT, Scene
from scenecap.errors import DataError
from scenecap.evaluation.predictions import Prediction
from scenecap.evaluation.region_sets import region_sets
from scenecap.graph.boxes import Box, box_area
from scenecap.graph.scene_graph import SceneGraph
from scenecap.metrics.control import names_target
from scenecap.models.loading import find_model, load_describer
from scenecap.results import Caption
from scenecap.runtime.devices import find_device
from scenecap.runtime.progress import progress

_BATCH = 32
_POINTED_AREA = (0.03, 0.6)


def as_prediction(
    scene: Scene, captions: Sequence[Caption], regions: tuple[Box, ...] = ()
) -> Prediction:
    groundings = tuple((g.span, g.box) for caption in captions[:1] for g in caption.groundings)
    return Prediction(scene.id, tuple(caption.text for caption in captions), groundings, regions)


@dataclass(frozen=True)
class Pointed:
    """A photo's graph, with a node for each of the regions that were asked about."""

    scene: Scene
    regions: tuple[Box, ...]
    graph: SceneGraph
    nodes: list[int]


def _point(cache: FeatureCache, asked: Sequence[tuple[Scene, tuple[Box, ...]]]) -> list[Pointed]:
    def one(item: tuple[Scene, tuple[Box, ...]]) -> Pointed:
        scene, regions = item
        tokens = cache.tokens.tokens(photo_of(scene))
        return Pointed(scene, regions, *cache.heads.scene_graph(tokens, regions))

    return list(in_parallel(one, asked, "Regions"))


def same_size_batches(pointed: Sequence[Pointed]) -> list[list[Pointed]]:
    """A region may add a node, and a batch needs graphs of one size."""
    groups = defaultdict(list)
    for item in pointed:
        groups[len(item.graph.objects)].append(item)
    return [
        group[i : i + _BATCH] for group in groups.values() for i in range(0, len(group), _BATCH)
    ]


def point_at_region_sets(cache: FeatureCache, scenes: Sequence[Scene]) -> list[Pointed]:
    return _point(cache, [(one.scene, one.regions) for one in region_sets(scenes)])


def _phrases_by_box(scene: Scene) -> dict[Box, list[str]]:
    """The wordings of each single-box entity that covers 3–60% of the photo."""
    found = defaultdict(list)
    for reference in scene.references:
        for phrase in reference.phrases:
            if (
                len(phrase.boxes) == 1
                and _POINTED_AREA[0] <= box_area(phrase.boxes[0]) <= _POINTED_AREA[1]
            ):
                found[phrase.boxes[0]].append(
                    " ".join(reference.text.split()[phrase.start : phrase.end])
                )
    return found


class ModelRun:
    """A model and the photos of the dataset at `source` that it is scored on."""

    def __init__(
        self, model: str, device: str, source: Path, scenes: list[Scene], images: Path | None
    ) -> None:
        device = find_device(device)
        self._describer, self._source = load_describer(find_model(model), device), source
        self._cache = FeatureCache(self._describer.heads, device)
        located = locate_photos({UNSPLIT: scenes}, source, images)[UNSPLIT]
        # Those that are absent are counted and named with the other missing predictions.
        self._photos = self._cache.fill([scene for scene in located if scene.path])
        if not self._photos:
            raise DataError(
                f"{source}: none of its photos was found; pass their folder as --images"
            )

    def captions(self, n: int, seed: int) -> list[Prediction]:
        """What `scenecap caption` says about each photo."""
        starts, predictions = range(0, len(self._photos), _BATCH), list[Prediction]()
        for start in progress(starts, len(starts), "Captions"):
            scenes, keys = zip(*self._photos[start : start + _BATCH], strict=True)
            graphs = [self._cache.graph(key) for key in keys]
            described = self._describer.describe(graphs, n, self._describer.decoding, seed)
            predictions += map(as_prediction, scenes, described)
        return predictions

    def _about(self, pointed: Sequence[Pointed]) -> Iterator[tuple[Pointed, list[Caption]]]:
        """The first caption that `scenecap caption --region` gives for each."""
        if not pointed:
            raise DataError(f"{self._source}: has no phrase boxes to point at; that needs Entities")
        batches, decoding = same_size_batches(pointed), self._describer.decoding
        for batch in progress(batches, len(batches), "Captions of regions"):
            graphs, nodes = [item.graph for item in batch], [item.nodes for item in batch]
            yield from zip(
                batch, self._describer.describe(graphs, 1, decoding, pointed=nodes), strict=True
            )

    def region_sets(self) -> list[Prediction]:
        pointed = point_at_region_sets(self._cache, [scene for scene, _ in self._photos])
        return [
            as_prediction(item.scene, said, item.regions) for item, said in self._about(pointed)
        ]

    def pointing(self, seed: int) -> dict[str, float]:
        """Point at a random annotated box in each photo: 100 if it is named and boxed."""
        phrases = {scene.id: _phrases_by_box(scene) for scene, _ in self._photos}
        asked = [
            (scene, (random.Random(f"{seed}/{scene.id}").choice(list(phrases[scene.id])),))
            for scene, _ in self._photos
            if phrases[scene.id]
        ]
        named = {}
        for item, captions in self._about(_point(self._cache, asked)):
            said = [(g.word, g.box) for caption in captions for g in caption.groundings]
            (box,) = item.regions
            named[item.scene.id] = 100.0 * names_target(said, box, phrases[item.scene.id][box])
        return named
