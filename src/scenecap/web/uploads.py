"""Turn an uploaded file into the little that is kept of it, and keep that for a while."""

import io
import secrets
from dataclasses import dataclass

from cachetools import LRUCache
from fastapi import HTTPException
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
    side = captioner.family.abilities.side
    photo = load_photo(data, side, max_megapixels=max_megapixels, name=name)
    seen = captioner.see(photo)
    photo.image.thumbnail((_PREVIEW_SIDE, _PREVIEW_SIDE), Image.Resampling.LANCZOS)
    preview = io.BytesIO()
    photo.image.save(preview, "JPEG", quality=90)
    return Upload(seen, preview.getvalue())


class Album:
    """The photos used most recently, so that the detector runs once on each. For one thread."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._uploads = LRUCache[str, Upload](size)

    def add(self, upload: Upload) -> str:
        """Returns its id, which nobody else can guess."""
        key = secrets.token_hex(16)
        self._uploads[key] = upload
        return key

    def find(self, key: str) -> Upload:
        if key not in self._uploads:
            raise HTTPException(
                404, f"no such photo: only the last {self._size} used are kept, so upload it again"
            )
        return self._uploads[key]
