"""Pixels of any depth, colour space and transparency as 8-bit sRGB."""

import io
from collections.abc import Callable

import numpy as np
from PIL import ExifTags, Image, ImageCms

from scenecap.errors import PhotoError

_WHITE_IS_ZERO = 0
_SENSOR_BITS = (8, 10, 12, 14, 16)
_NEARLY_BLACK = 16
"""The brightest that 12 bits in a 16-bit colour file are read, as Pillow keeps the top 8."""


def from_array(array: np.ndarray, name: str, notice: Callable[[str], None]) -> Image.Image:
    if array.ndim == 3 and array.shape[2] == 1:
        array = array[..., 0]
    if not array.size or not (array.ndim == 2 or (array.ndim == 3 and array.shape[2] in (3, 4))):
        raise PhotoError(
            f"{name}: an array must be (H, W), (H, W, 3) or (H, W, 4), not {array.shape}"
        )
    return Image.fromarray(_eight_bits(array, name, notice))


def _white(array: np.ndarray, notice: Callable[[str], None]) -> int:
    """Cameras and scanners store fewer bits in 16, often without saying so."""
    brightest = int(array.max())
    bits = next(bits for bits in _SENSOR_BITS if brightest < 1 << bits)
    if bits == 16 or not (array % 257).any():  # 257 widens 8 bits to 16: it really is dark.
        return 65535
    notice(f"uses only {bits} of its 16 bits; reading it as a {bits}-bit picture")
    return (1 << bits) - 1


def _eight_bits(
    array: np.ndarray, name: str, notice: Callable[[str], None], white: int | None = None
) -> np.ndarray:
    """Rescale by the range in use. Values whose range would be a guess are refused."""
    if array.dtype == np.uint8:
        return array
    if array.dtype.kind == "u" and array.dtype.itemsize == 2:
        white = white or _white(array, notice)
        # Through a table, as floats would take eight bytes a pixel.
        return np.round(np.minimum(np.arange(65536) / white, 1) * 255).astype(np.uint8)[array]
    if array.dtype.kind in "fb" and array.min() >= 0 and array.max() <= 1:
        return np.round(array * 255.0).astype(np.uint8)
    raise PhotoError(
        f"{name}: pixels must be uint8, uint16 or floats from 0 to 1, "
        f"not {array.dtype} from {array.min()} to {array.max()}"
    )


def _deep_grey(image: Image.Image, name: str, notice: Callable[[str], None]) -> Image.Image:
    """Pillow's own conversion clips these to white, and leaves a TIFF's tags to the caller."""
    values, tags = np.asarray(image), getattr(image, "tag_v2", {})
    if image.format == "PPM" and image.mode == "I":
        values = values.astype(np.uint16)
    twelve_bits = tags.get(ExifTags.Base.BitsPerSample) == (12,)
    grey = _eight_bits(values, name, notice, 4095 if twelve_bits else None)
    if tags.get(ExifTags.Base.PhotometricInterpretation) == _WHITE_IS_ZERO:
        grey = 255 - grey
    if "transparency" in image.info:
        grey[values == image.info["transparency"]] = 255
    return Image.fromarray(grey)


def flatten(image: Image.Image, name: str, notice: Callable[[str], None]) -> Image.Image:
    """Opaque L, RGB or CMYK, with anything transparent laid on white. May return `image` itself."""
    if image.mode == "F" or image.mode.startswith("I"):
        return _deep_grey(image, name, notice)
    mode = "L" if image.mode in ("1", "L", "LA", "La") else "RGB"
    if image.has_transparency_data:
        layer = image if image.mode == f"{mode}A" else image.convert(f"{mode}A")
        flat = Image.new(mode, image.size, "white")
        flat.paste(layer, mask=layer)
        return flat
    return image if image.mode in (mode, "CMYK") else image.convert(mode)


def is_nearly_black(image: Image.Image) -> bool:
    return not np.reshape(image.histogram(), (-1, 256))[:, _NEARLY_BLACK + 1 :].any()


def to_srgb(image: Image.Image, profile: bytes | None) -> Image.Image:
    """Convert a flat image. Raises ValueError, saying what is wrong with the profile."""
    if not profile:
        return image if image.mode == "RGB" else image.convert("RGB")
    try:
        own = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        space = own.profile.xcolor_space.strip()
        if space == "Lab":  # Pillow has converted these pixels already.
            return to_srgb(image, None)
        if space == "RGB" and image.mode == "L":
            image = image.convert("RGB")
        if space != image.mode.replace("L", "GRAY"):
            raise ValueError("is for another kind of image")
        srgb = ImageCms.createProfile("sRGB")
        return ImageCms.profileToProfile(image, own, srgb, outputMode="RGB") or image
    except (OSError, TypeError, UnicodeError, ImageCms.PyCMSError) as error:
        raise ValueError("is damaged") from error
