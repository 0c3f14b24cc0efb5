"""A result as a 16:9 picture: the photo with its boxes, and each caption with its sub-graph."""

import re
from collections import Counter
from itertools import cycle

from PIL import Image

from scenecap.graph.boxes import Box, box_area, box_iou
from scenecap.outputs.canvas import Canvas, Piece, Point, wrap
from scenecap.results import Caption, Edge, Result

# Dark enough to carry white text.
_PALETTE = (
    "#d62839", "#1d6fd8", "#1b8a4b", "#d96a00", "#8a3ffc", "#008a93", "#d02691", "#7d6b00",
    "#3d3fb0", "#8d4e2a", "#56790f", "#52616e",
)  # fmt: skip
_INK, _GREY, _PALE = "#1c2128", "#69727d", "#e6e9ed"
_WIDTH, _MARGIN, _ROW, _PHOTO, _THUMBNAIL = 1920, 40, 200, 840, 220
_CAPTION_SIZE, _TRIPLE_SIZE, _TAG_SIZE = 30, 18, 24


def _named(caption: Caption) -> set[int]:
    return {node for g in caption.groundings for node in (g.node, *g.members)}


class _Slide:
    def __init__(self, photo: Image.Image, result: Result) -> None:
        self.photo, self.result = photo, result
        self.height = 2 * _MARGIN + _ROW * max(len(result.captions), 5)
        self.canvas = Canvas(_WIDTH, self.height, "white")
        named = dict.fromkeys(g.node for caption in result.captions for g in caption.groundings)
        self.colours = dict(zip(named, cycle(_PALETTE)))
        # A plural's members share its colour, unless they are named on their own somewhere.
        for grounding in (g for caption in result.captions for g in caption.groundings):
            for member in grounding.members:
                self.colours.setdefault(member, self.colours[grounding.node])

    def placed(self, node: int, photo: Box) -> Box:
        """A node's box on the canvas, given where the photo lies."""
        left, top, right, bottom = photo
        across, down = (right - left) / self.result.width, (bottom - top) / self.result.height
        x1, y1, x2, y2 = self.result.graph.nodes[node].box
        return left + x1 * across, top + y1 * down, left + x2 * across, top + y2 * down

    def draw_photo(self) -> None:
        area = (_MARGIN, _MARGIN, _MARGIN + _PHOTO, self.height - _MARGIN)
        photo = self.canvas.photo(self.photo, area)
        boxes = {node: self.placed(node, photo) for node in self.colours}
        for node in sorted(boxes, key=lambda node: -float(box_area(boxes[node]))):
            self.canvas.frame(boxes[node], self.colours[node], 5)
        groundings = [g for caption in self.result.captions for g in caption.groundings]
        taken: list[Box] = []
        for node, box in boxes.items():
            words = Counter(g.word.lower() for g in groundings if g.node == node).most_common(2)
            if not words:
                continue
            tag = Piece(" / ".join(word for word, _ in words), "white", self.colours[node])
            taken.append(_free_spot(box, tag.width(_TAG_SIZE), 1.3 * _TAG_SIZE, taken, area))
            self.canvas.write([tag], taken[-1][0], (taken[-1][1] + taken[-1][3]) / 2, _TAG_SIZE)

    def draw_subgraph(self, caption: Caption, edges: list[Edge], area: Box) -> None:
        """Its nodes at the centres of their boxes, over a faded copy of the photo."""
        photo = self.canvas.photo(self.photo, area, fade=0.55)
        named = _named(caption)

        def centre(node: int) -> Point:
            x1, y1, x2, y2 = self.placed(node, photo)
            return (x1 + x2) / 2, (y1 + y2) / 2

        for node in named:
            self.canvas.frame(self.placed(node, photo), self.colours[node], 2)
        for edge in edges:
            self.canvas.line([centre(edge.subject), centre(edge.object)], _GREY, 1.5)
        for node in sorted(caption.nodes, key=named.__contains__):
            colour = self.colours[node] if node in named else _GREY
            self.canvas.dot(centre(node), 8 if node in named else 5, colour)

    def caption_words(self, caption: Caption) -> list[list[Piece]]:
        groups: list[list[Piece]] = [[]]
        position = 0
        for grounding in (*caption.groundings, None):
            start, end = grounding.span if grounding else (len(caption.text), 0)
            for word in re.findall(r"\S*\s|\S+", caption.text[position:start]):
                groups[-1].append(Piece(word, _INK))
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
            label = self.result.graph.nodes[node].label
            return (
                Piece(label, "white", self.colours[node])
                if node in named
                else Piece(label, _INK, _PALE)
            )

        gap = Piece("     ", _GREY)
        ranked = sorted(edges, key=lambda e: (-len(named & {e.subject, e.object}), -e.score))
        joined = {end for edge in edges for end in (edge.subject, edge.object)}
        return [
            *(
                [chip(e.subject), Piece(f" {e.predicate}", _GREY, arrow=True), chip(e.object), gap]
                for e in ranked
            ),
            *([chip(node), gap] for node in caption.nodes if node not in joined),
        ]

    def draw_row(self, caption: Caption, top: float) -> None:
        left = 2 * _MARGIN + _PHOTO
        inside = set(caption.nodes)
        edges = [edge for edge in self.result.graph.edges if {edge.subject, edge.object} <= inside]
        self.draw_subgraph(caption, edges, (left, top + 12, left + _THUMBNAIL, top + _ROW - 12))

        left += _THUMBNAIL + 24
        width = _WIDTH - _MARGIN - left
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
    slide = _Slide(photo, result)
    slide.draw_photo()
    first = (slide.height - _ROW * len(result.captions)) / 2
    for index, caption in enumerate(result.captions):
        slide.draw_row(caption, first + index * _ROW)
    return slide.canvas.finish()
