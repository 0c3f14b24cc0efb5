"""Photo → scene graph → sub-graphs → grounded captions."""

import os
import threading
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

from cachetools import LRUCache

from scenecap.errors import ModelError
from scenecap.graph.records import build_result, parse_graph
from scenecap.graph.scene_graph import SceneGraph
from scenecap.graph.user_input import clean_nouns, region_in_photo
from scenecap.models.about import find_noun
from scenecap.models.config import Decoding
from scenecap.models.family import Describer
from scenecap.models.given_graphs import literal, node_at, to_scene_graph, with_given_ids
from scenecap.models.loading import find_model, load_describer, save_describer
from scenecap.models.pointer.model import PointerDescriber, labels_of
from scenecap.photos.previews import preview_of
from scenecap.photos.reading import MAX_MEGAPIXELS, Photo, PhotoSource, load_photo, open_photo
from scenecap.results import Caption, Result
from scenecap.runtime.devices import find_device
from scenecap.vision.backbone import Backbone, BackboneSettings
from scenecap.vision.seen import Seen


class Captioner:
    """Describes photos. Create one with `from_pretrained`."""

    def __init__(
        self, backbone: Backbone, describer: Describer, max_megapixels: float = MAX_MEGAPIXELS
    ) -> None:
        self._backbone, self.model = backbone, describer
        self._extended: tuple[tuple[str, ...], Describer] | None = None
        self._max_megapixels = max_megapixels
        self._recent, self._lock = LRUCache[bytes, Seen](32), threading.Lock()

    @classmethod
    def from_pretrained(
        cls,
        model: str | os.PathLike[str] = "default",
        *,
        device: str = "auto",
        max_megapixels: float = MAX_MEGAPIXELS,
    ) -> Self:
        """Load the shipped model, a folder or a hub id. The first use fetches the detector.

        Files of more than `max_megapixels` are refused before they are decoded.
        """
        if not max_megapixels > 0:
            raise ValueError("max_megapixels must be above 0")
        device = find_device(device)
        describer = load_describer(find_model(model), device)
        return cls(BackboneSettings(describer.heads.side, device).load(), describer, max_megapixels)

    def save_pretrained(self, folder: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Write the model to a folder. One that is there is replaced only with `overwrite`."""
        save_describer(self.model, Path(folder).expanduser(), overwrite)

    def caption(
        self,
        photo: PhotoSource | Seen,
        n: int = 5,
        *,
        regions: Iterable[Iterable[float]] | None = None,
        about: Iterable[str] | None = None,
        labels: Iterable[str] | None = None,
        caution: float | None = None,
        seed: int = 0,
        top_k: int = 0,
        temperature: float = 1.0,
    ) -> Result:
        """Up to `n` different captions, best first.

        `photo` is a path, a file's bytes, a PIL image or an RGB array. `regions`, in (x1, y1, x2,
        y2) pixels of the upright photo, and the nouns in `about` are described together. `labels`
        are nouns for the detector to look for as well. `caution`, from 0 to 1, is the least score
        at which a thing may be named. With `top_k` above 0, words are sampled from the K likeliest
        at `temperature` instead of found by beam search.
        """
        decoding, asked = self._decoding(n, caution, seed, top_k, temperature), clean_nouns(about)
        describer = self._knowing(clean_nouns(labels).values(), asked.values())
        seen = self.see(photo)
        boxes = [
            region_in_photo(region, *seen.size, seen.path or "the photo")
            for region in (() if regions is None else regions)
        ]
        graph, pointed = seen.scene_graph(describer.heads, boxes)
        graph, captions, not_found = _describe(describer, graph, pointed, asked, n, decoding, seed)
        names = describer.heads.names
        return build_result(seen.path, seen.size, graph, names, captions, not_found, seen.preview)

    def graph(self, photo: PhotoSource | Seen, *, labels: Iterable[str] | None = None) -> Result:
        """The photo's scene graph, in a result without captions."""
        heads, seen = self._knowing(clean_nouns(labels).values(), ()).heads, self.see(photo)
        graph, _ = seen.scene_graph(heads)
        return build_result(seen.path, seen.size, graph, heads.names, (), (), seen.preview)

    def caption_graph(
        self,
        record: Result | Mapping[str, Any],
        n: int = 5,
        *,
        regions: Iterable[Iterable[float]] | None = None,
        about: Iterable[str] | None = None,
        caution: float | None = None,
        seed: int = 0,
        top_k: int = 0,
        temperature: float = 1.0,
    ) -> Result:
        """As `caption`, but from the graph of a result or of its `to_dict()`, without the photo.

        Raises DataError for a malformed graph.
        """
        decoding, asked = self._decoding(n, caution, seed, top_k, temperature), clean_nouns(about)
        given = parse_graph(record.to_dict() if isinstance(record, Result) else record)
        known = set(self.model.heads.names.objects)
        describer = literal(self._knowing((), {node.label for node in given.graph.nodes} - known))
        graph = to_scene_graph(given, describer.heads)
        pointed = [node_at(region, given) for region in (() if regions is None else regions)]
        # With no photo to draw on, a reward for length would buy only padding.
        decoding = replace(decoding, word_bonus=0)
        graph, captions, not_found = _describe(describer, graph, pointed, asked, n, decoding, seed)
        size, names = (given.width, given.height), describer.heads.names
        result = build_result(given.path, size, graph, names, captions, not_found)
        return with_given_ids(result, given)

    def _decoding(
        self, n: int, caution: float | None, seed: int, top_k: int, temperature: float
    ) -> Decoding:
        if n < 1 or seed < 0 or top_k < 0 or not temperature > 0:
            raise ValueError("n and temperature must be positive; seed and top_k at least 0")
        decoding = self.model.decoding
        if top_k:
            decoding = replace(decoding, top_k=top_k, temperature=temperature, beam=1)
        if caution is not None:
            if not isinstance(self.model, PointerDescriber):
                raise ModelError("caution needs a model trained with the default preset")
            decoding = replace(decoding, caution=caution)
        return decoding

    def _knowing(self, labels: Iterable[str], asked: Iterable[str]) -> Describer:
        """The model with the user's labels, and with any noun asked about that it lacks."""
        own = labels_of(self.model.heads)
        nouns = [*labels, *(noun for noun in asked if own.exactly(noun) is None)]
        wanted = tuple(sorted({own.spelling(noun) for noun in nouns}))
        if not wanted:
            return self.model
        extended = self._extended
        if extended is None or extended[0] != wanted:
            heads = self.model.heads.with_labels({noun: own.closest(noun) for noun in wanted})
            extended = self._extended = wanted, self.model.with_heads(heads)
        return extended[1]

    def read(self, photo: PhotoSource) -> Photo:
        """Decode a photo for `see`, which another thread can do ahead."""
        return load_photo(photo, self.model.heads.side, max_megapixels=self._max_megapixels)

    def _detect(self, photo: Photo) -> Seen:
        preview = None if photo.path else preview_of(photo.image)
        return Seen(photo.path, photo.size, self._backbone(photo.image), preview)

    def see(self, photo: PhotoSource | Photo | Seen) -> Seen:
        """The slow half of captioning, done once. Every method takes it in place of a photo."""
        if isinstance(photo, Photo):
            return self._detect(photo)
        if isinstance(photo, Seen):
            return photo
        with open_photo(photo, self._max_megapixels) as opened:
            digest = opened.digest() + bytes([opened.path is None])  # Only one kind has a preview.
            with self._lock:
                seen = self._recent.get(digest)
            if seen is None:
                seen = self._detect(opened.load(self.model.heads.side))
                with self._lock:
                    self._recent[digest] = seen
        return replace(seen, path=opened.path)


def _describe(
    describer: Describer,
    graph: SceneGraph,
    pointed: list[int],
    asked: Mapping[str, str],
    n: int,
    decoding: Decoding,
    seed: int,
) -> tuple[SceneGraph, list[Caption], list[str]]:
    """The graph, which asking may relabel; its captions; and the nouns that it lacks."""
    if not len(graph.objects):
        return graph, [], list(asked)
    not_found = []
    for given, noun in asked.items():
        graph, nodes = find_noun(noun, graph, labels_of(describer.heads))
        pointed = pointed + nodes
        not_found += [] if nodes else [given]
    if asked and not pointed:
        return graph, [], not_found
    (captions,) = describer.describe([graph], n, decoding, seed, [pointed] if pointed else None)
    return graph, captions, not_found
