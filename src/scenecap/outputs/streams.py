"""Write entries as they come, to standard output or to a file, sparing its earlier results."""

import io
import logging
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TextIO

from PIL import Image

from scenecap.files.locking import hidden_twin
from scenecap.files.writing import has_content, is_device, naming, take_place
from scenecap.outputs.layouts import Layout
from scenecap.results import Result

log = logging.getLogger(__name__)


class Stream:
    """A context, so that even an interrupted run closes its list or its page.

    With `make_room`, nothing is written until there is a result, and that is called first.
    """

    def __init__(
        self, file: TextIO, layout: Layout, make_room: Callable[[], None] | None = None
    ) -> None:
        self._file, self._layout, self._separator = file, layout, ""
        self._make_room, self._held = make_room, list[str]()
        self.results, self.torn = 0, False

    def __enter__(self) -> "Stream":
        self._write(self._layout.head)
        return self

    def __exit__(self, *_: object) -> None:
        self._write(self._layout.tail)

    def add(self, result: Result, photo: Image.Image | None) -> None:
        entry = self._layout.entry(result, photo)
        if self._make_room and not self.results:
            self._make_room()
        self.results += 1
        self._add(entry)

    def add_failure(self, path: str, message: str) -> None:
        if (text := self._layout.failure(path, message)) is not None:
            self._add(text)

    def _add(self, entry: str) -> None:
        separator, self._separator = self._separator, self._layout.separator
        self._write(separator + entry)

    def _write(self, text: str) -> None:
        self._held.append(text)
        if self.results or not self._make_room:
            text, self._held = "".join(self._held), []
            try:
                self._file.write(text)
                self._file.flush()
            except OSError:
                self.torn = True
                raise


def _open(path: Path) -> TextIO:
    return path.open("a", encoding="utf-8", errors="backslashreplace", newline="")


@contextmanager
def appending(out: Path | None, layout: Layout) -> Iterator[Stream]:
    """A stream to the end of a file, or to standard output."""
    if out is None:
        if isinstance(sys.stdout, io.TextIOWrapper):
            # Redirected output is a file like any other, whatever the system's code page.
            encoding = None if sys.stdout.isatty() else "utf-8"
            sys.stdout.reconfigure(encoding=encoding, errors="backslashreplace")
        with Stream(sys.stdout, layout) as stream:
            yield stream
    else:
        with naming(out), _open(out) as file, Stream(file, layout) as stream:
            yield stream


@contextmanager
def starting(out: Path | None, layout: Layout, begun: Callable[[], None]) -> Iterator[Stream]:
    """A file from its start. What it held goes only once there is a result; `begun` is told then.

    The caller holds the file's lock.
    """
    if out is None or is_device(out):
        with appending(out, layout) as stream:
            yield stream
        return
    earlier = has_content(out)
    with (_whole if layout.tail else _line_by_line)(out, layout, earlier, begun) as stream:
        yield stream
    if earlier and not stream.results:
        log.warning("%s is left as it was, as there is no new result", out)


@contextmanager
def _line_by_line(
    out: Path, layout: Layout, earlier: bool, begun: Callable[[], None]
) -> Iterator[Stream]:
    """A stream that writes in place, so that a kill loses no finished line."""

    def make_room() -> None:
        os.truncate(out, 0)  # First, so that no kill can leave old records with new settings.
        begun()

    with naming(out), _open(out) as file:
        if not earlier:
            begun()
        with Stream(file, layout, make_room if earlier else None) as stream:
            yield stream


@contextmanager
def _whole(out: Path, layout: Layout, earlier: bool, begun: Callable[[], None]) -> Iterator[Stream]:
    """A list or a page is of no use without its end, so it gets its name only with that."""
    if out.exists():
        _open(out).close()  # A rename would get past a file's being read-only.
    stem = hidden_twin(out, "")
    for stale in stem.parent.glob(f"{stem.name}.*.part"):  # Of runs that were killed.
        with suppress(OSError):
            stale.unlink()
    scratch = hidden_twin(out, f".{os.getpid()}.part")
    with naming(out, scratch):
        file = _open(scratch)
        stream = Stream(file, layout)
        try:
            with file, stream:
                yield stream
        finally:
            if stream.torn or (earlier and not stream.results):
                scratch.unlink()
            else:
                take_place(scratch, out)
                begun()
