"""A folder of tensors, one safetensors file per photo, keyed by the photo's bytes."""

import hashlib
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save

from scenecap.errors import DataError, PhotoError
from scenecap.files import replacing

FORMAT_VERSION = 1


def photo_key(path: Path) -> str:
    """A digest of the file: a moved photo keeps its entry and an edited one gets a new entry."""
    try:
        return hashlib.sha256(path.read_bytes()).hexdigest()[:32]
    except OSError as error:
        raise PhotoError(f"{path}: {error.strerror}") from error


class TensorStore:
    """Entries are written atomically, so a killed run resumes where it stopped."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def _path(self, key: str) -> Path:
        return self.folder / key[:2] / f"{key}.safetensors"

    def get(self, key: str) -> dict[str, torch.Tensor] | None:
        """The entry, or None where it is missing or damaged and has to be computed again."""
        path = self._path(key)
        try:
            with safe_open(path, "pt") as file:
                version = (file.metadata() or {}).get("format_version")
                tensors = {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118
        except (FileNotFoundError, SafetensorError):
            return None
        if version != str(FORMAT_VERSION):
            raise DataError(
                f"{path}: cache format {version}, but this scenecap reads {FORMAT_VERSION}. "
                "Upgrade scenecap or use another cache folder."
            )
        return tensors

    def put(self, key: str, tensors: dict[str, torch.Tensor]) -> None:
        packed = {name: tensor.contiguous() for name, tensor in tensors.items()}
        with replacing(self._path(key)) as scratch:
            scratch.write_bytes(save(packed, {"format_version": str(FORMAT_VERSION)}))
