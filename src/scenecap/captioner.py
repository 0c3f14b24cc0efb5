"""Photo → scene graph → sub-graphs → grounded captions."""

import os
from collections.abc import Iterable
from dataclasses import replace
from typing import Self

from scenecap.describer import Describer
from scenecap.loading import find_device, find_model
from scenecap.records import build_result
from scenecap.results import Result
from scenecap.vision.backbone import Backbone, BackboneSettings
from scenecap.vision.photos import PhotoSource, photo_path, read_photo
from scenecap.vision.regions import region_in_photo


class Captioner:
    """Describes photos. Create one with `from_pretrained`."""

    def __init__(self, backbone: Backbone, describer: Describer) -> None:
        self._backbone, self._describer = backbone, describer

    @classmethod
    def from_pretrained(
        cls, model: str | os.PathLike[str] = "default", *, device: str = "auto"
    ) -> Self:
        """Load the shipped model, a folder or a hub id. The first use fetches the detector."""
        device = find_device(device)
        describer = Describer.load(find_model(model), device)
        return cls(BackboneSettings(describer.heads.side, device).load(), describer)

    def caption(
        self,
        photo: PhotoSource,
        n: int = 5,
        *,
        regions: Iterable[Iterable[float]] | None = None,
        seed: int = 0,
        top_k: int = 0,
        temperature: float = 1.0,
    ) -> Result:
        """Up to `n` different captions, best first.

        `photo` is a path, a file's bytes, a PIL image or an RGB array. `regions` are
        (x1, y1, x2, y2) pixels of the upright photo, described together. With `top_k` above 0,
        words are sampled from the K likeliest at `temperature` instead of found by beam search.
        """
        if n < 1 or seed < 0 or top_k < 0 or not temperature > 0:
            raise ValueError("n and temperature must be positive; seed and top_k at least 0")
        path, image = photo_path(photo), read_photo(photo)
        boxes = [
            region_in_photo(r, *image.size, path or "the photo")
            for r in (() if regions is None else regions)
        ]

        heads, decoding = self._describer.heads, self._describer.checkpoint.decoding
        graph, pointed = heads.scene_graph(self._backbone(image), boxes)
        if top_k:
            decoding = replace(decoding, top_k=top_k, temperature=temperature, beam=1)
        (captions,) = self._describer.describe(
            [graph], n, decoding, seed, [pointed] if pointed else None
        )
        return build_result(path, image.size, graph, heads.names, captions)
