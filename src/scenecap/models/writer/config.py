"""A writer's settings, and the folder that stores them with its adapter."""

from dataclasses import asdict, dataclass
from pathlib import Path

from scenecap.errors import ModelError
from scenecap.files.settings import from_mapping, require_positive
from scenecap.files.versioned import load_weights, save_weights
from scenecap.models.checkpoint import read_config, write_config
from scenecap.models.writer.adapter import Adapter
from scenecap.models.writer.pretrained import SMOLVLM
from scenecap.models.writer.shape import WIDTH
from scenecap.vision.backbone import OWLVIT

ARCHITECTURE = "writer"
_PARTS = {
    "backbones": {"detector": OWLVIT.repository, "writer": SMOLVLM.repository},
    "widths": {"writer": WIDTH},
}


@dataclass(frozen=True)
class WriterConfig:
    rank: int = 16
    strength: float = 1.0
    """Of the adapter, for the first caption. Less keeps more of the pretrained model's words."""
    beam: int = 3
    token_bonus: float = 0.45
    """Added to a sentence's log-probability for each token."""
    node_reward: float = 2.0
    """Added to the first caption's log-probability for each sure node that it names; twice once the
    gate has passed it."""
    caution: float = 0.5
    """The least chance that a thing is there, for it to be named. At 0 there is no gate."""
    longest: int = 24
    """In tokens."""
    one_sentence: bool = True
    opening: str = ""
    """What all its training captions began with. It is always said, and never checked."""
    own_nouns: tuple[str, ...] = ()
    """Its training captions' nouns that neither witness knows, and so are not checked."""

    def __post_init__(self) -> None:
        require_positive(self, "rank", "beam", "longest")
        if not 0 <= self.caution <= 1:
            raise ValueError("caution must be between 0 and 1")


def save_writer(folder: Path, config: WriterConfig, adapter: Adapter) -> None:
    save_weights(adapter, folder / "model.safetensors")
    write_config(folder, ARCHITECTURE, _PARTS | {"writer": asdict(config)})


def load_writer(folder: Path) -> tuple[WriterConfig, Adapter]:
    path, settings = folder / "config.json", read_config(folder)
    try:
        config = from_mapping(WriterConfig, settings["writer"])
    except (KeyError, ValueError) as error:
        raise ModelError(f"{path}: damaged, or from a newer scenecap ({error!r})") from error
    for part, own in _PARTS.items():
        if settings.get(part) != own:
            raise ModelError(f"{path}: has the {part} {settings.get(part)}, but scenecap {own}")
    adapter = Adapter(config.rank)
    load_weights(adapter, folder / "model.safetensors")
    return config, adapter
