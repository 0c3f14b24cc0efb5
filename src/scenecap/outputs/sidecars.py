"""Captions in a .txt file beside each photo."""

import codecs
import errno
import logging
import shutil
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal

from PIL import Image

from scenecap.errors import DataError
from scenecap.files.text import decode
from scenecap.files.writing import absolute, replacing
from scenecap.photos.finding import SUFFIXES
from scenecap.results import Result

log = logging.getLogger(__name__)


def _folded(name: str) -> str:
    """Equal for names that some file system takes for one."""
    return unicodedata.normalize("NFC", name).casefold()


def _sidecars(folder: Path, given: Sequence[str]) -> Iterator[tuple[str, Path]]:
    """a.txt for a.jpg, or a.jpg.txt where another photo in the folder could claim a.txt.

    The whole folder counts, so that runs on a.jpg and on a.png, one at a time, do not clash.
    """
    photos, files = {Path(path).name for path in given}, set()
    with suppress(OSError):  # Reading the photo will report this.
        files = {file.name for file in folder.iterdir()}
    photos |= {name for name in files if Path(name).suffix.lower() in SUFFIXES}
    claims = Counter(_folded(claim) for name in photos for claim in {name, Path(name).stem})
    for path in given:
        name, stem = Path(path).name, Path(path).stem
        in_full = claims[_folded(stem)] > 1 or claims[_folded(f"{stem}.txt")]
        yield path, folder / f"{name if in_full or f'{name}.txt' in files else stem}.txt"


def _appended(old: bytes, lines: Sequence[str]) -> bytes:
    """The lines that are not there yet, added in the file's own encoding and line ends."""
    text, encoding = decode(old, "it")
    # Plain "utf-16" would write a second byte-order mark.
    marks = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}
    encoding = marks.get(old[:2], encoding)
    end = next((end for end in ("\r\n", "\n", "\r") if end in text), "\n")
    present = {line.strip() for line in text.splitlines()}
    added = "".join(line + end for line in lines if line not in present)
    gap = end if added and text and not text.endswith(("\n", "\r")) else ""
    return old + (gap + added).encode(encoding)


class Sidecars:
    def __init__(
        self, paths: Sequence[str], existing: Literal["skip", "overwrite", "append"]
    ) -> None:
        folders = defaultdict(list)
        for path in paths:
            folders[absolute(path).parent].append(path)
        self._existing = existing
        self._files = {
            path: str(file) for item in folders.items() for path, file in _sidecars(*item)
        }

    def skips(self, path: str) -> bool:
        file = Path(self._files[path])
        try:
            return self._existing == "skip" and Path(path).is_file() and file.stat().st_size > 0
        except OSError:
            return False

    def add(self, result: Result, photo: Image.Image | None) -> None:
        path, lines = str(result.path), [caption.text for caption in result.captions]
        if not lines:
            log.warning("%s: no caption, so its .txt file is not written", path)
        elif not self.skips(path):  # Someone may have written it since the run began.
            try:
                self._write(Path(self._files[path]).resolve(), lines)
            except (UnicodeError, DataError) as error:
                raise DataError(f"{self._files[path]}: cannot append in its encoding") from error
            except OSError as error:
                if error.errno in (errno.ENOSPC, errno.EDQUOT):  # No other photo would fare better.
                    raise
                raise DataError(f"{self._files[path]}: {error.strerror}") from error

    def _write(self, file: Path, lines: Sequence[str]) -> None:
        old = file.read_bytes() if self._existing == "append" and file.exists() else b""
        with replacing(file) as scratch:
            scratch.write_bytes(_appended(old, lines))
            if file.exists():
                shutil.copymode(file, scratch)
