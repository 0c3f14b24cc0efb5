"""Find the photos in a folder."""

from collections.abc import Iterator
from pathlib import Path

SUFFIXES = frozenset(
    {".avif", ".bmp", ".gif", ".heic", ".heif", ".jfif", ".jpeg", ".jpg", ".mpo", ".png"}
    | {".tif", ".tiff", ".webp"}
)


def find_photos(folder: Path, _seen: set[Path] | None = None) -> Iterator[Path]:
    """Photos at any depth, sorted by name. Hidden files and link loops are passed over.

    A folder that cannot be listed is yielded itself, so that reading it reports the cause.
    """
    seen = set() if _seen is None else _seen
    if folder.resolve() in seen:
        return
    seen.add(folder.resolve())
    try:
        entries = sorted(folder.iterdir())
    except OSError:
        yield folder
        return
    for entry in entries:
        if entry.name.startswith("."):
            continue
        if entry.is_dir():
            yield from find_photos(entry, seen)
        elif entry.suffix.lower() in SUFFIXES:
            yield entry
