"""A result as a picture, when only the result is at hand."""

import logging

from PIL import Image

from scenecap.errors import PhotoError
from scenecap.outputs.drawing import PHOTO_SIDE, draw_result
from scenecap.outputs.graph_drawing import draw_graph
from scenecap.photos.reading import load_photo
from scenecap.results import CONFIDENT, Result, nodes_above

log = logging.getLogger(__name__)


def backdrop(result: Result) -> Image.Image:
    """The result's photo, perhaps reduced; or grey, if it is not to be had."""
    try:
        if source := result.preview or result.path:
            photo = load_photo(source, PHOTO_SIDE)
            if result.preview or photo.size == (result.width, result.height):
                return photo.image
            raise PhotoError(f"{result.path}: is not {result.width} × {result.height} pixels")
    except PhotoError as error:
        log.warning("%s; drawing without the photo", error)
    zoom = PHOTO_SIDE / max(result.width, result.height)
    size = max(round(result.width * zoom), 1), max(round(result.height * zoom), 1)
    return Image.new("RGB", size, "#e6e9ed")


def draw(result: Result) -> Image.Image:
    if result.captions or result.not_found:
        return draw_result(backdrop(result), result)
    return draw_graph(backdrop(result), nodes_above(result, CONFIDENT))
