"""Presets: what to build, how to train it and how to decode it, as TOML files."""

import tomllib
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from scenecap.errors import DataError, quoted
from scenecap.files.settings import Share, from_mapping
from scenecap.files.text import read_text
from scenecap.models.config import Decoding, ModelConfig
from scenecap.models.writer_config import WriterConfig

PRESETS = Path(__file__).parent.parent / "presets"


@dataclass(frozen=True)
class TrainConfig:
    """Defaults are Sub-GC's."""

    writer: bool = False
    """Train an adapter for the writer, and not a network that reads scene graphs."""
    epochs: PositiveInt = 35
    batch: PositiveInt = 64
    """Photos per step, each with all its captions."""
    learning_rate: PositiveFloat = 5e-4
    schedule: Literal["steps", "one-cycle", "plateau"] = "steps"
    """"steps" is the paper's: 300 warm-up steps, then × 0.8 every three epochs. "plateau" halves
    the rate after each epoch without a better validation CIDEr, and stops at three in a row."""
    weight_decay: NonNegativeFloat = 0.0
    clip_norm: PositiveFloat = 10.0
    scheduled_sampling: bool = True
    min_word_count: NonNegativeInt = 5
    seed: NonNegativeInt = 0

    reference_subgraphs: Literal["nouns", "boxes"] = "nouns"
    """A caption's nodes come from noun matching, or from its phrase boxes where it has them."""
    sgpn_weight: NonNegativeFloat = 1.0
    """At 0 the decoder trains on reference sub-graphs, as in the paper's supervised control."""

    region_weight: NonNegativeFloat = 0.0
    """CGRL eq. 10."""
    localisation_weight: NonNegativeFloat = 0.0
    """CGRL eq. 12."""

    node_alignment: NonNegativeFloat = 0.0
    """λ_N of CGRL eq. 5."""
    edge_alignment: NonNegativeFloat = 0.0
    """λ_E of CGRL eq. 5."""
    paired_alignment: NonNegativeFloat = 0.0
    """Weight of the distance between a photo's translated vectors and its own captions'."""
    language_epochs: PositiveInt = 2
    """The epochs of CGRL's first stage, which reconstructs captions from their graphs."""
    language_rate: PositiveFloat | None = None
    """Its learning rate, where that is not `learning_rate`."""
    pretrain_decoder: bool = False
    """The first stage trains the model's own decoder, and not one that is thrown away."""

    pointing_share: Share = 0.0
    """The share of captions that the pointer decoder learns as if nouns had been pointed at."""
    text_only: NonNegativeInt = 0
    """How many scenes without a photo it learns beside each photo, if the datasets have any."""

    self_critical_epochs: NonNegativeInt = 0
    """The epochs of its second stage, which learns from the rewards of sampled captions."""
    self_critical_rate: NonNegativeFloat = 1e-4
    reference_weight: NonNegativeFloat = 0.0
    """The weight of the first stage's loss during the second."""
    name_reward: NonNegativeFloat = 0.0
    """The reward for a rare noun that the references use, rightly boxed. Common ones earn less."""
    box_penalty: NonNegativeFloat = 0.0
    """The penalty for a noun that the references box elsewhere."""
    object_reward: NonNegativeFloat = 0.0
    """The reward for naming every class that a photo has instance boxes of."""
    false_penalty: NonNegativeFloat = 0.0
    """The penalty for naming such a class where it is absent."""
    pointing_reward: NonNegativeFloat = 0.0
    """The reward for naming what was pointed at as the references do. Omitting it costs as much."""

    def lasting(self, epochs: int) -> Self:
        """A copy with this many epochs, and a self-critical stage in proportion."""
        later = self.self_critical_epochs * epochs // self.epochs
        return replace(self, epochs=epochs, self_critical_epochs=later)


@dataclass(frozen=True)
class Preset:
    model: ModelConfig = field(default_factory=ModelConfig)
    training: TrainConfig = field(default_factory=TrainConfig)
    decoding: Decoding = field(default_factory=Decoding)
    writer: WriterConfig = field(default_factory=WriterConfig)

    @property
    def has_language_stage(self) -> bool:
        return self.model.has_language_encoder or self.training.pretrain_decoder


def _tables(name: str, folder: Path, trail: tuple[Path, ...]) -> dict[str, Any]:
    name = "writer" if name == "default" else name
    path = folder / name if name.endswith(".toml") else PRESETS / f"{name}.toml"
    if not name.endswith(".toml") and not path.exists():
        known = ", ".join(sorted(["default", *(file.stem for file in PRESETS.glob("*.toml"))]))
        raise DataError(f"no preset is called {quoted(name)}; choose {known}, or name a .toml file")
    if path.resolve() in trail:
        raise DataError(f"{path}: extends itself")
    try:
        own = tomllib.loads(read_text(path))
        parents = own.pop("extends", [])
        merged: dict[str, Any] = {}
        for parent in [parents] if isinstance(parents, str) else parents:
            for section, values in _tables(parent, path.parent, (*trail, path.resolve())).items():
                merged[section] = merged.get(section, {}) | values
        merged |= {section: merged.get(section, {}) | values for section, values in own.items()}
        if from_mapping(Preset, merged).training.writer and own.keys() & {"model", "decoding"}:
            raise ValueError(
                'the default model reads neither [model] nor [decoding]; try extends = "fast"'
            )
    except (ValueError, TypeError, AttributeError) as error:
        raise DataError(f"{path}: {error}") from error
    return merged


def load_preset(name: str) -> Preset:
    """A built-in preset or a .toml file. A file's `extends` names others that it overrides."""
    return from_mapping(Preset, _tables(name, Path(), ()))
