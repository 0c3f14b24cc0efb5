"""Camera RAW files, which are read by the preview that the camera put inside them."""

import io
import re
from importlib.util import find_spec
from pathlib import PurePath
from typing import BinaryIO

from PIL import ExifTags, Image, TiffImagePlugin

from scenecap.errors import PhotoError, ScenecapError, require

RAW_SUFFIXES = frozenset(
    {".3fr", ".arw", ".cr2", ".cr3", ".dcr", ".dng", ".erf", ".fff", ".iiq", ".kdc", ".mef"}
    | {".mos", ".nef", ".nrw", ".orf", ".pef", ".raf", ".rw2", ".rwl", ".sr2", ".srf", ".srw"}
)
_SIGNATURES = rb"II\*\0....CR|....ftypcrx |FUJIFILMCCD-RAW|IIR[OS]|MMOR|IIU\0"
_SENSOR_DATA = 32803
"""TIFF's code for pixels that lie behind a colour filter array."""
_LEAST_PREVIEW = 512
"""The side that the models read. A smaller preview is only a thumbnail."""
_ORIENTATIONS = (1, 2, 4, 3, 5, 8, 6, 7)
"""EXIF's code for each of LibRaw's."""


def reads_raw() -> bool:
    return find_spec("rawpy") is not None


def has_raw_name(name: str) -> bool:
    return PurePath(name).suffix.lower() in RAW_SUFFIXES


def first_directory(file: BinaryIO) -> TiffImagePlugin.ImageFileDirectory_v2:
    """The first tags of a file laid out as TIFF. Some cameras put a number of their own for 42."""
    file.seek(0)
    header = file.read(8)
    order = b"II*\0" if header.startswith(b"II") else b"MM\0*"
    tags = TiffImagePlugin.ImageFileDirectory_v2(order + header[4:])
    file.seek(tags.next)
    tags.load(file)
    return tags


def is_raw(file: BinaryIO, name: str) -> bool:
    """Most RAW files are also TIFF files, of which Pillow would read only the thumbnail."""
    file.seek(0)
    header = file.read(16)
    if not header.startswith((b"II*\0", b"MM\0*")) or header[8:10] == b"CR":
        return bool(re.match(_SIGNATURES, header, re.DOTALL))
    tags, tag = first_directory(file), ExifTags.Base
    return (
        has_raw_name(name)
        or tag.DNGVersion in tags
        or tags.get(tag.PhotometricInterpretation) == _SENSOR_DATA
        or (tags.get(tag.NewSubfileType) == 1 and tag.SubIFDs in tags)
    )


def open_raw(file: BinaryIO, name: str, max_pixels: float) -> Image.Image:
    """The preview or, where there is no usable one, the sensor's picture at half its size."""
    try:
        require("raw", "a camera RAW file", "rawpy")
    except ScenecapError as error:
        raise PhotoError(f"{name}: {error}") from error
    import rawpy

    file.seek(0)
    try:
        with rawpy.imread(file) as raw:
            sizes, image = raw.sizes, None
            if sizes.width * sizes.height > max_pixels:
                raise PhotoError(
                    f"{name}: too large: {sizes.width} × {sizes.height} "
                    f"is over the limit of {max_pixels / 1e6:g} megapixels"
                )
            try:
                preview = raw.extract_thumb().data
            except rawpy.LibRawNonFatalError:
                pass
            else:
                image = (
                    Image.open(io.BytesIO(preview), formats=["JPEG"])
                    if isinstance(preview, bytes)
                    else Image.fromarray(preview.squeeze())
                )
            if image is None or max(image.size) < _LEAST_PREVIEW:
                pixels = raw.postprocess(half_size=True, use_camera_wb=True, user_flip=0)
                image = Image.fromarray(pixels.squeeze())
    except rawpy.LibRawError as error:
        cause = "a camera RAW file that is cut off or damaged, or of a camera that rawpy lacks"
        raise PhotoError(f"{name}: {cause}") from error
    image.getexif()[ExifTags.Base.Orientation] = _ORIENTATIONS[sizes.flip]
    return image
