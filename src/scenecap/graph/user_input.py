"""Check the boxes and the nouns that a user gives."""

import math
from collections.abc import Iterable

from scenecap.errors import RegionError
from scenecap.graph.boxes import Box, scale_box

_LONGEST_NOUN = 60
_SLACK = 1.0
"""Pixels by which a region may overshoot the photo, as rounding in other tools makes it do."""


def parse_region(region: Iterable[float | str]) -> Box:
    """Four finite numbers with x1 < x2 and y1 < y2."""
    try:
        x1, y1, x2, y2 = box = tuple(float(value) for value in region)
    except (TypeError, ValueError) as error:
        raise RegionError(f"region {region!r} is not four numbers x1, y1, x2, y2") from error
    if not all(map(math.isfinite, box)):
        raise RegionError(f"region {_show(box)} is not four finite numbers")
    if x1 >= x2 or y1 >= y2:
        raise RegionError(
            f"region {_show(box)} is inverted or empty: give x1,y1,x2,y2 with x1 < x2 and y1 < y2"
        )
    return x1, y1, x2, y2


def region_in_photo(region: Iterable[float], width: int, height: int, name: str) -> Box:
    """A region in pixels, as shares of the photo."""
    x1, y1, x2, y2 = box = parse_region(region)
    overshoot = max(-x1, -y1, x2 - width, y2 - height)
    if overshoot > _SLACK or x1 >= width or y1 >= height or x2 <= 0 or y2 <= 0:
        raise RegionError(f"{name}: region {_show(box)} lies outside the {width} × {height} photo")
    return scale_box(
        (max(x1, 0), max(y1, 0), min(x2, width), min(y2, height)), 1 / width, 1 / height
    )


def _show(box: Iterable[float]) -> str:
    return ",".join(f"{value:g}" for value in box)


def clean_nouns(nouns: str | Iterable[str] | None) -> dict[str, str]:
    """Each noun as it was given → in lower case, without an article or stray spaces."""
    cleaned = {}
    for noun in [nouns] if isinstance(nouns, str) else nouns or ():
        words = noun.lower().split() if isinstance(noun, str) else []
        name = " ".join(words[len(words) > 1 and words[0] in ("a", "an", "the") :])
        if not any(map(str.isalpha, name)) or not name.isprintable() or len(name) > _LONGEST_NOUN:
            raise ValueError(f"{noun!r} is not a noun of up to {_LONGEST_NOUN} characters")
        cleaned[noun] = name
    return cleaned
