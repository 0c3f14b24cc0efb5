"""A trained network with its words and decoding settings, and the folder that stores it."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

from scenecap.errors import ModelError
from scenecap.language.vocabulary import Vocabulary
from scenecap.model.config import Decoding, ModelConfig
from scenecap.model.network import CaptionNetwork, WordVectors
from scenecap.settings import from_mapping
from scenecap.storage import load_weights, read_settings, save_weights, write_settings

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Checkpoint:
    network: CaptionNetwork
    vocabulary: Vocabulary
    decoding: Decoding

    def save(self, folder: Path) -> None:
        save_weights(self.network, folder / "model.safetensors")
        settings = {
            "model": asdict(self.network.config),
            "decoding": asdict(self.decoding),
            "words": self.vocabulary.words,
        }
        write_settings(folder / "config.json", settings, FORMAT_VERSION)

    @classmethod
    def load(cls, folder: Path, vectors: WordVectors) -> Self:
        path = folder / "config.json"
        settings = read_settings(path, FORMAT_VERSION)
        try:
            vocabulary = Vocabulary(settings["words"])
            config = from_mapping(ModelConfig, settings["model"])
            decoding = from_mapping(Decoding, settings["decoding"])
        except (KeyError, TypeError, ValueError) as error:
            raise ModelError(f"{path}: damaged, or from a newer scenecap ({error!r})") from error
        network = CaptionNetwork(config, len(vocabulary), vectors)
        load_weights(network, folder / "model.safetensors")
        return cls(network.eval(), vocabulary, decoding)
