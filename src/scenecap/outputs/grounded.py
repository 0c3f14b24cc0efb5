"""JSON Lines of captions with their boxes inline, in the markup of Kosmos-2 (Peng et al., 2023)."""

import json
import math

from PIL import Image

from scenecap.graph.boxes import Box, scale_box
from scenecap.outputs.layouts import Layout
from scenecap.results import Caption, Result

FORMAT_VERSION = 1
_GRID = 32
_BETWEEN_BOXES = "</delimiter_of_multi_objects/>"


def _cells(box: Box, result: Result) -> str:
    """The grid cells that hold its top left and bottom right corners."""
    x1, y1, x2, y2 = scale_box(box, _GRID / result.width, _GRID / result.height)
    left, top = (min(max(math.floor(edge), 0), _GRID - 1) for edge in (x1, y1))
    right = min(max(math.ceil(x2) - 1, left), _GRID - 1)
    bottom = min(max(math.ceil(y2) - 1, top), _GRID - 1)
    return f"<patch_index_{top * _GRID + left:04d}><patch_index_{bottom * _GRID + right:04d}>"


def _text(text: str) -> str:
    """The markup has no escapes, and its parser drops whatever stands in angle brackets."""
    return text.replace("<", "&lt;").replace(">", "&gt;")


def grounded_text(caption: Caption, result: Result) -> str:
    boxes = {node.id: node.box for node in result.graph.nodes}
    parts, position = ["<grounding>"], 0
    for grounding in sorted(caption.groundings, key=lambda grounding: grounding.span):
        start, end = grounding.span
        # Kosmos-2's tokens carry the space before a word, so that goes inside the phrase.
        start -= start > position and caption.text[start - 1] == " "
        members = [boxes[node] for node in grounding.members]
        shown = members if len(members) > 1 else [grounding.box]
        parts += [
            _text(caption.text[position:start]),
            f"<phrase>{_text(caption.text[start:end])}</phrase>",
            f"<object>{_BETWEEN_BOXES.join(_cells(box, result) for box in shown)}</object>",
        ]
        position = end
    return "".join(parts) + _text(caption.text[position:])


class Grounded(Layout):
    def entry(self, result: Result, photo: Image.Image | None) -> str:
        texts = [grounded_text(caption, result) for caption in result.captions]
        record = {"format_version": FORMAT_VERSION, "path": result.path}
        return json.dumps(record | {"text": texts[0] if texts else "", "captions": texts}) + "\n"
