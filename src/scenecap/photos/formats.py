"""Tell from a file's header what kind of image it is, or why it cannot be read."""

import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO

from PIL import ExifTags, Image, TiffImagePlugin, UnidentifiedImageError

from scenecap.errors import PhotoError, ScenecapError, require

# Not all that Pillow knows: it would hand a PostScript file to Ghostscript.
_FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF", "AVIF", "JPEG2000", "PPM")
_SIGNATURES = (b"\xff\xd8\xff", b"\x89PNG", b"GIF8", b"II*\0", b"MM\0*")
_HEIF_BRANDS = (b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx", b"mif1", b"msf1")
_PILLOW = threading.RLock()


@contextmanager
def lenient_pillow(pixels: float = 0) -> Iterator[None]:
    """Silence Pillow's warnings, and have it allow this many pixels.

    Both are settings of the whole process, so they are put back, by one thread at a time.
    """
    with _PILLOW, warnings.catch_warnings(action="ignore"):
        before = Image.MAX_IMAGE_PIXELS
        if before is not None:
            Image.MAX_IMAGE_PIXELS = int(min(max(before, pixels), 2**62))
        try:
            yield
        finally:
            Image.MAX_IMAGE_PIXELS = before


@contextmanager
def reporting_damage(name: str) -> Iterator[None]:
    try:
        yield
    except PhotoError:
        raise
    except MemoryError as error:
        raise PhotoError(f"{name}: too large for this computer's memory") from error
    except Exception as error:  # Pillow's decoders report damage with a dozen built-in errors.
        raise PhotoError(f"{name}: the image is cut off or damaged ({error})") from error


def identify(file: BinaryIO, name: str, max_megapixels: float) -> Image.Image:
    """The image, not yet decoded, whatever its file is called."""
    if not max_megapixels > 0:
        raise ValueError("max_megapixels must be above 0")
    limit = f"the limit of {max_megapixels:g} megapixels"
    with reporting_damage(name):
        try:
            with lenient_pillow(max_megapixels * 1e6):
                image = _open(file, name)
        except Image.DecompressionBombError as error:
            raise PhotoError(f"{name}: too large: over twice {limit}") from error
    if image.width * image.height > max_megapixels * 1e6:
        raise PhotoError(f"{name}: too large: {image.width} × {image.height} is over {limit}")
    if isinstance(image, TiffImagePlugin.TiffImageFile) and _is_raw(image):
        raise PhotoError(f"{name}: a camera RAW file; export the photo as JPEG")
    return image


def decode(image: Image.Image) -> None:
    if image.format == "TIFF":  # This decoder checks Pillow's limit again, and reads EXIF.
        with lenient_pillow(image.width * image.height):
            image.load()
    else:
        image.load()


def _open(file: BinaryIO, name: str) -> Image.Image:
    start = file.read(16)
    file.seek(0)
    if not start:
        raise PhotoError(f"{name}: the file is empty")
    try:
        return Image.open(file, formats=_FORMATS)
    except UnidentifiedImageError as error:
        if start[4:8] == b"ftyp" and start[8:12] in _HEIF_BRANDS:
            return _open_heif(file, name)
        if start.startswith(_SIGNATURES) or start[8:12] in (b"WEBP", b"avif", b"avis"):
            cause = "the image is cut off or damaged, or of an unusual kind"
        else:
            cause = "not an image file in a format that scenecap reads"
        raise PhotoError(f"{name}: {cause}") from error


def _open_heif(file: BinaryIO, name: str) -> Image.Image:
    try:
        require("heic", "a HEIC photo", "pillow_heif")
    except ScenecapError as error:
        raise PhotoError(f"{name}: {error}") from error
    from pillow_heif import HeifImageFile

    file.seek(0)
    return HeifImageFile(file)


def _is_raw(image: TiffImagePlugin.TiffImageFile) -> bool:
    """DNG, NEF and ARW are TIFF files, of which Pillow would read only the thumbnail."""
    tags = image.tag_v2
    is_preview = tags.get(ExifTags.Base.NewSubfileType) == 1 and ExifTags.Base.SubIFDs in tags
    return is_preview or ExifTags.Base.DNGVersion in tags
