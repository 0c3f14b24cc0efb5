"""The guard that no output of a run is one of its inputs, by any name."""

import os
import stat
import sys
from collections.abc import Hashable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from scenecap.errors import DataError


class OverwriteError(DataError):
    """A run would replace a file that it must not. Nothing has been written."""


def _identity(path: str | Path) -> Hashable | None:
    """Equal for a file's links and spellings. None for a device, a folder or nothing."""
    try:
        status = os.stat(path)  # noqa: PTH116  Path would take "" for a folder.
    except (OSError, ValueError):
        return None
    if not stat.S_ISREG(status.st_mode):
        return None
    # Some network drives give every file the number 0.
    return status.st_dev, status.st_ino or os.path.normcase(os.path.realpath(path))


class Guard:
    """Knows the files that a run may replace. None stands for an option that was not given."""

    def __init__(self, outputs: Iterable[Path | None]) -> None:
        self._existing = {key: path for path in outputs if path and (key := _identity(path))}

    def check(self, inputs: Iterable[str | Path | None]) -> None:
        for path in inputs if self._existing else ():
            if path and (output := self._existing.get(_identity(path))):
                alias = "" if str(output) == str(path) else f" ({path})"
                raise OverwriteError(f"{output}: writing it would overwrite an input{alias}")

    @contextmanager
    def watching(self) -> Iterator[None]:
        """Check every file that the block opens. Only a reader knows which of a folder it needs."""
        opened: list[str] = []
        watching = True

        def note(event: str, arguments: tuple[Any, ...]) -> None:
            if watching and event == "open" and not isinstance(arguments[0], int):
                opened.append(os.fsdecode(arguments[0]))

        if self._existing:
            sys.addaudithook(note)  # There is no way to remove one.
        try:
            yield
        finally:
            watching = False
        self.check(opened)
        opened.clear()


def check_distinct(outputs: Iterable[Path | None]) -> None:
    """Refuse two outputs with one name, as only the later would be left."""
    seen = set()
    for path in filter(None, outputs):
        if (real := os.path.realpath(path)) in seen and (_identity(path) or not path.exists()):
            raise OverwriteError(f"{path}: is named for two outputs")
        seen.add(real)
