"""Where caches live, and writes that a kill cannot leave half done."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

SCRATCH_FILES = f".{'[0-9a-f]' * 32}.part"
"""The glob pattern of the files that are being written here, which a kill leaves behind."""


def cache_home() -> Path:
    """The folder for converted detectors and features: $SCENECAP_CACHE or ~/.cache/scenecap."""
    if chosen := os.environ.get("SCENECAP_CACHE"):
        return Path(chosen)
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "scenecap"


def absolute(path: str | Path) -> Path:
    """The absolute path. Links are not followed, as they are photos of their own."""
    return Path(os.path.abspath(path))  # noqa: PTH100


@contextmanager
def naming(path: Path, scratch: Path | None = None) -> Iterator[None]:
    """Name `path` in a system error that names no file, as on a full disk, or only `scratch`."""
    try:
        yield
    except OSError as error:
        if error.errno and error.filename in (None, scratch, str(scratch)):
            error.filename = str(path)
        raise


@contextmanager
def _scratch_for(path: Path) -> Iterator[Path]:
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{uuid.uuid4().hex}.part")
    try:
        with naming(path, scratch):
            yield scratch
    finally:
        scratch.unlink(missing_ok=True)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` only if the block completes."""
    with _scratch_for(path) as scratch:
        yield scratch
        scratch.replace(path)


def sync(path: Path) -> None:
    """Put a file's content on the disk, so that no power cut can leave its name without it."""
    with path.open("r+b") as file:
        os.fsync(file.fileno())


def is_device(path: Path) -> bool:
    """Whether it is like /dev/null or a pipe, which is written to and never replaced."""
    return path.exists() and not path.is_file() and not path.is_dir()


def has_content(path: Path) -> bool:
    return path.is_file() and path.stat().st_size > 0


def take_place(scratch: Path, path: Path) -> None:
    """Give a user's file new content, keeping its permissions and any link that leads to it."""
    if path.exists():
        with suppress(PermissionError):  # Memory cards have no permissions to set.
            shutil.copymode(path, scratch)
    scratch.replace(os.path.realpath(path))


@contextmanager
def rewriting(path: Path) -> Iterator[Path]:
    """As `replacing`, but for a user's file, which `take_place` replaces."""
    with _scratch_for(Path(os.path.realpath(path))) as scratch:
        yield scratch
        take_place(scratch, path)


def rewrite(path: Path, data: bytes) -> None:
    """Write a user's file whole or not at all."""
    if is_device(path):
        path.write_bytes(data)
        return
    with rewriting(path) as scratch:
        scratch.write_bytes(data)
