"""The one photo reader: a path, bytes, PIL image or array in; upright sRGB pixels out."""

import io
import logging
import os
import struct
import warnings
from pathlib import Path
from typing import TypeAlias

import numpy as np
from PIL import ExifTags, Image, ImageCms, UnidentifiedImageError

from scenecap.errors import PhotoError

log = logging.getLogger(__name__)

PhotoSource: TypeAlias = str | os.PathLike[str] | bytes | Image.Image | np.ndarray

_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
# Pillow's decoders report damage with all of these.
_DAMAGE = (OSError, SyntaxError, ValueError, EOFError, IndexError, RuntimeError, struct.error)
_SIGNATURES = (b"\xff\xd8\xff", b"\x89PNG", b"GIF8", b"II*\0", b"MM\0*")


def photo_path(source: PhotoSource) -> str | None:
    """The path as the caller wrote it; None for a photo in memory."""
    return os.fspath(source) if isinstance(source, str | os.PathLike) else None


def read_photo(source: PhotoSource) -> Image.Image:
    """An upright RGB copy. Raises PhotoError with the photo's name and the cause."""
    name = photo_path(source) or "the photo"
    if isinstance(source, np.ndarray):
        source = _from_array(source)
    try:
        image = source if isinstance(source, Image.Image) else _open(source, name)
        image.load()
        if 0 in image.size:
            raise PhotoError(f"{name}: has no pixels")
        if getattr(image, "is_animated", False) and image.format != "MPO":
            log.warning("%s: has several frames; describing one", name)
        turn = _UPRIGHT.get(_orientation(image))
        photo = _to_srgb(image, name)
    except Image.DecompressionBombError as error:
        raise PhotoError(f"{name}: too large. {error}") from error
    except _DAMAGE as error:
        raise PhotoError(f"{name}: the image is cut off or damaged ({error})") from error
    photo.info = {}  # Or reading the result again would turn it a second time.
    return photo if turn is None else photo.transpose(turn)


def _open(source: str | os.PathLike[str] | bytes, name: str) -> Image.Image:
    if not isinstance(source, str | os.PathLike | bytes):
        raise TypeError(f"a photo is a path, bytes, a PIL image or an array, not {type(source)}")
    try:
        data = source if isinstance(source, bytes) else Path(source).read_bytes()
    except OSError as error:
        raise PhotoError(f"{name}: {(error.strerror or str(error)).lower()}") from error
    if not data:
        raise PhotoError(f"{name}: the file is empty")
    try:
        return Image.open(io.BytesIO(data))
    except UnidentifiedImageError as error:
        if data.startswith(_SIGNATURES) or data[8:12] == b"WEBP":
            cause = "the image is cut off or damaged"
        elif data[4:8] == b"ftyp" and data[8:11] in (b"hei", b"mif"):
            cause = "HEIC is not supported; export the photo as JPEG"
        else:
            cause = "not an image file"
        raise PhotoError(f"{name}: {cause}") from error


def _from_array(array: np.ndarray) -> Image.Image:
    if array.ndim == 3 and array.shape[2] == 1:
        array = array[..., 0]
    if not array.size or not (array.ndim == 2 or (array.ndim == 3 and array.shape[2] in (3, 4))):
        raise PhotoError(
            f"the photo: an array must be (H, W), (H, W, 3) or (H, W, 4), not {array.shape}"
        )
    return Image.fromarray(_eight_bits(array, "the photo"))


def _eight_bits(array: np.ndarray, name: str) -> np.ndarray:
    """Rescale by the type's range. Values whose range would be a guess are refused."""
    if array.dtype == np.uint8:
        return array
    if array.dtype.kind == "u" and array.dtype.itemsize == 2:
        return np.round(array / 257).astype(np.uint8)
    if array.dtype.kind in "fb" and array.min() >= 0 and array.max() <= 1:
        return np.round(array * 255.0).astype(np.uint8)
    raise PhotoError(
        f"{name}: pixels must be uint8, uint16 or floats from 0 to 1, "
        f"not {array.dtype} from {array.min()} to {array.max()}"
    )


def _orientation(image: Image.Image) -> int:
    try:
        with warnings.catch_warnings(action="ignore"):
            return int(image.getexif().get(ExifTags.Base.Orientation, 1))
    except (*_DAMAGE, TypeError):  # Damaged metadata should not cost the user the photo.
        return 1


def _to_srgb(image: Image.Image, name: str) -> Image.Image:
    if image.mode == "F" or image.mode.startswith("I"):
        return Image.fromarray(_eight_bits(np.asarray(image), name)).convert("RGB")
    alpha = image.convert("RGBA").getchannel("A") if image.has_transparency_data else None
    photo = image.convert("RGBA" if alpha else "RGB").convert("RGB")
    if (profile := image.info.get("icc_profile")) and image.mode not in ("1", "L", "LA"):
        try:
            source, srgb = (
                ImageCms.ImageCmsProfile(io.BytesIO(profile)),
                ImageCms.createProfile("sRGB"),
            )
            original = image if image.mode == "CMYK" else photo
            photo = ImageCms.profileToProfile(original, source, srgb, outputMode="RGB") or photo
        except (OSError, ImageCms.PyCMSError):
            log.warning("%s: ignoring its damaged colour profile", name)
    if alpha:
        photo = Image.composite(photo, Image.new("RGB", photo.size, "white"), alpha)
    return photo
