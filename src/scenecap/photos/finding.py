"""Find the photos in a folder."""

import os
from collections.abc import Iterator
from pathlib import Path

SUFFIXES = frozenset(
    {".avif", ".bmp", ".gif", ".heic", ".heif", ".hif", ".jfif", ".jp2", ".jpe", ".jpeg", ".jpg"}
    | {".mpo", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"}
)
_SYSTEM_FOLDERS = frozenset(
    {"$recycle.bin", "recycler", "system volume information"}  # Windows
    | {"__macosx", "network trash folder", "temporary items"}  # macOS
    | {"@eadir", "#recycle", "#snapshot"}  # Synology
    | {"@recycle", "@recently-snapshot", "@__thumb"}  # QNAP
    | {"~snapshot", "lost+found"}  # NetApp and Linux
)


def is_hidden(name: str) -> bool:
    """Of a dot file, or a folder where a system keeps thumbnails, trash or snapshots."""
    return name.startswith(".") or name.lower() in _SYSTEM_FOLDERS


def find_photos(folder: Path, _seen: set[tuple[int, int]] | None = None) -> Iterator[Path]:
    """Photos at any depth, sorted by name. Hidden files and link loops are passed over.

    A folder that cannot be listed is yielded itself, so that reading it reports the cause.
    """
    seen = set() if _seen is None else _seen
    try:
        status = folder.stat()
        # Some network drives give every file the number 0.
        identity = status.st_dev, status.st_ino or hash(folder.resolve())
        if identity in seen:
            return
        seen.add(identity)
        with os.scandir(folder) as listing:
            entries = sorted(filter(None, map(_wanted, listing)))
    except OSError:
        yield folder
        return
    for name, is_folder in entries:
        if is_folder:
            yield from find_photos(folder / name, seen)
        else:
            yield folder / name


def _wanted(entry: os.DirEntry[str]) -> tuple[str, bool] | None:
    """The name of a photo or a folder, and whether it is a folder."""
    if is_hidden(entry.name):
        return None
    try:
        if entry.is_dir():
            return entry.name, True
        # Reading a pipe would wait for ever. A broken link is kept, to be reported.
        if not entry.is_file() and Path(entry).exists():
            return None
    except OSError:  # A link to itself, or to somewhere forbidden.
        pass
    return (entry.name, False) if Path(entry.name).suffix.lower() in SUFFIXES else None
