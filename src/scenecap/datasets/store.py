"""A folder of tensors, one safetensors file per photo, keyed by the photo's bytes."""

import logging
import zlib
from pathlib import Path

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from scenecap.errors import PhotoError, check_version
from scenecap.files.checksums import checksum
from scenecap.files.writing import replacing

log = logging.getLogger(__name__)
FORMAT_VERSION = 1


def photo_bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise PhotoError(f"{path}: {(error.strerror or str(error)).lower()}") from error


def photo_key(data: bytes) -> str:
    """A digest of the file: a moved photo keeps its entry and an edited one gets a new entry."""
    return checksum([data], 32)


def _crc(key: str, tensors: dict[str, np.ndarray]) -> str:
    """A CRC-32 for speed, as an entry is checked on every read of every epoch."""
    value = zlib.crc32(key.encode())
    for name, tensor in sorted(tensors.items()):
        # The format names types as PyTorch does.
        value = zlib.crc32(f"{name} torch.{tensor.dtype} {list(tensor.shape)}".encode(), value)
        value = zlib.crc32(tensor.tobytes(), value)
    return f"{value:08x}"


class TensorStore:
    """Entries are written atomically, so a killed run resumes where it stopped."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def _path(self, key: str) -> Path:
        return self.folder / key[:2] / f"{key}.safetensors"

    def get(self, key: str) -> dict[str, np.ndarray] | None:
        """The entry, or None where it is missing or damaged and has to be computed again."""
        path = self._path(key)
        try:
            with safe_open(path, "np") as file:
                notes = file.metadata() or {}
                tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        except FileNotFoundError:
            return None
        except (SafetensorError, TypeError):  # The second for a type that NumPy lacks.
            notes, tensors = {}, {}
        version = notes.get("format_version", "")
        if version.isdecimal() and int(version):  # Anything else is damage.
            check_version(int(version), FORMAT_VERSION, path)
        expected = {"format_version": str(FORMAT_VERSION), "crc32": _crc(key, tensors)}
        # Entries from before the checksum note their version alone.
        if notes not in (expected, {"format_version": "1"}):
            log.warning("%s: a damaged cache entry, which is not used", path)
            return None
        return tensors

    def put(self, key: str, tensors: dict[str, np.ndarray]) -> None:
        packed = {name: np.asarray(tensor, order="C") for name, tensor in tensors.items()}
        notes = {"format_version": str(FORMAT_VERSION), "crc32": _crc(key, packed)}
        with replacing(self._path(key)) as scratch:
            scratch.write_bytes(save(packed, notes))
