"""The one photo reader: a path, bytes, PIL image or array in; upright sRGB pixels out."""

import io
import logging
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import BinaryIO, TypeAlias

import numpy as np
from PIL import ExifTags, Image

from scenecap.errors import PhotoError, one_line
from scenecap.files.checksums import checksum
from scenecap.photos.colours import flatten, from_array, is_nearly_black, to_srgb
from scenecap.photos.formats import (
    decode,
    decode_jpeg,
    has_crop_box,
    identify,
    lenient_pillow,
    reporting_damage,
)

log = logging.getLogger(__name__)

PhotoSource: TypeAlias = str | os.PathLike[str] | bytes | Image.Image | np.ndarray

MAX_MEGAPIXELS = 250.0
"""The default limit on a file, which leaves room for the 200 of a phone."""
_HEADROOM = 1.4
"""A reduced photo stays this much larger than is needed, for a smooth last resizing."""
_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_SIDEWAYS = (5, 6, 7, 8)


@dataclass(frozen=True)
class Photo:
    path: str | None
    size: tuple[int, int]
    """Width and height of the upright, full-size photo."""
    image: Image.Image
    """Upright and in sRGB, but perhaps smaller than `size`."""


def photo_path(source: PhotoSource) -> str | None:
    """The path as the caller wrote it; None for a photo in memory."""
    return os.fspath(source) if isinstance(source, str | os.PathLike) else None


def read_photo(source: PhotoSource, *, max_megapixels: float = MAX_MEGAPIXELS) -> Image.Image:
    """An upright RGB copy at full size. Raises PhotoError with the photo's name and the cause."""
    return load_photo(source, max_megapixels=max_megapixels).image


def load_photo(
    source: PhotoSource,
    side: int | None = None,
    *,
    max_megapixels: float = MAX_MEGAPIXELS,
    name: str | None = None,
) -> Photo:
    """As `read_photo`, but a large photo is reduced to no less than `side` on its shorter side.

    `name` stands in for the path of a photo from memory, such as an upload.
    """
    with open_photo(source, max_megapixels, name) as opened:
        return opened.load(side)


@dataclass(frozen=True)
class OpenPhoto:
    """A photo within the limit whose pixels may not have been decoded yet."""

    path: str | None
    _image: Image.Image
    _file: BinaryIO | None = None
    """None for pixels that were given in memory, which are the caller's and must not change."""

    @property
    def _name(self) -> str:
        return self.path or "the photo"

    def digest(self) -> str:
        """A checksum of the content, as a file's size and times can survive a change."""
        with reporting_damage(self._name):
            if self._file is None:
                photo = self._flat(None, notice=lambda text: None)
                form = repr((photo.size, photo.image.mode, self._profile))
                return checksum([form.encode(), photo.image.tobytes()], 64)
            position = self._file.tell()
            self._file.seek(0)
            digest = checksum(iter(partial(self._file.read, 1 << 20), b""), 64)
            self._file.seek(position)
            return digest

    def load(self, side: int | None = None) -> Photo:
        """Decode it. This can be done once."""
        notice = partial(_notice, self._name)
        with reporting_damage(self._name):
            if self._file and self._is_animated():
                notice("has several frames; describing the first")
            if self._file and has_crop_box(self._image, self._file):
                notice("its crop box is not applied; describing the whole picture")
            photo = self._flat(side and round(side * _HEADROOM), notice)
            try:
                image = to_srgb(photo.image, self._profile)
            except ValueError as error:
                notice(f"ignoring its colour profile, which {error}")
                image = to_srgb(photo.image, None)
        if self._file and is_nearly_black(image):
            notice("is nearly black; if it is a 16-bit file, export it with 8 bits a channel")
        if image is self._image:
            # A file's own image would keep its decoder, and a frame of the caller's could change.
            image = image.copy()
        image.info = {}  # Or reading the result again would turn it a second time.
        return Photo(self.path, photo.size, image)

    @property
    def _profile(self) -> bytes | None:
        return self._image.info.get("icc_profile")

    def _flat(self, least: int | None, notice: Callable[[str], None]) -> Photo:
        """Upright, opaque and of 8 bits, in the colours of its own profile."""
        image, full = self._image, self._image.size
        if self._file and image.format in ("JPEG", "MPO"):
            image = decode_jpeg(image, self._file, least)
        else:
            decode(image)
            full = image.size  # Only now, as some decoders turn the photo themselves.
        if 0 in full:
            raise PhotoError(f"{self._name}: has no pixels")
        orientation = self._orientation()
        image = flatten(image, self._name, notice)
        if orientation in _UPRIGHT:
            image = image.transpose(_UPRIGHT[orientation])
        if least and (factor := min(image.size) // least) > 1:
            image = image.reduce(factor)
        return Photo(self.path, full[::-1] if orientation in _SIDEWAYS else full, image)

    def _is_animated(self) -> bool:
        # An MPO's other frames are a second view, a depth map or a gain map.
        return self._image.format != "MPO" and getattr(self._image, "is_animated", False)

    def _orientation(self) -> int:
        try:
            with lenient_pillow():
                return int(self._image.getexif().get(ExifTags.Base.Orientation, 1))
        except Exception:  # Damaged metadata, of any kind, should not cost the user the photo.
            return 1


def _notice(name: str, text: str) -> None:
    log.warning("%s: %s", one_line(name), text)


@contextmanager
def open_photo(
    source: PhotoSource, max_megapixels: float = MAX_MEGAPIXELS, name: str | None = None
) -> Iterator[OpenPhoto]:
    """Read no more than a file's header. Pixels that are already in memory have no limit."""
    path = name or photo_path(source)
    name = path or "the photo"
    if isinstance(source, np.ndarray):
        yield OpenPhoto(path, from_array(source, name, partial(_notice, name)))
    elif isinstance(source, Image.Image):
        yield OpenPhoto(path, source)
    elif isinstance(source, str | os.PathLike | bytes):
        with _open_file(source, name) as file:
            yield OpenPhoto(path, identify(file, name, max_megapixels), file)
    else:
        raise TypeError(f"a photo is a path, bytes, a PIL image or an array, not {type(source)}")


def _open_file(source: str | os.PathLike[str] | bytes, name: str) -> BinaryIO:
    if isinstance(source, bytes):
        return io.BytesIO(source)
    try:
        file = Path(source).open("rb")  # noqa: SIM115  The caller closes it.
        if file.seekable():
            return file
        with file:
            return io.BytesIO(file.read())
    except ValueError as error:
        raise PhotoError(f"{name}: no file can have this name") from error
    except OSError as error:
        cause = error.strerror or "cannot be read"
        raise PhotoError(f"{name}: {cause.lower()}") from error
