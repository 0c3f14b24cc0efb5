"""Tell what kind of image a file is and decode it, or say why it cannot be read."""

import errno
import io
import re
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO

from PIL import Image, JpegImagePlugin, PngImagePlugin

from scenecap.errors import PhotoError, ScenecapError, require
from scenecap.photos.raw import is_raw, open_raw

# Not all that Pillow knows: it would hand a PostScript file to Ghostscript. And stricter than
# Pillow's own signatures, by which any text that starts with "BM" or "P1" is an image.
_SIGNATURES = {
    "JPEG": rb"\xff\xd8\xff",
    "PNG": rb"\x89PNG",
    "WEBP": rb"RIFF....WEBP",
    "TIFF": rb"(II|MM)([*+]\0|\0[*+])",
    "BMP": rb"BM.{13}\0\0\0",
    "GIF": rb"GIF8[79]a",
    "AVIF": rb"....ftyp(avif|avis|mif1|msf1)",
    "JPEG2000": rb"\xff\x4f\xff\x51|\0\0\0\x0cjP  ",
    "PPM": rb"P[1-6f]\s+(#[^\r\n]*[\r\n]\s*)*\d+\s+(#[^\r\n]*[\r\n]\s*)*\d+\s",
    "HEIF": rb"....ftyp(hei[cxms]|hev[cx]|mif1|msf1)",
}
_HEADER_BYTES = 1 << 16
_TEXT_MEGABYTES = 64
_PADDING = 32
"""More bytes than a JPEG decoder reads ahead."""
_PILLOW = threading.RLock()


@contextmanager
def lenient_pillow(pixels: float = 0) -> Iterator[None]:
    """Silence Pillow's warnings, and have it allow this many pixels and a PNG's long texts.

    These are settings of the whole process, so they are put back, by one thread at a time.
    """
    with _PILLOW, warnings.catch_warnings(action="ignore"):
        before, text = Image.MAX_IMAGE_PIXELS, PngImagePlugin.MAX_TEXT_CHUNK
        PngImagePlugin.MAX_TEXT_CHUNK = _TEXT_MEGABYTES << 20
        if before is not None:
            Image.MAX_IMAGE_PIXELS = int(min(max(before, pixels), 2**62))
        try:
            yield
        finally:
            Image.MAX_IMAGE_PIXELS, PngImagePlugin.MAX_TEXT_CHUNK = before, text


class _Png(PngImagePlugin.PngImageFile):
    def load_end(self) -> None:
        """Text may follow the pixels. Other threads need wait only while that is read."""
        with lenient_pillow():
            super().load_end()


@contextmanager
def reporting_damage(name: str, cause: str = "the image is cut off or damaged") -> Iterator[None]:
    try:
        yield
    except PhotoError:
        raise
    except MemoryError as error:
        raise PhotoError(f"{name}: too large for this computer's memory") from error
    except Exception as error:  # Pillow's decoders report damage with a dozen built-in errors.
        if "MAX_TEXT" in str(error):
            cause = f"holds over {_TEXT_MEGABYTES} MB of text; save it without its metadata"
        elif isinstance(error, OSError) and error.errno not in (None, errno.EINVAL):
            cause = str(error.strerror).lower()  # The disk's fault. EINVAL is a seek to nowhere.
        raise PhotoError(f"{name}: {cause}") from error


def identify(file: BinaryIO, name: str, max_megapixels: float) -> Image.Image:
    """The image, not yet decoded, whatever its file is called."""
    if not max_megapixels > 0:
        raise ValueError("max_megapixels must be above 0")
    limit = f"the limit of {max_megapixels:g} megapixels"
    with reporting_damage(name, "the image is cut off or damaged, or of an unusual kind"):
        try:
            with lenient_pillow(max_megapixels * 1e6):
                raw = is_raw(file, name)
                image = open_raw(file, name, max_megapixels * 1e6) if raw else _open(file, name)
        except Image.DecompressionBombError as error:
            raise PhotoError(f"{name}: too large: over twice {limit}") from error
    if image.width * image.height > max_megapixels * 1e6:
        raise PhotoError(f"{name}: too large: {image.width} × {image.height} is over {limit}")
    return image


def decode(image: Image.Image) -> None:
    if image.format == "TIFF":  # This decoder checks Pillow's limit again, and reads EXIF.
        with lenient_pillow(image.width * image.height):
            image.load()
    else:
        image.load()


def decode_jpeg(image: Image.Image, file: BinaryIO, least: int | None) -> Image.Image:
    """Decoded, and reduced to no less than `least`. Its end marker may be missing.

    A decoder takes whatever follows a cut for pixels. So a file is whole if two different
    paddings give the same picture.
    """
    try:
        return _drafted(image, least)
    except OSError:
        file.seek(0)
        data, end = file.read().removesuffix(b"\xff"), b""
        if image.info.get("progressive"):
            # This kind needs the marker, which would also pass for the end of an early scan.
            if _finished_channels(data) < len(image.getbands()):
                raise
            end = b"\xff\xd9"
        pictures = []
        for padding in (b"\x00", b"\xaa"):
            with lenient_pillow():
                padded = JpegImagePlugin.JpegImageFile(io.BytesIO(data + padding * _PADDING + end))
            pictures.append(_drafted(padded, least))
        if pictures[0].tobytes() != pictures[1].tobytes():
            raise
        return pictures[0].copy()


def _drafted(image: Image.Image, least: int | None) -> Image.Image:
    if least:
        image.draft(None, (least, least))
    image.load()
    return image


def _finished_channels(data: bytes) -> int:
    """How many channels of a progressive JPEG have a scan of coefficient 63's lowest bit."""
    scans = data.rpartition(b"\xff\xc2")[2]  # A thumbnail's scans come before the frame's header.
    return len(set(re.findall(rb"\xff\xda\0\x08\x01(.)..\x3f[\0\x10]", scans, re.DOTALL)))


def has_crop_box(image: Image.Image, file: BinaryIO) -> bool:
    """Whether it is an AVIF with a "clean aperture", which Pillow neither applies nor reports."""
    return image.format == "AVIF" and b"\0\0\0\x28clap" in _header(file).partition(b"mdat")[0]


def _header(file: BinaryIO) -> bytes:
    position = file.tell()
    file.seek(0)
    header = file.read(_HEADER_BYTES)
    file.seek(position)
    return header


def formats_of(header: bytes) -> list[str]:
    """The readable formats that a file with this start could be in."""
    return [kind for kind, start in _SIGNATURES.items() if re.match(start, header, re.DOTALL)]


def _open(file: BinaryIO, name: str) -> Image.Image:
    file.seek(0)
    if not (header := _header(file)):
        raise PhotoError(f"{name}: the file is empty")
    if not (kinds := formats_of(header)):
        raise PhotoError(f"{name}: not an image file in a format that scenecap reads")
    if kinds == ["PNG"]:
        return _Png(file)
    try:
        return Image.open(file, formats=[kind for kind in kinds if kind != "HEIF"])
    except Image.UnidentifiedImageError:
        if "HEIF" not in kinds:
            raise
        return _open_heif(file, name)


def _open_heif(file: BinaryIO, name: str) -> Image.Image:
    try:
        require("heic", "a HEIC photo", "pillow_heif")
    except ScenecapError as error:
        raise PhotoError(f"{name}: {error}") from error
    from pillow_heif import HeifImageFile

    file.seek(0)
    return HeifImageFile(file)
