"""A model folder's config.json, and the checkpoint of a network that reads scene graphs."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Generic, Self, TypeVar

from scenecap.errors import ModelError
from scenecap.files.settings import from_mapping
from scenecap.files.versioned import load_weights, read_settings, save_weights, write_settings
from scenecap.language.names import NameVocabulary
from scenecap.language.vocabulary import Vocabulary
from scenecap.models.config import Decoding, ModelConfig
from scenecap.vision.heads import GraphInputs

FORMAT_VERSION = 3
N = TypeVar("N", bound=Any)
"""A network that is built from a ModelConfig, a vocabulary and GraphInputs."""
V = TypeVar("V", Vocabulary, NameVocabulary)


def _name_the_parts(settings: dict[str, Any]) -> dict[str, Any]:
    """Format 1 knew one detector, and two architectures."""
    return settings | {
        "architecture": "pointer" if settings["model"].get("pointer") else "papers",
        "backbones": {"detector": "google/owlvit-base-patch32"},
        "widths": {"features": 768, "words": 512},
    }


def _drop_search_rewards(settings: dict[str, Any]) -> dict[str, Any]:
    """Format 2's writer had rewards in its search, and a caution for nouns and not sentences."""
    if settings["architecture"] != "writer":
        return settings
    dropped = ("token_bonus", "node_reward", "caution")
    return settings | {"writer": {k: v for k, v in settings["writer"].items() if k not in dropped}}


def read_config(folder: Path) -> dict[str, Any]:
    """The config in today's format, which always has an "architecture" and "backbones"."""
    upgrades = {1: _name_the_parts, 2: _drop_search_rewards}
    return read_settings(folder / "config.json", FORMAT_VERSION, upgrades)


def write_config(folder: Path, architecture: str, settings: Mapping[str, Any]) -> None:
    named = {"architecture": architecture, **settings}
    write_settings(folder / "config.json", named, FORMAT_VERSION)


def _parts(inputs: GraphInputs) -> dict[str, Any]:
    widths = {"features": inputs.feature_size, "words": inputs.labels.shape[1]}
    return {"backbones": {"detector": inputs.backbone}, "widths": widths}


@dataclass(frozen=True)
class Checkpoint(Generic[N, V]):
    network: N
    vocabulary: V
    decoding: Decoding
    inputs: GraphInputs

    def save(self, folder: Path) -> None:
        config = self.network.config
        save_weights(self.network, folder / "model.safetensors")
        settings = _parts(self.inputs) | {
            "model": asdict(config),
            "decoding": asdict(self.decoding),
            "words": self.vocabulary.words,
        }
        write_config(folder, "pointer" if config.pointer else "papers", settings)

    @classmethod
    def load(cls, folder: Path, inputs: GraphInputs, network: type[N], vocabulary: type[V]) -> Self:
        path, settings = folder / "config.json", read_config(folder)
        try:
            config = from_mapping(ModelConfig, settings["model"])
            words = vocabulary(settings["words"])
            decoding = from_mapping(Decoding, settings["decoding"])
        except (KeyError, TypeError, ValueError, AttributeError) as error:
            raise ModelError(f"{path}: damaged, or from a newer scenecap ({error!r})") from error
        for part, given in _parts(inputs).items():
            if settings.get(part) != given:
                raise ModelError(f"{path}: has the {part} {settings.get(part)}, its heads {given}")
        built = network(config, words, inputs).eval()
        load_weights(built, folder / "model.safetensors")
        return cls(built, words, decoding, inputs)

    def reading(self, inputs: GraphInputs) -> Self:
        """The same weights, with other tables of labels behind them."""
        old = self.network
        network = type(old)(old.config, self.vocabulary, inputs).eval().to(old.device)
        network.load_state_dict(old.state_dict())
        return replace(self, network=network, inputs=inputs)
