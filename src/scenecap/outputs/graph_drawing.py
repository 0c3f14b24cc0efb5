"""A scene graph as a 16:9 picture: numbered boxes on the photo, and nodes and edges in words."""

from collections.abc import Sequence
from itertools import cycle

from PIL import Image

from scenecap.outputs.canvas import Piece, wrap
from scenecap.outputs.drawing import GREY, INK, MARGIN, PHOTO_SIDE, WIDTH, Mark, Slide
from scenecap.outputs.things import PALETTE
from scenecap.results import Result

_HEIGHT, _SIZE, _LINE = 1080, 22, 38
_NODES_WIDTH = 400


def _column(heading: str, rows: Sequence[list[Piece]], width: float) -> list[list[Piece]]:
    lines = [line for row in rows for line in wrap([[piece] for piece in row], _SIZE, width)]
    return [[Piece(f"{heading}: {len(rows)}", INK)], *lines]


def draw_graph(photo: Image.Image, result: Result) -> Image.Image:
    """`photo` is upright. The picture grows downwards for a large graph."""
    nodes, edges = result.graph.nodes, result.graph.edges
    colours = dict(zip((node.id for node in nodes), cycle(PALETTE)))
    chips = {n.id: Piece(f"{n.id} {n.label}", "white", colours[n.id]) for n in nodes}
    node_rows = [
        [
            Piece(f"{n.score:.2f}  ", GREY),
            chips[n.id],
            *(Piece(f"  {a}", INK) for a in n.attributes),
        ]
        for n in nodes
    ]
    edge_rows = [
        [
            Piece(f"{edge.score:.2f}  ", GREY),
            chips[edge.subject],
            Piece(f" {edge.predicate}", INK, arrow=True),
            chips[edge.object],
        ]
        for edge in edges
    ]
    left = 2 * MARGIN + PHOTO_SIDE
    columns = {
        left: _column("Nodes", node_rows, _NODES_WIDTH - 20),
        left + _NODES_WIDTH: _column("Edges", edge_rows, WIDTH - MARGIN - left - _NODES_WIDTH),
    }
    needed = _LINE * max(map(len, columns.values()))
    slide = Slide(photo, result, max(_HEIGHT, needed + 2 * MARGIN))
    slide.draw_photo(
        [Mark([node], colours[node], chip.text) for node, chip in chips.items()], edges
    )
    for x, lines in columns.items():
        for row, line in enumerate(lines):
            slide.canvas.write(line, x, (slide.height - needed) / 2 + (row + 0.5) * _LINE, _SIZE)
    return slide.canvas.finish()
