"""Pretrained models from the Hugging Face hub, checked against the files that we tested."""

import errno
import hashlib
import json
import logging
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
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


def download(model: Pretrained, only: Sequence[str] = ()) -> Path:
    """The folder of the model's files, fetched if need be. It is offline once they are sound.

    Every file is read and checked, or `only` those that the caller is going to use.
    """
    folder, names = _cached_folder(model), only or list(model.files)
    if folder is None or not all((folder / name).is_file() for name in names):
        log.warning("Downloading %s, %s (%d MB)", model.role, model.repository, model.megabytes)
        folder = _fetch(model)
    verdicts = {name: _verdict(folder / name, model.files[name]) for name in names}
    if wrong := [name for name in names if verdicts[name] is None]:
        log.warning("%s: damaged or changed; downloading it again", _listed(model, wrong))
        folder = _fetch(model, again=wrong)
        verdicts = {name: _verdict(folder / name, model.files[name], fresh=True) for name in names}
    if damaged := [name for name in names if verdicts[name] is None]:
        raise ModelError(
            f"{_listed(model, damaged)}: damaged, even when downloaded again. "
            "A proxy or a mirror may hold a bad copy."
        )
    if other := [name for name in names if verdicts[name] == "untested"]:
        log.warning(
            "%s: not the version that scenecap was tested with, so results may differ",
            _listed(model, other),
        )
    return folder


def _listed(model: Pretrained, names: Sequence[str]) -> str:
    return f"{', '.join(names)} of {model.repository}"


def _folder_of(path: str, name: str) -> Path:
    return Path(path).parents[name.count("/")]


def _cached_folder(model: Pretrained) -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    for name in model.files:
        with suppress(OSError):  # Fetching will name the cause.
            if isinstance(path := try_to_load_from_cache(model.repository, name), str):
                return _folder_of(path, name)
    return None


def _fetch(model: Pretrained, again: Sequence[str] = ()) -> Path:
    """What the cache lacks, and the files in `again`, all from one commit."""
    from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url

    try:
        # This fails at once and with the true cause, where a download would keep trying.
        get_hf_file_metadata(hf_hub_url(model.repository, next(iter(model.files))))
        commit = None
        for name in model.files:
            path = hf_hub_download(
                model.repository, name, revision=commit, force_download=name in again
            )
            folder = _folder_of(path, name)
            commit = folder.name
    except Exception as error:  # The hub client raises its HTTP library's errors as they are.
        state = f"has a damaged or changed {', '.join(again)}" if again else "is not cached"
        command = ["hf download", model.repository, *(again or model.files)]
        command += ["--force-download"] * bool(again)
        raise ModelError(
            f"{model.role} {model.repository} ({model.megabytes} MB) {state}, and could not be "
            f"downloaded: {hub_failure(error)}. Mend that, or run `{' '.join(command)}` on another "
            "machine and copy its ~/.cache/huggingface folder here."
        ) from error
    return folder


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
        cause = cause.__cause__
    return f"the hub cannot be reached ({type(error).__name__}); check the network"


def _digest(path: Path, algorithm: Any) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, algorithm).hexdigest()
    except OSError as error:
        raise ModelError(f"{path}: {error.strerror}") from error


def _verdict(path: Path, sha256: str, fresh: bool = False) -> str | None:
    """Is it "tested"? Or "untested": sound, but different when `fresh` from the hub? Else None.

    SHA-256 takes seconds a gigabyte, so a verdict is noted under the far quicker XXH3 of the file.
    """
    note = cache_home() / "verified" / f"{sha256}-{_digest(path, xxh3_128)}"
    for verdict in ("tested", "untested"):
        with suppress(OSError):
            if note.with_suffix(f".{verdict}").exists():
                return verdict
    found = _digest(path, "sha256")
    if found != sha256 and not (fresh and _is_sound(path, found)):
        return None
    verdict = "tested" if found == sha256 else "untested"
    with suppress(OSError):  # Without the note, the next check is only slower.
        note.parent.mkdir(parents=True, exist_ok=True)
        note.with_suffix(f".{verdict}").touch()
    return verdict


def _is_sound(path: Path, sha256: str) -> bool:
    # The hub's cache names a large file by the SHA-256 that the hub gave for it.
    stated = path.readlink().name if path.is_symlink() else ""
    if re.fullmatch("[0-9a-f]{64}", stated) and stated != sha256:
        return False
    try:
        if path.suffix == ".json":
            json.loads(path.read_bytes())
        elif path.suffix == ".safetensors":
            safe_open(path, "np")
    except (ValueError, SafetensorError):
        return False
    return True
