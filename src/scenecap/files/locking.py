"""One run at a time for each output file or folder."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from scenecap.errors import DataError
from scenecap.files.checksums import checksum
from scenecap.files.writing import SCRATCH_FILES, is_device


def _remove(file: Path) -> None:
    with suppress(OSError):  # Windows keeps a file that is open; filelock removes its own there.
        file.unlink()


@contextmanager
def _locked(lock: Path, name: Path) -> Iterator[None]:
    """Raises DataError if another run has the lock. A kill releases it."""
    with ExitStack() as stack:
        try:
            stack.enter_context(FileLock(lock, blocking=False))
            stack.callback(_remove, lock)
        except Timeout as error:
            raise DataError(f"{name}: another run is writing to it") from error
        except OSError:  # Some network drives have no locks.
            pass
        yield


@contextmanager
def alone_with(path: Path) -> Iterator[None]:
    """Lock a file through a hidden one beside it, as it may itself be missing, or be replaced."""
    with ExitStack() if is_device(path) else _locked(hidden_twin(path, ".lock"), path):
        yield


@contextmanager
def alone_in(folder: Path) -> Iterator[None]:
    """Lock a folder, and clear it of the half-written files that killed processes have left."""

    def clear() -> None:
        for file in folder.glob(SCRATCH_FILES):
            _remove(file)

    is_new = not folder.exists()
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with _locked(folder / ".lock", folder), ExitStack() as stack:
            clear()
            stack.callback(clear)
            yield
    finally:
        if is_new:
            with suppress(OSError):  # It goes only if nothing has been written.
                folder.rmdir()


def hidden_twin(path: Path, suffix: str) -> Path:
    """A name beside the real `path` that is the same in every run, and never too long."""
    real = Path(os.path.realpath(path))
    return real.with_name(f".{checksum([os.fsencode(real.name)])}{suffix}")
