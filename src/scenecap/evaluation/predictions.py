"""What a system said about one photo."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeAlias

from scenecap.graph.boxes import Box, scale_box
from scenecap.results import Result

if TYPE_CHECKING:
    from scenecap.metrics.grounding import Mention

Placed: TypeAlias = tuple[Mapping[int, Box], ...]
"""For each reference caption of a photo, a box in GVD's pixels by word index."""


@dataclass(frozen=True)
class Prediction:
    """Give what the system has; each metric is computed where its fields are there."""

    photo: str
    """An id, a file name or a path."""
    captions: tuple[str, ...] | None = None
    """Best first. Empty where the system had nothing to say, which scores zero."""
    groundings: tuple[tuple[tuple[int, int], Box], ...] | None = None
    """Character spans of the first caption, each with its box as shares of the photo."""
    regions: tuple[Box, ...] = ()
    """The region set that was asked for, as shares of the photo."""
    mentions: "tuple[Mention, ...] | None" = None
    """A GVD submission's entry, which takes the place of `groundings`."""
    att: Placed | None = None
    """The most attended box while reading each reference; see `gvd.place_words`."""
    grd: Placed | None = None
    """The same, by the model's grounding score."""
    error: str | None = None
    """Why the system could not caption the photo."""

    def __post_init__(self) -> None:
        if isinstance(self.captions, str):
            raise TypeError("captions is a tuple of captions; write (text,) for a single one")

    @classmethod
    def from_result(
        cls, result: Result, photo: str | None = None, regions: tuple[Box, ...] = ()
    ) -> "Prediction":
        """`photo` defaults to the result's path. `regions` are those of a `RegionSet`."""
        if (photo := photo or result.path) is None:
            raise ValueError("this result has no path; say which photo it is of")
        groundings = tuple(
            (grounding.span, scale_box(grounding.box, 1 / result.width, 1 / result.height))
            for caption in result.captions[:1]
            for grounding in caption.groundings
        )
        return cls(photo, tuple(caption.text for caption in result.captions), groundings, regions)
