"""Turn what a user types for a model or a device into a loaded model."""

import hashlib
import os
import re
from pathlib import Path

import torch

from scenecap.describing.describer import Describer, word_vectors
from scenecap.describing.pointer import PointerDescriber
from scenecap.describing.subgraphs import SubgraphDescriber
from scenecap.errors import ModelError
from scenecap.model.checkpoint import load_checkpoint
from scenecap.reranking import Reranker
from scenecap.vision.heads import GraphHeads

SHIPPED = Path(__file__).parent / "weights"


def find_model(name: str | os.PathLike[str]) -> Path:
    """The folder for "default" (the shipped model), a path, or a hub id such as "owner/name"."""
    if name == "default":
        return SHIPPED
    path = Path(name).expanduser()
    if path.is_dir():
        return path
    # A mistyped folder under one that exists is not sent to the hub.
    if not re.fullmatch(r"\w[\w.-]*/[\w.-]+", str(name)) or path.parent.exists():
        raise ModelError(f"{name}: no such model folder")
    from huggingface_hub import snapshot_download

    try:
        return Path(snapshot_download(str(name), allow_patterns=["*.json", "*.safetensors"]))
    except Exception as error:  # The hub client raises its HTTP library's errors as they are.
        raise ModelError(
            f"{name}: no such folder, and the hub did not supply it ({type(error).__name__})"
        ) from error


def model_digest(folder: Path) -> str:
    """The same for two folders only if they caption alike."""
    digest = hashlib.sha256()
    for part in ("config", "model", "heads", "reranking"):
        for path in sorted(folder.glob(f"{part}.*")):
            digest.update(path.read_bytes())
    return digest.hexdigest()[:16]


def load_describer(folder: Path, device: str = "cpu") -> Describer:
    heads = GraphHeads.load(folder)
    checkpoint = load_checkpoint(folder, word_vectors(heads))
    checkpoint.network.to(device)
    if checkpoint.network.config.pointer:
        return PointerDescriber(heads, checkpoint, int8=device == "cpu")
    return SubgraphDescriber(heads, checkpoint, Reranker.load(folder))


def find_device(name: str) -> str:
    """A device that works. "auto" is CUDA where there is one, else the CPU."""
    if name == "auto":
        return "cuda" if torch.cuda.is_available() else "cpu"
    try:
        device = torch.zeros(1, device=name).device
    except (RuntimeError, AssertionError, ImportError) as error:
        raise ModelError(f"device {name!r} is not available here; try cpu") from error
    return "cpu" if device.type == "cpu" else name
