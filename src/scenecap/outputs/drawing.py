"""A result as a 16:9 picture: the photo with its boxes, and each caption with its sub-graph."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image

from scenecap.graph.boxes import Box, box_area, box_intersection
from scenecap.outputs.canvas import Canvas, Piece, Point, wrap
from scenecap.outputs.text import marked_text, remarks
from scenecap.outputs.things import Thing, edges_of, members_of, thing_colours, thing_of
from scenecap.photos.previews import PREVIEW_SIDE
from scenecap.results import Caption, Edge, Result

INK, GREY, _PALE = "#1c2128", "#69727d", "#e6e9ed"
WIDTH, MARGIN, _ROW, PHOTO_SIDE, _THUMBNAIL = 1920, 40, 200, PREVIEW_SIDE, 220
_CAPTION_SIZE, _TRIPLE_SIZE, _TAG_SIZE = 30, 18, 24
_FRAME, _ROW_LEFT = 5, 2 * MARGIN + PHOTO_SIDE
_TEXT_LEFT = _ROW_LEFT + _THUMBNAIL + 24
_SLIGHT = 0.01
"""The share of a box that a tag may hide for the sake of a more usual place."""


class Mark(NamedTuple):
    """The boxes of some nodes, with a tag at the first."""

    nodes: Sequence[int]
    colour: str
    tag: str


class Slide:
    """A canvas with the photo on its left."""

    def __init__(self, photo: Image.Image, result: Result, height: int) -> None:
        self.photo, self.result, self.height = photo, result, height
        self.nodes = {node.id: node for node in result.graph.nodes}
        self.canvas = Canvas(WIDTH, height, "white")

    def placed(self, node: int, photo: Box) -> Box:
        """A node's box on the canvas, given where the photo lies."""
        left, top, right, bottom = photo
        across, down = (right - left) / self.result.width, (bottom - top) / self.result.height
        x1, y1, x2, y2 = self.nodes[node].box
        return left + x1 * across, top + y1 * down, left + x2 * across, top + y2 * down

    def centre(self, node: int, photo: Box) -> Point:
        x1, y1, x2, y2 = self.placed(node, photo)
        return (x1 + x2) / 2, (y1 + y2) / 2

    def draw_photo(self, marks: Sequence[Mark], edges: Sequence[Edge] = ()) -> None:
        area = (MARGIN, MARGIN, MARGIN + PHOTO_SIDE, self.height - MARGIN)
        photo = self.canvas.photo(self.photo, area)
        colours: dict[int, list[str]] = defaultdict(list)
        for mark in marks:
            for node in mark.nodes:
                colours[node].append(mark.colour)
        boxes = {node: self.placed(node, photo) for node in colours}
        for node in sorted(boxes, key=lambda node: -float(box_area(boxes[node]))):
            x1, y1, x2, y2 = boxes[node]
            # A node that is named alone and in a plural has a frame for each, one around the other.
            for ring, colour in enumerate(colours[node]):
                out = ring * _FRAME
                self.canvas.frame((x1 - out, y1 - out, x2 + out, y2 + out), colour, _FRAME)
        for edge in edges:
            ends = [self.centre(edge.subject, photo), self.centre(edge.object, photo)]
            self.canvas.line(ends, "white", 2)
        for node in sorted({end for edge in edges for end in (edge.subject, edge.object)}):
            self.canvas.dot(self.centre(node, photo), 9, colours[node][0])
        taken: list[Box] = []
        for mark in marks:
            tag = Piece(mark.tag, "white", mark.colour)
            size = tag.width(_TAG_SIZE), 1.3 * _TAG_SIZE
            spot = _tag_spot(boxes[mark.nodes[0]], size, list(boxes.values()), taken, area)
            self.canvas.write([tag], spot[0], (spot[1] + spot[3]) / 2, _TAG_SIZE)
            taken.append(spot)


def _tag_spot(box: Box, size: Point, boxes: list[Box], taken: list[Box], area: Box) -> Box:
    """The corner of `box` at which a tag is clear of those `taken` and hides least of `boxes`."""
    (x1, y1, x2, y2), (width, height) = box, size
    spots = []
    for y in (y1 - height, y1, y2 - height, y2):
        for x in (x1, x2 - width):
            x = min(max(x, area[0]), area[2] - width)
            spots.append((x, y, x + width, y + height))
    hidden = (box_intersection(spots, boxes) / np.maximum(box_area(boxes), 1)).sum(1)
    costs = box_intersection(spots, taken).sum(1) + hidden + _SLIGHT * np.arange(len(spots))
    return spots[int(costs.argmin())]


