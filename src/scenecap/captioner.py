"""Photo → scene graph → sub-graphs → grounded captions."""

import os
from collections.abc import Iterable
from dataclasses import replace
from typing import Self

from scenecap.describing.about import find_noun
from scenecap.describing.describer import Describer
from scenecap.describing.pointer import PointerDescriber, labels_of
from scenecap.errors import ModelError
from scenecap.language.user_nouns import clean_nouns
from scenecap.loading import find_device, find_model, load_describer
from scenecap.records import build_result
from scenecap.results import Result
from scenecap.seen import RecentlySeen, Seen
from scenecap.vision.backbone import Backbone, BackboneSettings
from scenecap.vision.photos import MAX_MEGAPIXELS, Photo, PhotoSource, open_photo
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

    def _detect(self, photo: Photo) -> Seen:
        return Seen(photo.path, photo.size, self._backbone(photo.image))

    def _see(self, photo: PhotoSource) -> Seen:
        """Run the detector, unless it has lately run on the same content."""
        with open_photo(photo, self._max_megapixels) as opened:
            digest = opened.digest()
            if (seen := self._recent.get(digest)) is None:
                seen = self._detect(opened.load(self._describer.heads.side))
                self._recent.put(digest, seen)
        return replace(seen, path=opened.path)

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
        if n < 1 or seed < 0 or top_k < 0 or not temperature > 0:
            raise ValueError("n and temperature must be positive; seed and top_k at least 0")
        decoding = self._describer.decoding
        if top_k:
            decoding = replace(decoding, top_k=top_k, temperature=temperature, beam=1)
        if caution is not None:
            if not isinstance(self._describer, PointerDescriber):
                raise ModelError("caution needs a model trained with the default preset")
            decoding = replace(decoding, caution=caution)
        asked = clean_nouns(about)
        describer = self._knowing(clean_nouns(labels).values(), asked.values())
        seen = photo if isinstance(photo, Seen) else self._see(photo)
        path, size = seen.path, seen.size
        boxes = [
            region_in_photo(r, *size, path or "the photo")
            for r in (() if regions is None else regions)
        ]

        graph, pointed = describer.heads.scene_graph(seen.tokens, boxes)
        not_found = []
        for given, noun in asked.items():
            graph, nodes = find_noun(noun, graph, labels_of(describer.heads))
            pointed += nodes
            not_found += [] if nodes else [given]
        captions = []
        if pointed or not asked:
            (captions,) = describer.describe(
                [graph], n, decoding, seed, [pointed] if pointed else None
            )
        return build_result(path, size, graph, describer.heads.names, captions, not_found)
