"""What every dataset reader returns. Boxes are shares of the photo's width and height."""

from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

from scenecap.graph.boxes import Box


@dataclass(frozen=True, slots=True)
class Phrase:
    """A marked noun phrase: words `start` to `end` (exclusive) of its caption's `text.split()`."""

    start: int
    end: int
    entity: str
    """Shared by the phrases of one photo that mean the same thing."""
    kind: str
    """The dataset's coarse type, such as "people", "clothing" or "notvisual"."""
    boxes: tuple[Box, ...]


@dataclass(frozen=True, slots=True)
class Reference:
    """A caption written by a person."""

    text: str
    phrases: tuple[Phrase, ...] = ()
    of_part: bool = False
    """Whether it is known to be about one part of the photo, as scenecap's later captions are."""


@dataclass(frozen=True, slots=True)
class Instance:
    """A labelled box that belongs to no caption."""

    label: str
    box: Box


@dataclass(frozen=True, slots=True)
class Scene:
    """One photo and what people said about it."""

    id: str
    file_name: str
    references: tuple[Reference, ...]
    size: tuple[int, int] | None = None
    """Width and height at which the boxes were drawn; the stored photo may be a resized copy."""
    instances: tuple[Instance, ...] | None = None
    """None where the dataset has no instance boxes; empty where it found nothing to box."""
    path: Path | None = None
    """None until the photo has been located, and where it is missing."""


Splits: TypeAlias = dict[str, list[Scene]]
"""Scenes by split: "train", "val", "test", "text_only", or UNSPLIT where a dataset has none."""

UNSPLIT = "all"
SPLIT_NAMES = ("train", "val", "test", "text_only")
