"""Write entries as they come, to standard output or to a file that one run has to itself."""

import io
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TextIO

from PIL import Image

from scenecap.errors import DataError
from scenecap.files.writing import naming
from scenecap.outputs.layouts import Layout
from scenecap.results import Result


@contextmanager
def open_output(out: Path | None) -> Iterator[TextIO]:
    """For appending: what the file holds is the caller's to keep or to empty."""
    if out is None:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")
        yield sys.stdout
        return
    out.parent.mkdir(parents=True, exist_ok=True)
    with (
        naming(out),
        out.open("a", encoding="utf-8", errors="backslashreplace", newline="") as file,
    ):
        if out.is_file():
            _lock(file, out)
        yield file


def _lock(file: TextIO, out: Path) -> None:
    """Two runs resuming one file would each add every photo. A kill releases the lock."""
    with suppress(ImportError, OSError):  # Windows and some network drives have no such locks.
        import fcntl

        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError as error:
            raise DataError(f"{out}: another run is writing to it") from error


class Stream:
    """A context, so that even an interrupted run closes its list or its page."""

    def __init__(self, file: TextIO, layout: Layout) -> None:
        self._file, self._layout, self._separator = file, layout, ""

    def __enter__(self) -> "Stream":
        self._file.write(self._layout.head)
        return self

    def __exit__(self, *_: object) -> None:
        self._file.write(self._layout.tail)
        self._file.flush()

    def add(self, result: Result, photo: Image.Image | None) -> None:
        self._write(self._layout.entry(result, photo))

    def add_failure(self, path: str, message: str) -> None:
        if (text := self._layout.failure(path, message)) is not None:
            self._write(text)

    def _write(self, text: str) -> None:
        self._file.write(self._separator + text)
        self._separator = self._layout.separator
        self._file.flush()
