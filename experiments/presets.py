"""The settings of each experiment, and which experiments can share CGRL's first stage."""

from dataclasses import replace
from pathlib import Path

from scenecap.training.config import Preset, load_preset


def preset_of(experiment: str) -> Preset:
    """For a name such as "flickr8k/cgrl", or "flickr8k/cgrl@1" for another seed than 0."""
    name, _, seed = experiment.partition("@")
    preset = load_preset(str(Path(__file__).parent / f"{name}.toml"))
    return replace(preset, training=replace(preset.training, seed=int(seed or 0)))


def language_state(folder: Path, preset: Preset) -> Path:
    """One file for all the presets whose first stage trains the same layers on the same input.

    A pretrained decoder is most of the model, so seeds that shared one would vary too little.
    """
    reads = "graphs" if preset.model.has_language_encoder else preset.model.consensus
    decoder = f"-decoder-{preset.training.seed}" if preset.training.pretrain_decoder else ""
    return folder / f"stage1-{reads}{decoder}.state"
