"""The two kinds of file that we store: versioned JSON, and safetensors with a checksum."""

import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from safetensors import SafetensorError, safe_open

from scenecap.errors import ModelError, ScenecapError, check_version
from scenecap.files.checksums import checksum
from scenecap.files.writing import replacing, sync

if TYPE_CHECKING:  # Commands that load no model read JSON through this module too.
    import numpy as np
    from torch import Tensor, nn

Upgrade: TypeAlias = Callable[[dict[str, Any]], dict[str, Any]]


def write_settings(path: Path, settings: Mapping[str, Any], version: int) -> None:
    with replacing(path) as scratch:
        text = json.dumps({"format_version": version, **settings}, indent=1)
        scratch.write_text(text + "\n", "utf-8")
        sync(scratch)


def read_settings(
    path: Path,
    version: int,
    upgrades: Mapping[int, Upgrade] | None = None,
    error: type[ScenecapError] = ModelError,
) -> dict[str, Any]:
    """The settings in format `version`. `upgrades[n]` turns format n into format n + 1."""
    try:
        settings = dict(json.loads(path.read_bytes()))
        found = settings.pop("format_version")
        while found < version:
            settings, found = (upgrades or {})[found](settings), found + 1
    except OSError as cause:
        hint = "; is this a scenecap model folder?" * (error is ModelError)
        raise error(f"{path}: {cause.strerror}{hint}") from cause
    except (ValueError, TypeError, KeyError, AttributeError) as cause:
        raise error(f"{path}: damaged, or not written by scenecap ({cause!r})") from cause
    check_version(found, version, path, error)
    return settings


def _checksum(tensors: Mapping[str, "np.ndarray"]) -> str:
    return checksum((tensors[name].tobytes() for name in sorted(tensors)), 64)


def write_tensors(path: Path, tensors: Mapping[str, "np.ndarray"], **notes: str) -> None:
    from safetensors.numpy import save

    packed = {name: own.astype(own.dtype, "C", copy=False) for name, own in tensors.items()}
    with replacing(path) as scratch:
        scratch.write_bytes(save(packed, {"sha256": _checksum(packed), **notes}))


def read_tensors(path: Path, version: int = 1) -> tuple[dict[str, "np.ndarray"], dict[str, str]]:
    """The tensors and the notes written with them. Any `format_version` has to be `version`."""
    try:
        with safe_open(path, "np") as file:
            notes = file.metadata() or {}
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except (OSError, SafetensorError, TypeError) as error:  # The last for a type that NumPy lacks.
        raise ModelError(f"{path}: missing or damaged ({error})") from error
    check_version(notes.get("format_version"), version, path, ModelError)
    if notes.pop("sha256", None) != _checksum(tensors):
        raise ModelError(f"{path}: damaged (its checksum does not match)")
    return tensors, notes


def write_weights(path: Path, weights: Mapping[str, "np.ndarray"], **notes: str) -> None:
    """Floats are stored in fp16."""
    halved = {name: w.astype("float16") for name, w in weights.items() if w.dtype.kind == "f"}
    write_tensors(path, {**weights, **halved}, **notes)


def as_arrays(tensors: Mapping[str, "Tensor"]) -> dict[str, "np.ndarray"]:
    return {name: tensor.numpy(force=True) for name, tensor in tensors.items()}


def save_weights(module: "nn.Module", path: Path, **notes: str) -> None:
    write_weights(path, as_arrays(module.state_dict()), **notes)


def load_weights(module: "nn.Module", path: Path) -> None:
    import torch

    tensors = {name: torch.from_numpy(own) for name, own in read_tensors(path)[0].items()}
    try:
        module.load_state_dict(tensors)
    except RuntimeError as error:
        raise ModelError(f"{path}: does not fit the settings beside it. {error}") from error
