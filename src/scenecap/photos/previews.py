"""A small copy of a photo, to draw on when its file cannot be read again."""

import io

from PIL import Image

PREVIEW_SIDE = 840


def preview_of(image: Image.Image, side: int = PREVIEW_SIDE) -> bytes:
    """A JPEG of some tens of kilobytes."""
    if (zoom := side / max(image.size)) < 1:
        size = max(round(image.width * zoom), 1), max(round(image.height * zoom), 1)
        image = image.resize(size, Image.Resampling.BILINEAR)
    file = io.BytesIO()
    image.save(file, "JPEG", quality=80)
    return file.getvalue()
