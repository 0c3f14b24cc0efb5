"""One run at a time for each output file."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from scenecap.errors import DataError
from scenecap.files.writing import is_device


@contextmanager
def alone_with(path: Path) -> Iterator[None]:
    """Raises DataError if another run has `path`. A kill releases the lock.

    The lock is on a hidden file beside it, as `path` itself may be missing, or be replaced.
    filelock would leave that file among the user's own.
    """
    with ExitStack() as stack:
        # Windows and some network drives have no such locks.
        with suppress(ImportError, OSError):
            import fcntl

            if not is_device(path):
                lock = hidden_twin(path, ".lock")
                file = stack.enter_context(lock.open("ab"))
                try:
                    fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    ours = os.path.samestat(os.fstat(file.fileno()), lock.stat())
                except (BlockingIOError, FileNotFoundError):
                    ours = False
                except OSError:
                    ours = True
                if not ours:
                    raise DataError(f"{path}: another run is writing to it")
                stack.callback(lock.unlink, missing_ok=True)
        yield


def hidden_twin(path: Path, suffix: str) -> Path:
    """A name beside the real `path` that is the same in every run, and never too long."""
    real = Path(os.path.realpath(path))
    return real.with_name(f".{hashlib.sha256(os.fsencode(real.name)).hexdigest()[:16]}{suffix}")
