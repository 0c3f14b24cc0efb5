"""A result as a 16:9 picture: the photo with its boxes, and each caption with its sub-graph."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from itertools import cycle

from PIL import Image

from scenecap.graph.boxes import Box, box_area, box_iou
from scenecap.outputs.canvas import Canvas, Piece, Point, wrap
from scenecap.outputs.text import remarks
from scenecap.photos.previews import PREVIEW_SIDE
from scenecap.results import Caption, Edge, Result

# Dark enough to carry white text.
PALETTE = (
    "#d62839", "#1d6fd8", "#1b8a4b", "#d96a00", "#8a3ffc", "#008a93", "#d02691", "#7d6b00",
    "#3d3fb0", "#8d4e2a", "#56790f", "#52616e",
)  # fmt: skip
INK, GREY, _PALE = "#1c2128", "#69727d", "#e6e9ed"
WIDTH, MARGIN, _ROW, PHOTO_SIDE, _THUMBNAIL = 1920, 40, 200, PREVIEW_SIDE, 220
_CAPTION_SIZE, _TRIPLE_SIZE, _TAG_SIZE = 30, 18, 24


def _named(caption: Caption) -> set[int]:
    return {node for g in caption.groundings for node in (g.node, *g.members)}


def noun_colours(result: Result) -> dict[int, str]:
    """The colour of each node that a caption names."""
    groundings = [g for caption in result.captions for g in caption.groundings]
    colours = dict(zip(dict.fromkeys(g.node for g in groundings), cycle(PALETTE)))
    # A plural's members share its colour, unless they are named on their own somewhere.
    for grounding in groundings:
        for member in grounding.members:
            colours.setdefault(member, colours[grounding.node])
    return colours


class Slide:
    """A canvas with the photo on its left, and a box for each node that has a colour."""

    def __init__(
        self, photo: Image.Image, result: Result, height: int, colours: Mapping[int, str]
    ) -> None:
        self.photo, self.result, self.height, self.colours = photo, result, height, colours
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

    def draw_photo(self, tags: Mapping[int, str], edges: Sequence[Edge] = ()) -> None:
        area = (MARGIN, MARGIN, MARGIN + PHOTO_SIDE, self.height - MARGIN)
        photo = self.canvas.photo(self.photo, area)
        boxes = {node: self.placed(node, photo) for node in self.colours}
        for node in sorted(boxes, key=lambda node: -float(box_area(boxes[node]))):
            self.canvas.frame(boxes[node], self.colours[node], 5)
        for edge in edges:
            ends = [self.centre(edge.subject, photo), self.centre(edge.object, photo)]
            self.canvas.line(ends, "white", 2)
        for node in sorted({end for edge in edges for end in (edge.subject, edge.object)}):
            self.canvas.dot(self.centre(node, photo), 9, self.colours[node])
        taken: list[Box] = []
        for node, text in tags.items():
            tag = Piece(text, "white", self.colours[node])
            spot = _free_spot(boxes[node], tag.width(_TAG_SIZE), 1.3 * _TAG_SIZE, taken, area)
            self.canvas.write([tag], spot[0], (spot[1] + spot[3]) / 2, _TAG_SIZE)
            taken.append(spot)


class _CaptionSlide(Slide):
    def draw_subgraph(self, caption: Caption, edges: list[Edge], area: Box) -> None:
        """Its nodes at the centres of their boxes, over a faded copy of the photo."""
        photo = self.canvas.photo(self.photo, area, fade=0.55)
        named = _named(caption)
        for node in named:
            self.canvas.frame(self.placed(node, photo), self.colours[node], 2)
        for edge in edges:
            ends = [self.centre(edge.subject, photo), self.centre(edge.object, photo)]
            self.canvas.line(ends, GREY, 1.5)
        for node in sorted(caption.nodes, key=named.__contains__):
            colour = self.colours[node] if node in named else GREY
            self.canvas.dot(self.centre(node, photo), 8 if node in named else 5, colour)

    def caption_words(self, caption: Caption) -> list[list[Piece]]:
        groups: list[list[Piece]] = [[]]
        position = 0
        for grounding in (*caption.groundings, None):
            start, end = grounding.span if grounding else (len(caption.text), 0)
            for word in re.findall(r"\S*\s|\S+", caption.text[position:start]):
                groups[-1].append(Piece(word, INK))
                if word.endswith(" "):
                    groups.append([])
            if grounding:
                groups[-1].append(Piece(grounding.word, "white", self.colours[grounding.node]))
            position = end
        return groups

    def triples(self, caption: Caption, edges: list[Edge]) -> list[list[Piece]]:
        """The sub-graph in words, starting with the edges between the caption's own nouns."""
        named = _named(caption)

        def chip(node: int) -> Piece:
            label = self.nodes[node].label
            return (
                Piece(label, "white", self.colours[node])
                if node in named
                else Piece(label, INK, _PALE)
            )

        gap = Piece("     ", GREY)
        ranked = sorted(edges, key=lambda e: (-len(named & {e.subject, e.object}), -e.score))
        joined = {end for edge in edges for end in (edge.subject, edge.object)}
        return [
            *(
                [chip(e.subject), Piece(f" {e.predicate}", GREY, arrow=True), chip(e.object), gap]
                for e in ranked
            ),
            *([chip(node), gap] for node in caption.nodes if node not in joined),
        ]

    def draw_row(self, caption: Caption, top: float) -> None:
        left = 2 * MARGIN + PHOTO_SIDE
        inside = set(caption.nodes)
        edges = [edge for edge in self.result.graph.edges if {edge.subject, edge.object} <= inside]
        self.draw_subgraph(caption, edges, (left, top + 12, left + _THUMBNAIL, top + _ROW - 12))

        left += _THUMBNAIL + 24
        width = WIDTH - MARGIN - left
        text = wrap(self.caption_words(caption), _CAPTION_SIZE, width)
        triples = wrap(self.triples(caption, edges), _TRIPLE_SIZE, width)[
            : 2 if len(text) < 3 else 1
        ]
        lines = [(line, _CAPTION_SIZE, 44) for line in text] + [
            (t, _TRIPLE_SIZE, 33) for t in triples
        ]
        y = top + (_ROW - sum(height for _, _, height in lines)) / 2
        for line, size, height in lines:
            self.canvas.write(line, left, y + height / 2 + 6 * (size == _TRIPLE_SIZE), size)
            y += height


