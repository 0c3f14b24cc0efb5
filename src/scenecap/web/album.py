"""The photos seen most recently, kept in memory so that the detector runs once on each."""

import secrets

from cachetools import LRUCache
from fastapi import HTTPException

from scenecap.web.uploads import Upload


class Album:
    """Used from the event loop only."""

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
