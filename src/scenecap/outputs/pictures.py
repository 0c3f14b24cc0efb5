"""A result as a picture, when only the result is at hand."""

import io
import logging

from PIL import Image

from scenecap.errors import PhotoError
from scenecap.outputs.drawing import PHOTO_SIDE, draw_result
from scenecap.outputs.graph_drawing import draw_graph
from scenecap.results import CONFIDENT, Result
from scenecap.vision.photos import load_photo

log = logging.getLogger(__name__)


def preview_of(image: Image.Image, side: int = PHOTO_SIDE) -> bytes:
    """A JPEG of some tens of kilobytes."""
    if (zoom := side / max(image.size)) < 1:
        size = max(round(image.width * zoom), 1), max(round(image.height * zoom), 1)
        image = image.resize(size, Image.Resampling.BILINEAR)
    file = io.BytesIO()
    image.save(file, "JPEG", quality=80)
    return file.getvalue()


def keep_preview(result: Result, preview: bytes | None) -> Result:
    # Not a field: it is no part of the record, and of no comparison.
    object.__setattr__(result, "_preview", preview)
    return result


def backdrop(result: Result) -> Image.Image:
    """The result's photo, perhaps reduced; or grey, if it is not to be had."""
    try:
        if source := result._preview or result.path:
            photo = load_photo(source, PHOTO_SIDE)
            if result._preview or photo.size == (result.width, result.height):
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
    return draw_graph(backdrop(result), result._above(CONFIDENT))
