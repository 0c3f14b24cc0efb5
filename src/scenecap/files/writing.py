"""Where caches live, and writes that a kill cannot leave half done."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def cache_home() -> Path:
    """The folder for converted detectors and features: $SCENECAP_CACHE or ~/.cache/scenecap."""
    if chosen := os.environ.get("SCENECAP_CACHE"):
        return Path(chosen)
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "scenecap"


def absolute(path: str | Path) -> Path:
    """Without following links, which are photos of their own."""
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
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` only if the block completes."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{uuid.uuid4().hex}.part")
    try:
        with naming(path, scratch):
            yield scratch
            scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)
