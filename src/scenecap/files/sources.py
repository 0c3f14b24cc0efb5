"""What may happen to a long run's photos: one changes, or the drive that holds them goes away."""

import os
from collections.abc import Collection, Iterable
from pathlib import Path
from stat import S_ISREG

from scenecap.errors import UnavailableError
from scenecap.files.writing import absolute


def stamps_of(paths: Iterable[str]) -> dict[str, str]:
    """Each file's size and time of change, by its absolute path. A missing file has no entry."""
    stamps = {}
    for path in paths:
        try:
            status = os.stat(path)  # noqa: PTH116  Path would take "" for a folder.
        except (OSError, ValueError):
            continue
        if S_ISREG(status.st_mode):  # Whole seconds are all that some ways of copying keep.
            stamps[str(absolute(path))] = f"{status.st_size} {int(status.st_mtime)}"
    return stamps


def _absence(folder: Path) -> str | None:
    """Why the folder seems to be out of reach. An unmounted drive leaves it missing or empty."""
    try:
        with os.scandir(folder) as entries:
            return None if any(entries) else "it is empty"
    except PermissionError:  # Its files may be readable all the same.
        return None
    except (OSError, ValueError) as error:
        return str(getattr(error, "strerror", error)).lower()


def source_folders(paths: Iterable[str]) -> frozenset[Path]:
    """The folders that these paths name or lie in, as far as they can be reached now."""
    folders = {p if os.path.isdir(p) else p.parent for p in map(absolute, paths)}  # noqa: PTH112
    return frozenset(folder for folder in folders if not _absence(folder))


def check_reachable(photos: Iterable[str], sources: Collection[Path]) -> None:
    """Raise UnavailableError if one of the `sources` that these photos lie in is out of reach."""
    folders = {absolute(photo).parent for photo in photos}
    for folder in sorted({above for own in folders for above in (own, *own.parents)}):
        if folder in sources and (cause := _absence(folder)):
            raise UnavailableError(f"cannot reach {folder} ({cause}); is its drive mounted?")
