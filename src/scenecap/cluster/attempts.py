"""Notes of what each worker is doing, by which the next one learns what killed it.

Ray retries a dead worker's part without end, so one photo that crashes a decoder or exhausts the
memory would otherwise hold up the run for ever.
"""

import os
import uuid
from collections import Counter
from pathlib import Path

from scenecap.errors import PhotoError, ScenecapError

DEATHS = 3
"""A photo is blamed once this many workers have died on it."""


class Attempt:
    """One worker's try at a part. `folder` is shared, and lasts for one run."""

    def __init__(self, folder: Path, part: int) -> None:
        self._deaths = Counter(os.fsdecode(note.read_bytes()) for note in folder.glob(f"{part}.*"))
        for name, deaths in self._deaths.items():
            if deaths >= 2 * DEATHS:  # So passing over the photo has not helped.
                place = f"just after {name}" if name else f"at the start of part {part}"
                raise ScenecapError(f"workers keep dying {place}; they may be short of memory")
        self.is_first = not self._deaths
        self._note = folder / f"{part}.{uuid.uuid4().hex}"
        self._note.touch()

    def begin(self, name: str) -> None:
        """Raises PhotoError for a photo that must not be tried again."""
        self._note.write_bytes(os.fsencode(name))
        if name and self._deaths[name] >= DEATHS:
            raise PhotoError(f"{name}: {DEATHS} workers died on this photo")

    def end(self) -> None:
        self._note.unlink()
