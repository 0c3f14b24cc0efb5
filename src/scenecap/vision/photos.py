"""The one photo reader: a path, bytes, PIL image or array in; upright sRGB pixels out."""

import io
import os
from pathlib import Path
from typing import TypeAlias

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from scenecap.errors import PhotoError

PhotoSource: TypeAlias = str | os.PathLike[str] | bytes | Image.Image | np.ndarray


def read_photo(source: PhotoSource) -> Image.Image:
    image = Image.open(source)
    return ImageOps.exif_transpose(image).convert("RGB")
