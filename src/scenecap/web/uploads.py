"""Turn an uploaded file into the little that is kept of it, and keep that for a while."""

import io
import logging
import secrets
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from logging.handlers import BufferingHandler

from cachetools import LRUCache
from fastapi import HTTPException
from PIL import Image

from scenecap.captioner import Captioner
from scenecap.photos.reading import load_photo, open_photo
from scenecap.results import Result
from scenecap.vision.seen import Seen
from scenecap.web.limits import Limits
from scenecap.web.question import Question

_PREVIEW_SIDE = 1600
_SMALL_PARTS = 200_000
"""Bytes allowed for a photo's detections and its last answer."""


@dataclass
class Upload:
    seen: Seen
    preview: bytes
    """An upright sRGB JPEG, which every browser shows just as the detector saw it."""
    notices: list[str]
    """What the command line would have said on reading the file."""
    last: tuple[Question, Result] | None = None

    @property
    def nbytes(self) -> int:
        tokens = sum(getattr(part, "nbytes", 0) for part in vars(self.seen).values())
        return tokens + len(self.seen.picture or b"") + len(self.preview) + _SMALL_PARTS

    def ask(self, captioner: Captioner, question: Question) -> Result:
        self.last = question, question.ask(captioner, self.seen)
        return self.last[1]

    def recall(self, captioner: Captioner, question: Question) -> Result:
        """As `ask`, but at once if this was the last question."""
        if self.last and self.last[0] == question:
            return self.last[1]
        return self.ask(captioner, question)


@contextmanager
def _warnings() -> Iterator[list[logging.LogRecord]]:
    """Collect the warnings that this thread logs."""
    log, thread = logging.getLogger("scenecap"), threading.get_ident()
    handler = BufferingHandler(capacity=100)
    handler.addFilter(lambda record: record.thread == thread and record.levelno >= logging.WARNING)
    log.addHandler(handler)
    try:
        yield handler.buffer
    finally:
        log.removeHandler(handler)


def check_header(name: str, data: bytes, max_megapixels: float) -> None:
    """Raises PhotoError for what is no photo, or too large a one."""
    with open_photo(data, max_megapixels, name):
        pass


def see_upload(captioner: Captioner, name: str, data: bytes, max_megapixels: float) -> Upload:
    # Reduced just as `Captioner.caption` reduces it, so that both give the same record.
    side = captioner.family.abilities.side
    with _warnings() as warnings:
        photo = load_photo(data, side, max_megapixels=max_megapixels, name=name)
    seen = captioner.see(photo)
    photo.image.thumbnail((_PREVIEW_SIDE, _PREVIEW_SIDE), Image.Resampling.LANCZOS)
    preview = io.BytesIO()
    photo.image.save(preview, "JPEG", quality=90)
    return Upload(seen, preview.getvalue(), [warning.getMessage() for warning in warnings])


class UploadCache:
    """The photos used most recently, so that the model sees each only once. For one thread."""

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        # Each counts as at least its share of the bytes, which bounds their number as well.
        share = limits.kept_bytes // limits.photos
        self._uploads = LRUCache[str, Upload](limits.kept_bytes, lambda up: max(up.nbytes, share))

    def add(self, upload: Upload) -> str:
        """Keep an upload and return its id, which nobody else can guess."""
        key = secrets.token_hex(16)
        self._uploads[key] = upload
        return key

    def find(self, key: str) -> Upload:
        if key not in self._uploads:
            kept = f"{self._limits.photos} used are kept, in {self._limits.kept_bytes / 1e6:g} MB"
            raise HTTPException(404, f"no such photo: at most the last {kept}, so upload it again")
        return self._uploads[key]
