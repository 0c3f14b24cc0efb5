"""Photo → scene graph → sub-graphs → grounded captions."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

from scenecap.describing.about import find_noun
from scenecap.describing.describer import Describer
from scenecap.describing.pointer import PointerDescriber, labels_of
from scenecap.errors import ModelError
from scenecap.given_graphs import literal, node_at, to_scene_graph, with_given_ids
from scenecap.graph.scene_graph import SceneGraph
from scenecap.graph_records import parse_graph
from scenecap.language.user_nouns import clean_nouns
from scenecap.loading import find_device, find_model, load_describer
from scenecap.model.config import Decoding
from scenecap.outputs.pictures import keep_preview, preview_of
from scenecap.records import build_result
from scenecap.results import Caption, Result
from scenecap.saving import save_describer
from scenecap.seen import RecentlySeen, Seen
from scenecap.vision.backbone import Backbone, BackboneSettings
from scenecap.vision.photos import MAX_MEGAPIXELS, Photo, PhotoSource, load_photo, open_photo
from scenecap.vision.regions import region_in_photo


class Captioner:
    """Describes photos. Create one with `from_pretrained`."""

    def __init__(
        self, backbone: Backbone, describer: Describer, max_megapixels: float = MAX_MEGAPIXELS
    ) -> None:
        self._backbone, self._describer = backbone, describer
        self._extended: tuple[tuple[str, ...], Describer] | None = None
        self._max_megapixels, self._recent = max_megapixels, RecentlySeen()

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
        save_describer(self._describer, Path(folder).expanduser(), overwrite)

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
        seen = self._see(photo)
        boxes = [
            region_in_photo(region, *seen.size, seen.path or "the photo")
            for region in (() if regions is None else regions)
        ]
        graph, pointed = seen.scene_graph(describer.heads, boxes)
        graph, captions, not_found = _describe(describer, graph, pointed, asked, n, decoding, seed)
        names = describer.heads.names
        result = build_result(seen.path, seen.size, graph, names, captions, not_found)
        return keep_preview(result, seen.preview)

    def graph(self, photo: PhotoSource | Seen, *, labels: Iterable[str] | None = None) -> Result:
        """The photo's scene graph, in a result without captions."""
        heads, seen = self._knowing(clean_nouns(labels).values(), ()).heads, self._see(photo)
        graph, _ = seen.scene_graph(heads)
        result = build_result(seen.path, seen.size, graph, heads.names, (), ())
        return keep_preview(result, seen.preview)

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
        known = set(self._describer.heads.names.objects)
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
        decoding = self._describer.decoding
        if top_k:
            decoding = replace(decoding, top_k=top_k, temperature=temperature, beam=1)
        if caution is not None:
            if not isinstance(self._describer, PointerDescriber):
                raise ModelError("caution needs a model trained with the default preset")
            decoding = replace(decoding, caution=caution)
        return decoding

    def _knowing(self, labels: Iterable[str], asked: Iterable[str]) -> Describer:
        """The model with the user's labels, and with any noun asked about that it lacks."""
        own = labels_of(self._describer.heads)
        nouns = [*labels, *(noun for noun in asked if own.exactly(noun) is None)]
        wanted = tuple(sorted({own.spelling(noun) for noun in nouns}))
        if not wanted:
            return self._describer
        extended = self._extended
        if extended is None or extended[0] != wanted:
            heads = self._describer.heads.with_labels({noun: own.closest(noun) for noun in wanted})
            extended = self._extended = wanted, self._describer.with_heads(heads)
        return extended[1]

    def _load(self, photo: PhotoSource) -> Photo:
        """The half of seeing that another thread can do ahead."""
        return load_photo(photo, self._describer.heads.side, max_megapixels=self._max_megapixels)

    def _detect(self, photo: Photo) -> Seen:
        preview = None if photo.path else preview_of(photo.image)
        return Seen(photo.path, photo.size, self._backbone(photo.image), preview)

    def _see(self, photo: PhotoSource | Seen) -> Seen:
        """Run the detector, unless it has lately run on the same content."""
        if isinstance(photo, Seen):
            return photo
        with open_photo(photo, self._max_megapixels) as opened:
            digest = opened.digest() + bytes([opened.path is None])  # Only one kind has a preview.
            if (seen := self._recent.get(digest)) is None:
                seen = self._detect(opened.load(self._describer.heads.side))
                self._recent.put(digest, seen)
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
