"""Turn an uploaded file into the little that is kept of it."""

import io
from dataclasses import dataclass

from PIL import Image

from scenecap.captioner import Captioner
from scenecap.photos.reading import load_photo, open_photo
from scenecap.vision.seen import Seen

_PREVIEW_SIDE = 1600


@dataclass(frozen=True)
class Upload:
    seen: Seen
    preview: bytes
    """An upright sRGB JPEG, which every browser shows just as the detector saw it."""


def check_header(name: str, data: bytes, max_megapixels: float) -> None:
    """Raises PhotoError for what is no photo, or too large a one."""
    with open_photo(data, max_megapixels, name):
        pass


def see_upload(captioner: Captioner, name: str, data: bytes, max_megapixels: float) -> Upload:
    # Reduced just as `Captioner.caption` reduces it, so that both give the same record.
    photo = load_photo(data, captioner.model.heads.side, max_megapixels=max_megapixels, name=name)
    seen = captioner.see(photo)
    photo.image.thumbnail((_PREVIEW_SIDE, _PREVIEW_SIDE), Image.Resampling.LANCZOS)
    preview = io.BytesIO()
    photo.image.save(preview, "JPEG", quality=90)
    return Upload(seen, preview.getvalue())