def caption_pieces(caption: Caption, colours: dict[Thing, str]) -> list[list[Piece]]:
    """The caption's words, each noun on its thing's colour and unsupported ones struck out."""
    groups: list[list[Piece]] = [[]]
    for text, grounding, unsupported in marked_text(caption):
        if grounding and not unsupported:
            groups[-1].append(Piece(text, "white", colours[thing_of(grounding)]))
            continue
        for word in re.findall(r"\S*\s|\S+", re.sub(r"\s", " ", text)):
            groups[-1].append(Piece(word, GREY if unsupported else INK, struck=unsupported))
            if word.endswith(" "):
                groups.append([])
    return groups


class _Row:
    """A caption with its sub-graph, as a thumbnail and in words."""

    def __init__(self, caption: Caption, result: Result, colours: dict[Thing, str]) -> None:
        self._caption = caption
        self._labels = {node.id: node.label for node in result.graph.nodes}
        things = sorted(map(thing_of, caption.groundings), key=len, reverse=True)
        self._named = {node: colours[thing] for thing in things for node in thing}
        self._edges = edges_of(caption, result.graph)

        width = WIDTH - MARGIN - _TEXT_LEFT
        text = wrap(caption_pieces(caption, colours), _CAPTION_SIZE, width)
        triples = wrap(self._triples(), _TRIPLE_SIZE, width)[: 1 if len(text) == 3 else 2]
        self._lines = [(line, _CAPTION_SIZE, 44) for line in text]
        self._lines += [(line, _TRIPLE_SIZE, 33) for line in triples]
        self._text_height = sum(height for _, _, height in self._lines)
        self.height = max(_ROW, self._text_height + 24)

    def _chip(self, node: int) -> Piece:
        colour = self._named.get(node)
        return Piece(self._labels[node], "white" if colour else INK, colour or _PALE)

    def _triples(self) -> list[list[Piece]]:
        """Starting with the edges between the caption's own nouns. Each wording stands once."""
        ranked = sorted(self._edges, key=lambda e: -len(self._named.keys() & {e.subject, e.object}))
        joined = {end for edge in ranked for end in (edge.subject, edge.object)}
        groups = [
            [
                self._chip(e.subject),
                Piece(f" {e.predicate}", GREY, arrow=True),
                self._chip(e.object),
            ]
            for e in ranked
        ]
        groups += [[self._chip(node)] for node in self._caption.nodes if node not in joined]
        wordings: dict[tuple[str, ...], list[Piece]] = {}
        for group in groups:
            wordings.setdefault(tuple(piece.text for piece in group), group)
        return [[*group, Piece("     ", GREY)] for group in wordings.values()]

    def _draw_subgraph(self, slide: Slide, area: Box) -> None:
        """Draw its nodes at the centres of their boxes, over a faded copy of the photo."""
        canvas, named = slide.canvas, self._named
        photo = canvas.photo(slide.photo, area, fade=0.55)
        for node, colour in named.items():
            canvas.frame(slide.placed(node, photo), colour, 2)
        for edge in self._edges:
            ends = [slide.centre(edge.subject, photo), slide.centre(edge.object, photo)]
            canvas.line(ends, GREY, 1.5)
        for node in sorted(self._caption.nodes, key=named.__contains__):
            canvas.dot(slide.centre(node, photo), 8 if node in named else 5, named.get(node, GREY))

    def draw(self, slide: Slide, top: float) -> None:
        self._draw_subgraph(slide, (_ROW_LEFT, top + 12, _ROW_LEFT + _THUMBNAIL, top + _ROW - 12))
        y = top + (self.height - self._text_height) / 2
        for line, size, height in self._lines:
            slide.canvas.write(line, _TEXT_LEFT, y + height / 2 + 6 * (size == _TRIPLE_SIZE), size)
            y += height


def _marks(result: Result, colours: dict[Thing, str]) -> list[Mark]:
    nouns = defaultdict(list)
    for grounding in (g for caption in result.captions for g in caption.groundings):
        nouns[thing_of(grounding)].append(grounding)
    marks = []
    for thing, groundings in nouns.items():
        words = Counter(g.word.lower() for g in groundings).most_common(2)
        tag = " / ".join(word for word, _ in words)
        marks.append(Mark(members_of(groundings[0]), colours[thing], tag))
    return marks


def draw_result(photo: Image.Image, result: Result) -> Image.Image:
    """`photo` is upright. A thing has one colour in the photo, the captions and the sub-graphs."""
    colours = thing_colours(result)
    rows = [_Row(caption, result, colours) for caption in result.captions]
    needed = sum(row.height for row in rows)
    slide = Slide(photo, result, 2 * MARGIN + max(needed, 5 * _ROW))
    slide.draw_photo(_marks(result, colours))
    if remark := "  ".join(remarks(result)):
        middle = MARGIN / 2 if result.captions else slide.height / 2
        slide.canvas.write([Piece(remark, GREY)], _ROW_LEFT, middle, _TAG_SIZE)
    top = (slide.height - needed) / 2
    for row in rows:
        row.draw(slide, top)
        top += row.height
    return slide.canvas.finish()
