"""The two kinds of file in a checkpoint: versioned JSON, and fp16 safetensors with a checksum."""

import hashlib
import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeAlias

from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor, nn

from scenecap.errors import ModelError
from scenecap.files.writing import replacing

Upgrade: TypeAlias = Callable[[dict[str, Any]], dict[str, Any]]


def write_settings(path: Path, settings: Mapping[str, Any], version: int) -> None:
    with replacing(path) as scratch:
        text = json.dumps({"format_version": version, **settings}, indent=1)
        scratch.write_text(text + "\n", "utf-8")


def read_settings(
    path: Path, version: int, upgrades: Mapping[int, Upgrade] | None = None
) -> dict[str, Any]:
    """The settings in format `version`. `upgrades[n]` turns format n into format n + 1."""
    try:
        settings = dict(json.loads(path.read_text("utf-8")))
        found = settings.pop("format_version")
        while found < version:
            settings, found = (upgrades or {})[found](settings), found + 1
    except OSError as error:
        raise ModelError(f"{path}: {error.strerror}; is this a scenecap model folder?") from error
    except (ValueError, TypeError, KeyError, AttributeError) as error:
        raise ModelError(f"{path}: damaged, or not written by scenecap ({error!r})") from error
    if found != version:
        raise ModelError(
            f"{path}: format {found}, but this scenecap reads up to {version}. Upgrade scenecap."
        )
    return settings


def _checksum(tensors: Mapping[str, Tensor]) -> str:
    digest = hashlib.sha256()
    for name in sorted(tensors):
        digest.update(tensors[name].numpy().tobytes())
    return digest.hexdigest()


def write_tensors(path: Path, tensors: Mapping[str, Tensor], **notes: str) -> None:
    packed = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    with replacing(path) as scratch:
        scratch.write_bytes(save(packed, {"sha256": _checksum(packed), **notes}))


def read_tensors(path: Path) -> tuple[dict[str, Tensor], dict[str, str]]:
    """The tensors and the notes written with them."""
    try:
        with safe_open(path, "pt") as file:
            notes = file.metadata() or {}
            tensors = {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118
    except (OSError, SafetensorError) as error:
        raise ModelError(f"{path}: missing or damaged ({error})") from error
    if notes.pop("sha256", None) != _checksum(tensors):
        raise ModelError(f"{path}: damaged (its checksum does not match)")
    return tensors, notes


def save_weights(module: nn.Module, path: Path) -> None:
    weights = module.state_dict().items()
    write_tensors(path, {name: w.half() if w.is_floating_point() else w for name, w in weights})


def load_weights(module: nn.Module, path: Path) -> None:
    tensors, _ = read_tensors(path)
    try:
        module.load_state_dict(tensors)
    except RuntimeError as error:
        raise ModelError(f"{path}: does not fit the settings beside it. {error}") from error