def _free_spot(box: Box, width: float, height: float, taken: list[Box], area: Box) -> Box:
    """The first corner of `box` at which a tag covers no earlier tag."""
    x1, y1, x2, y2 = box
    spots = []
    for y in (y1 - height, y1, y2 - height, y2):
        for x in (x1, x2 - width):
            x = min(max(x, area[0]), area[2] - width)
            spots.append((x, y, x + width, y + height))
    return spots[int(box_iou(spots, taken).sum(1).argmin())]


def draw_result(photo: Image.Image, result: Result) -> Image.Image:
    """`photo` is upright. A node keeps one colour in the photo, the captions and the sub-graphs."""
    height = 2 * MARGIN + _ROW * max(len(result.captions), 5)
    slide = _CaptionSlide(photo, result, height, noun_colours(result))
    words: dict[int, Counter[str]] = defaultdict(Counter)
    for grounding in (g for caption in result.captions for g in caption.groundings):
        words[grounding.node][grounding.word.lower()] += 1
    slide.draw_photo(
        {node: " / ".join(word for word, _ in said.most_common(2)) for node, said in words.items()}
    )
    if remark := "  ".join(remarks(result)):
        middle = MARGIN / 2 if result.captions else height / 2
        slide.canvas.write([Piece(remark, GREY)], 2 * MARGIN + PHOTO_SIDE, middle, _TAG_SIZE)
    first = (slide.height - _ROW * len(result.captions)) / 2
    for index, caption in enumerate(result.captions):
        slide.draw_row(caption, first + index * _ROW)
    return slide.canvas.finish()
