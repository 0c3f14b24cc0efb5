"""Read the writing in a photo with RapidOCR, whose wheel holds its models."""

import threading
from functools import cache
from typing import Any

from PIL import Image

from scenecap.graph.boxes import scale_box
from scenecap.results import TextLine
from scenecap.runtime.threads import current_threads

SIDE = 1600
"""A photo is read with at most this many pixels on its longer side."""
_LEAST_SIDE = 64
_lock = threading.Lock()


@cache
def _reader(threads: int) -> Any:
    from rapidocr import RapidOCR

    settings = {
        "Global.log_level": "error",
        "EngineConfig.onnxruntime.intra_op_num_threads": threads,
        # It would enlarge the shorter side, and so make a narrow strip enormous.
        "Det.limit_type": "max",
        "Det.limit_side_len": SIDE,
    }
    return RapidOCR(params=settings)


def read_lines(photo: Image.Image, size: tuple[int, int]) -> list[TextLine]:
    """Its lines in reading order, with their boxes in pixels of a photo of `size`."""
    image = photo.copy()
    image.thumbnail((SIDE, SIDE))
    padded = Image.new("RGB", (max(image.width, _LEAST_SIDE), max(image.height, _LEAST_SIDE)))
    padded.paste(image)
    with _lock:  # The reader keeps state between its steps.
        found = _reader(current_threads())(padded)
    if not getattr(found, "txts", None):
        return []
    lines = []
    for text, corners, score in zip(found.txts, found.boxes, found.scores, strict=True):
        corners = corners.clip(0, image.size)
        zoom = size[0] / image.width, size[1] / image.height
        box = scale_box([*corners.min(0), *corners.max(0)], *zoom)
        x1, y1, x2, y2 = (round(float(edge), 2) for edge in box)
        lines.append(TextLine(text, (x1, y1, x2, y2), round(float(score), 4)))
    return lines
