"""Tell whether a saved record is still about the photo that is now at its path."""

import math
from contextlib import suppress
from pathlib import Path

from scenecap.errors import DataError, PhotoError
from scenecap.files.sources import stamps_of
from scenecap.files.versioned import read_settings
from scenecap.files.writing import absolute
from scenecap.outputs.resuming import FORMAT_VERSION
from scenecap.photos.formats import identify
from scenecap.results import Result

_UNCOMPRESSED = (".bmp", ".pgm", ".ppm", ".tif", ".tiff")
"""Two such photos of one width and height may have as many bytes."""


def _sides(photo: Path) -> list[int] | None:
    """The photo's sides, sorted: which is the width cannot be told from the header alone."""
    with suppress(OSError, PhotoError), photo.open("rb") as file:
        return sorted(identify(file, str(photo), math.inf).size)
    return None


class Provenance:
    """What is known of the photos as they were when a run captioned them."""

    def __init__(self, notes: Path) -> None:
        """`notes` is where the run would have noted each photo's size and time of change."""
        noted = read_settings(notes, FORMAT_VERSION, error=DataError) if notes.is_file() else {}
        self._folder, self._stamps = Path(noted.get("folder", "")), noted.get("stamps", {})

    def change(self, result: Result, records: Path) -> str | None:
        """How the photo of a result from the file `records` has changed; None if it has not."""
        photo = Path(str(result.path))
        if not (stamps := list(stamps_of([str(photo)]).values())) or not photo.is_file():
            return None
        if _sides(photo) not in (None, sorted((result.width, result.height))):
            return f"is no longer {result.width} × {result.height}"
        size, time = stamps[0].split()
        if noted := self._stamps.get(str(absolute(self._folder / photo))):
            # A copy has a new time, so that counts only where the size says nothing.
            size_then, time_then, *_ = noted.split()
            retimed = time != time_then and photo.suffix.lower() in _UNCOMPRESSED
            return "has changed since it was captioned" if size != size_then or retimed else None
        newer = records.is_file() and int(time) > records.stat().st_mtime
        return f"is newer than {records}" if newer else None
