"""What is kept of a photo once the detector has run on it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self
from weakref import WeakKeyDictionary

import numpy as np

from scenecap.graph.boxes import Box
from scenecap.graph.scene_graph import SceneGraph
from scenecap.photos.previews import preview_of
from scenecap.photos.reading import Photo
from scenecap.vision.heads import GraphHeads
from scenecap.vision.objects import RawDetections


@dataclass(frozen=True)
class Seen:
    path: str | None
    size: tuple[int, int]
    """Width and height of the upright, full-size photo."""
    tokens: np.ndarray
    """(1 + P, 768) in fp16: 400 kB."""
    preview: bytes | None = None
    """A small JPEG to draw on, for a photo that has no path to be read from again."""
    detections: WeakKeyDictionary[GraphHeads, RawDetections] = field(
        default_factory=WeakKeyDictionary
    )
    """The detections of each set of heads that has run. A user's labels make another set."""
    image_tokens: np.ndarray | None = None
    """The tokens of a family's own vision encoder, if it has one."""
    picture: bytes | None = None
    """A JPEG with no metadata, if a chat model is to write about it."""

    @classmethod
    def of(cls, photo: Photo, tokens: np.ndarray) -> Self:
        return cls(photo.path, photo.size, tokens, None if photo.path else preview_of(photo.image))

    def scene_graph(
        self, heads: GraphHeads, regions: Sequence[Box] = ()
    ) -> tuple[SceneGraph, list[int]]:
        if heads not in self.detections:
            self.detections[heads] = heads.objects.detect(self.tokens[1:].astype(np.float32))
        return heads.scene_graph(self.tokens, regions, self.detections[heads])
