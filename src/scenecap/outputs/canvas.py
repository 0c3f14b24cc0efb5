"""A drawing surface with smooth edges, and text that flows and wraps."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache

from PIL import Image, ImageDraw, ImageFont

from scenecap.graph.boxes import Box

Point = tuple[float, float]
_SCALE = 2
"""Pillow does not smooth shapes, so everything is drawn large and then reduced."""


@cache
def _font(size: float) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size * _SCALE)


def _large(values: Iterable[float]) -> list[int]:
    return [round(value * _SCALE) for value in values]


@dataclass(frozen=True)
class Piece:
    """Text that is never broken. With a `fill`, it stands on a rounded patch of that colour."""

    text: str
    colour: str
    fill: str | None = None
    arrow: bool = False
    struck: bool = False

    def width(self, size: float) -> float:
        padding = 0.5 * bool(self.fill) + 1.1 * self.arrow
        return _font(size).getlength(self.text) / _SCALE + padding * size


def wrap(groups: Sequence[Sequence[Piece]], size: float, width: float) -> list[list[Piece]]:
    """Lines of at most `width`, broken only between groups."""
    lines: list[list[Piece]] = []
    used = math.inf
    for group in groups:
        needed = sum(piece.width(size) for piece in group)
        if used + needed > width:
            lines.append([])
            used = 0
        lines[-1] += group
        used += needed
    return lines


class Canvas:
    def __init__(self, width: int, height: int, background: str) -> None:
        self._image = Image.new("RGB", (width * _SCALE, height * _SCALE), background)
        self._draw = ImageDraw.Draw(self._image)

    def photo(self, photo: Image.Image, area: Box, fade: float = 0.0) -> Box:
        """Centre the photo in `area`, faded towards white. Returns where it lies."""
        x1, y1, x2, y2 = area
        zoom = min((x2 - x1) / photo.width, (y2 - y1) / photo.height)
        width, height = max(photo.width * zoom, 1), max(photo.height * zoom, 1)
        left, top = (x1 + x2 - width) / 2, (y1 + y2 - height) / 2
        x, y, w, h = _large((left, top, width, height))
        resized = photo.resize((w, h), Image.Resampling.BICUBIC, reducing_gap=2)
        self._image.paste(Image.blend(resized, Image.new("RGB", (w, h), "white"), fade), (x, y))
        return left, top, left + width, top + height

    def frame(self, box: Box, colour: str, width: float) -> None:
        self._draw.rectangle(_large(box), outline=colour, width=round(width * _SCALE))

    def dot(self, centre: Point, radius: float, colour: str) -> None:
        self._draw.circle(_large(centre), radius * _SCALE, colour, "white", _SCALE)

    def line(self, points: Sequence[Point], colour: str, width: float) -> None:
        flat = _large(value for point in points for value in point)
        self._draw.line(flat, colour, round(width * _SCALE), "curve")

    def write(self, pieces: Iterable[Piece], x: float, middle: float, size: float) -> None:
        """One line, starting at `x` and centred on the height `middle`."""
        for piece in pieces:
            end = x + piece.width(size)
            if piece.fill:
                patch = _large((x, middle - 0.65 * size, end, middle + 0.65 * size))
                self._draw.rounded_rectangle(patch, 0.25 * size * _SCALE, piece.fill)
            if piece.arrow:
                tip, barb = end - 0.25 * size, 0.22 * size
                self.line([(tip - 0.65 * size, middle), (tip, middle)], piece.colour, 1.5)
                head = [(tip - barb, middle - barb), (tip, middle), (tip - barb, middle + barb)]
                self.line(head, piece.colour, 1.5)
            left, baseline = _large((x + 0.25 * size * bool(piece.fill), middle + 0.33 * size))
            self._draw.text((left, baseline), piece.text, piece.colour, _font(size), "ls")
            if piece.struck:
                self.line([(x, middle + 0.08 * size), (end, middle + 0.08 * size)], piece.colour, 2)
            x = end

    def finish(self) -> Image.Image:
        return self._image.reduce(_SCALE)
