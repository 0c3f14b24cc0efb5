"""Run a model over a dataset's photos to get predictions."""

import logging
import random
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TypeVar

from scenecap.captioner import Captioner
from scenecap.captioning.description import SceneCaption
from scenecap.captioning.request import Request
from scenecap.datasets.features import FeatureCache, photo_of
from scenecap.datasets.load import locate_photos
from scenecap.datasets.scenes import UNSPLIT, Scene
from scenecap.errors import DataError, PhotoError
from scenecap.evaluation.predictions import Prediction
from scenecap.evaluation.region_sets import region_sets
from scenecap.graph.boxes import Box, box_area
from scenecap.metrics.control import names_target
from scenecap.models.loading import find_model, load_family
from scenecap.runtime.devices import find_device
from scenecap.runtime.progress import progress
from scenecap.runtime.threads import limit_threads
from scenecap.vision.seen import Seen

log = logging.getLogger(__name__)
T = TypeVar("T")
_BATCH = 32
_LEAST_AREA, _MOST_AREA = 0.03, 0.6


def as_prediction(
    scene: Scene, captions: Sequence[SceneCaption], regions: tuple[Box, ...] = ()
) -> Prediction:
    groundings = tuple((g.span, g.box) for caption in captions[:1] for g in caption.groundings)
    return Prediction(scene.id, tuple(caption.text for caption in captions), groundings, regions)


def phrases_by_box(scene: Scene) -> dict[Box, list[str]]:
    """The wordings of each single-box entity that covers 3–60% of the photo."""
    found = defaultdict(list)
    for reference in scene.references:
        for phrase in reference.phrases:
            if len(phrase.boxes) == 1 and _LEAST_AREA <= box_area(phrase.boxes[0]) <= _MOST_AREA:
                words = reference.text.split()[phrase.start : phrase.end]
                found[phrase.boxes[0]].append(" ".join(words))
    return found


class ModelRun:
    """A model and the photos of the dataset at `source` that it is scored on."""

    def __init__(
        self,
        model: str,
        device: str,
        source: Path,
        scenes: list[Scene],
        images: Path | None,
        threads: int | None = None,
    ) -> None:
        self._device, self._source = find_device(device), source
        self._family = load_family(find_model(model), self._device, limit_threads(threads))
        self._captioner = Captioner(self._family)
        located = locate_photos({UNSPLIT: scenes}, source, images)[UNSPLIT]
        # Those that are absent are counted and named with the other missing predictions.
        self._scenes = self._some([scene for scene in located if scene.path])

    def _some(self, found: list[T]) -> list[T]:
        if not found:
            raise DataError(
                f"{self._source}: none of its photos was found; pass their folder as --images"
            )
        return found

    def _see(self, scenes: Sequence[Scene], what: str) -> Iterator[tuple[Scene, Seen]]:
        for scene in progress(scenes, len(scenes), what):
            try:
                yield scene, self._captioner.see(photo_of(scene))
            except PhotoError as error:
                log.warning("%s; left out", error)

    def _from_cache(self, request: Request) -> Iterator[Prediction]:
        cache = FeatureCache(self._family.heads, self._device)
        photos = cache.fill(self._scenes)
        starts = range(0, len(photos), _BATCH)
        for start in progress(starts, len(starts), "Captions"):
            scenes, keys = zip(*photos[start : start + _BATCH], strict=True)
            described = self._family.describe_cached(list(map(cache.graph, keys)), request)
            yield from map(as_prediction, scenes, described)

    def captions(self, n: int, seed: int) -> list[Prediction]:
        """What `scenecap caption` says about each photo."""
        request = Request(n, seed=seed)
        if self._family.abilities.cached_graphs:
            return self._some(list(self._from_cache(request)))
        return self._some(
            [
                as_prediction(scene, self._family.describe(seen, request).captions)
                for scene, seen in self._see(self._scenes, "Captions")
            ]
        )

    def _about(
        self, asked: Mapping[str, Sequence[tuple[Box, ...]]]
    ) -> list[tuple[Scene, tuple[Box, ...], Sequence[SceneCaption]]]:
        """The first caption that `scenecap caption --region` gives for each photo's region sets."""
        if not asked:
            raise DataError(f"{self._source}: has no phrase boxes to point at; that needs Entities")
        scenes = [scene for scene in self._scenes if scene.id in asked]
        return self._some(
            [
                (scene, regions, self._family.describe(seen, Request(1, regions)).captions)
                for scene, seen in self._see(scenes, "Captions of regions")
                for regions in asked[scene.id]
            ]
        )

    def region_sets(self) -> list[Prediction]:
        asked = defaultdict(list)
        for one in region_sets(self._scenes):
            asked[one.scene.id].append(one.regions)
        return [as_prediction(scene, said, regions) for scene, regions, said in self._about(asked)]

    def pointing(self, seed: int) -> dict[str, float]:
        """Point at a random annotated box in each photo: 100 if it is named and boxed."""
        phrases = {scene.id: phrases_by_box(scene) for scene in self._scenes}
        asked = {
            photo: [(random.Random(f"{seed}/{photo}").choice(list(boxes)),)]
            for photo, boxes in phrases.items()
            if boxes
        }
        named = {}
        for scene, (box,), captions in self._about(asked):
            said = [(g.word, g.box) for caption in captions for g in caption.groundings]
            named[scene.id] = 100.0 * names_target(said, box, phrases[scene.id][box])
        return named
