"""A writer's settings, and the folder that stores them with its adapter."""

from dataclasses import asdict, dataclass
from pathlib import Path

from pydantic import PositiveInt

from scenecap.errors import ModelError
from scenecap.files.settings import Share, from_mapping
from scenecap.files.versioned import write_weights
from scenecap.models.checkpoint import read_config, write_config
from scenecap.runtime.exported import read_weights
from scenecap.vision.backbone import OWLVIT
from scenecap.vlm.smolvlm.adapter import Adapter
from scenecap.vlm.smolvlm.photo import Style
from scenecap.vlm.smolvlm.pretrained import SMOLVLM

ARCHITECTURE = "writer"
_BACKBONES = {"detector": OWLVIT.repository, "writer": SMOLVLM.repository}


@dataclass(frozen=True)
class WriterConfig(Style):
    rank: PositiveInt = 16
    caution: Share = 0.35
    """The least score of a caption."""
    own_nouns: tuple[str, ...] = ()
    """Its training captions' nouns that the verifier cannot know, and so does not check."""
    shipped: bool = False
    """Whether the verifier was fitted to this very adapter's sentences."""


def load_adapter(path: Path) -> Adapter:
    return read_weights(path)


def save_writer(folder: Path, config: WriterConfig, adapter: Adapter) -> None:
    write_weights(folder / "model.safetensors", adapter)
    write_config(folder, ARCHITECTURE, {"backbones": _BACKBONES, "writer": asdict(config)})


def load_writer(folder: Path) -> tuple[WriterConfig, Adapter]:
    path, settings = folder / "config.json", read_config(folder)
    try:
        config = from_mapping(WriterConfig, settings["writer"])
    except (KeyError, ValueError) as error:
        raise ModelError(f"{path}: damaged, or from a newer scenecap ({error!r})") from error
    if (named := settings.get("backbones")) != _BACKBONES:
        raise ModelError(f"{path}: has the backbones {named}, but scenecap {_BACKBONES}")
    adapter = load_adapter(weights := folder / "model.safetensors")
    if "b.0" not in adapter or len(adapter["b.0"]) != config.rank:
        raise ModelError(f"{weights}: does not fit the settings beside it")
    return config, adapter
