"""Files by their names: photos, and the captions and archives that lie among them."""

import os
import unicodedata
from collections.abc import Iterator
from pathlib import Path

from scenecap.photos.finding import SUFFIXES, is_hidden
from scenecap.photos.raw import RAW_SUFFIXES

_PHOTO_ENDINGS = (*SUFFIXES, *RAW_SUFFIXES)


def is_photo_name(name: str) -> bool:
    return name.lower().endswith(_PHOTO_ENDINGS)


def folded(name: str | Path) -> str:
    """One spelling for letter case and composed accents, which macOS and Windows overlook."""
    return unicodedata.normalize("NFKC", str(name)).casefold()


def find_files(folder: Path, endings: tuple[str, ...]) -> Iterator[Path]:
    """Files at any depth, in a stable order. Hidden ones and link loops are passed over."""
    seen = set()
    for parent, folders, names in os.walk(folder, followlinks=True):
        if (real := os.path.realpath(parent)) in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if not is_hidden(name))
        for name in sorted(names):
            if name.lower().endswith(endings) and not is_hidden(name):
                yield Path(parent, name)
