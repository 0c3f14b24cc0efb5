"""A trained network with its words and decoding settings, and the folder that stores it."""

from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Generic, Self, TypeVar

from scenecap.errors import ModelError
from scenecap.files.settings import from_mapping
from scenecap.files.versioned import load_weights, read_settings, save_weights, write_settings
from scenecap.language.names import NameVocabulary
from scenecap.language.vocabulary import Vocabulary
from scenecap.models.config import Decoding, ModelConfig
from scenecap.models.papers.network import CaptionNetwork, WordVectors
from scenecap.models.pointer.network import PointerNetwork

FORMAT_VERSION = 1
N = TypeVar("N", CaptionNetwork, PointerNetwork)
V = TypeVar("V", Vocabulary, NameVocabulary)


def _build(config: ModelConfig, vocabulary: Any, vectors: WordVectors) -> Any:
    if config.pointer:
        return PointerNetwork(config, vocabulary, vectors).eval()
    return CaptionNetwork(config, len(vocabulary), vectors).eval()


@dataclass(frozen=True)
class Checkpoint(Generic[N, V]):
    network: N
    vocabulary: V
    decoding: Decoding

    def save(self, folder: Path) -> None:
        save_weights(self.network, folder / "model.safetensors")
        settings = {
            "model": asdict(self.network.config),
            "decoding": asdict(self.decoding),
            "words": self.vocabulary.words,
        }
        write_settings(folder / "config.json", settings, FORMAT_VERSION)

    def reading(self, vectors: WordVectors) -> Self:
        """The same weights, with other tables of labels behind them."""
        network = _build(self.network.config, self.vocabulary, vectors).to(self.network.device)
        network.load_state_dict(self.network.state_dict())
        return replace(self, network=network)


def load_checkpoint(folder: Path, vectors: WordVectors) -> Checkpoint[Any, Any]:
    path = folder / "config.json"
    settings = read_settings(path, FORMAT_VERSION)
    try:
        config = from_mapping(ModelConfig, settings["model"])
        vocabulary: Any = (NameVocabulary if config.pointer else Vocabulary)(settings["words"])
        decoding = from_mapping(Decoding, settings["decoding"])
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise ModelError(f"{path}: damaged, or from a newer scenecap ({error!r})") from error
    network = _build(config, vocabulary, vectors)
    load_weights(network, folder / "model.safetensors")
    return Checkpoint(network, vocabulary, decoding)
