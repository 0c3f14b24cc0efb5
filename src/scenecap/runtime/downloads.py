"""Pretrained models from the Hugging Face hub. Only the files that we tested are ever used."""

import errno
import hashlib
import logging
import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from xxhash import xxh3_128

from scenecap.errors import ModelError
from scenecap.files.writing import cache_home

log = logging.getLogger(__name__)
_CANNOT_WRITE = (errno.ENOSPC, errno.EDQUOT, errno.EROFS)


@dataclass(frozen=True)
class Pretrained:
    """Files are known by their content, as a mirror may number its commits differently."""

    role: str
    """What a user knows it as, such as "the detector"."""
    repository: str
    files: Mapping[str, str]
    """Each file's name → its SHA-256."""
    megabytes: int
    revision: str = "main"
    """The hub's commit that has these files. A mirror that lacks it is asked for `main`."""


def download(model: Pretrained, only: Sequence[str] = ()) -> Path:
    """The folder of the model's files, fetched unless some cached snapshot has them.

    Every file is read and checked, or `only` those that the caller is going to use.
    """
    from huggingface_hub.constants import HF_HUB_CACHE

    def untested(folder: Path) -> list[str]:
        return [n for n in only or model.files if not _has_sha256(folder / n, model.files[n])]

    snapshots = Path(HF_HUB_CACHE, f"models--{model.repository.replace('/', '--')}", "snapshots")
    for folder in sorted(snapshots.glob("*"), key=lambda folder: folder.name != model.revision):
        if not untested(folder):
            return folder
    log.warning("Downloading %s, %s (%d MB)", model.role, model.repository, model.megabytes)
    folder = _fetch(model, list(model.files))
    # The cache names a large file by the hub's SHA-256. One that has it would only come back alike.
    paths = {name: (folder / name).resolve() for name in untested(folder)}
    if damaged := [name for name, path in paths.items() if not _has_sha256(path, path.name)]:
        log.warning("%s of %s: damaged; downloading again", ", ".join(damaged), model.repository)
        folder = _fetch(model, damaged, force=True)
    if wrong := untested(folder):
        raise ModelError(
            f"{', '.join(wrong)} of {model.repository}: not the version that scenecap was made "
            "for. Either a proxy or a mirror (HF_ENDPOINT) holds another copy, or the model has "
            "changed and scenecap needs an update."
        )
    return folder


def _commit(model: Pretrained) -> str:
    """This fails with the true cause, where a download would fall back on a partial snapshot."""
    from huggingface_hub import HfApi
    from huggingface_hub.constants import HF_HUB_DOWNLOAD_TIMEOUT as TIMEOUT
    from huggingface_hub.errors import HfHubHTTPError

    try:
        found = HfApi().model_info(model.repository, revision=model.revision, timeout=TIMEOUT)
    except HfHubHTTPError:
        found = HfApi().model_info(model.repository, timeout=TIMEOUT)
    return str(found.sha)


def _fetch(model: Pretrained, names: list[str], force: bool = False) -> Path:
    from huggingface_hub import snapshot_download
    from huggingface_hub.constants import HF_HUB_CACHE

    try:
        folder = snapshot_download(
            model.repository, revision=_commit(model), allow_patterns=names, force_download=force
        )
    except Exception as error:  # The hub client raises its HTTP library's errors as they are.
        # Only hub/ is named, because the folder above it holds the user's access token.
        raise ModelError(
            f"{model.role} {model.repository} ({model.megabytes} MB) is missing from the cache or "
            f"damaged, and could not be downloaded: {hub_failure(error)}. Mend that, or run "
            f"`hf download {model.repository} {' '.join(model.files)} --revision {model.revision}` "
            f"on another machine and copy what its ~/.cache/huggingface/hub holds to {HF_HUB_CACHE}"
        ) from error
    return Path(folder)


def hub_id(name: str | os.PathLike[str]) -> tuple[str, str | None] | None:
    """The repository and the revision of "owner/name[@revision]"."""
    found = re.fullmatch(r"(\w[\w.-]*/[\w.-]+)(?:@(\w[\w./-]*))?", str(name))
    # A mistyped folder under one that exists is not sent to the hub.
    return (found[1], found[2]) if found and not Path(found[1]).parent.exists() else None


def hub_failure(error: BaseException) -> str:
    """Why the hub's client failed. It wraps most causes in an error that blames the network."""
    from huggingface_hub.errors import HfHubHTTPError, OfflineModeIsEnabled

    cause: BaseException | None = error
    while cause:
        if isinstance(cause, OfflineModeIsEnabled):
            return "HF_HUB_OFFLINE is set"
        if isinstance(cause, HfHubHTTPError):
            status = cause.response.status_code
            if status in (401, 403):
                return f"the hub or a proxy refused access (HTTP {status}); check HF_TOKEN"
            return f"the hub {'does not have it' if status == 404 else 'failed'} (HTTP {status})"
        if isinstance(cause, OSError) and (cause.filename or cause.errno in _CANNOT_WRITE):
            where = cause.filename or "the cache"
            return f"cannot write {where} ({cause.strerror}); set HF_HOME to a writable folder"
        if isinstance(cause, ImportError) and "socks" in str(cause):
            return "a SOCKS proxy is set, which needs `pip install socksio`"
        if isinstance(cause, ImportError | ValueError) and not cause.__cause__:
            return str(cause).rstrip(".")  # Such as a malformed proxy address or certificate.
        cause = cause.__cause__
    return f"the hub cannot be reached ({type(error).__name__}); check the network"


def _digest(path: Path, algorithm: Any) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, algorithm).hexdigest()
    except OSError as error:
        raise ModelError(f"{path}: {error.strerror}") from error


def _has_sha256(path: Path, sha256: str) -> bool:
    """SHA-256 takes seconds a gigabyte, so a match is noted under the file's far quicker XXH3."""
    if not path.is_file():
        return False
    note = cache_home() / "verified" / f"{sha256}-{_digest(path, xxh3_128)}.tested"
    with suppress(OSError):
        if note.exists():
            return True
    if _digest(path, "sha256") != sha256:
        return False
    with suppress(OSError):  # Without the note, the next check is only slower.
        note.parent.mkdir(parents=True, exist_ok=True)
        note.touch()
    return True
