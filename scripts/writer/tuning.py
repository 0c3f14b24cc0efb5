"""Tune the adapter: first by imitation, and then on each round's marks."""

from collections.abc import Sequence
from pathlib import Path

from scenecap.files.versioned import save_weights
from scenecap.models.writer_config import load_adapter
from scenecap.runtime.int8_training import has_int8
from scenecap.runtime.progress import progress
from scenecap.training.config import TrainConfig
from scenecap.training.loop import fit
from scenecap.training.writer.objective import PhotoExamples, WriterObjective
from scenecap.vlm.smolvlm.adapter import new_adapter
from scenecap.vlm.smolvlm.torch_runtime import TorchLanguageModel
from scripts.writer.examples import imitated, marked
from scripts.writer.sources import Sources, rng_for

RANK = 16
_IMITATED, _TRIAL_SENTENCES = 850, 4


def adapter_file(work: Path, stage: int) -> Path:
    return work / f"adapter-{stage}.safetensors"


def _fit(sources: Sources, photos: Sequence[PhotoExamples], work: Path, stage: int) -> None:
    adapter = load_adapter(adapter_file(work, stage - 1)) if stage else new_adapter(RANK)
    model = TorchLanguageModel(adapter, "cpu", has_int8())
    config = TrainConfig(
        epochs=1,
        batch=3,
        learning_rate=3.5e-4 if stage else 8e-4,
        schedule="one-cycle",
        clip_norm=1.0,
    )
    objective = WriterObjective(model, sources.cache, unlikelihood_weight=0.6 if stage else 0.4)
    fit(objective, photos, config, work / f"stage-{stage}.state")
    save_weights(model.adapter, adapter_file(work, stage))


def imitate(sources: Sources, work: Path) -> None:
    """Stage 0. The earlier model's marks stand against the guessing that imitation teaches."""
    names, photos = sources.pools[0][-_IMITATED:], []
    for name in progress(names, len(names), "Examples"):
        rng = rng_for(name)
        examples = imitated(sources, name, rng, whole=True)
        if name in sources.trial:
            own = [*marked(sources, sources.trial[name])]
            examples += [own[index] for index in rng.permutation(len(own))[:_TRIAL_SENTENCES]]
        photos.append(PhotoExamples(sources.data / name, examples))
    _fit(sources, photos, work, 0)


def correct(sources: Sources, rows: dict[str, dict], work: Path, stage: int) -> None:
    """A later stage, from the marked samples of the stage before it."""
    photos = []
    for name, row in progress(rows.items(), len(rows), "Examples"):
        examples = [*marked(sources, row), *imitated(sources, name, rng_for(name, stage), False)]
        photos.append(PhotoExamples(sources.data / name, examples))
    _fit(sources, photos, work, stage)
