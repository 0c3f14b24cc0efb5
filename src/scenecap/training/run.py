"""`scenecap train`, from datasets to a model folder."""

import logging
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import torch
from torch import nn

from scenecap.describing.describer import word_vectors
from scenecap.describing.pointer import PointerDescriber
from scenecap.describing.subgraphs import SubgraphDescriber
from scenecap.errors import ModelError
from scenecap.model.checkpoint import Checkpoint
from scenecap.model.network import CaptionNetwork
from scenecap.model.pointer.network import PointerNetwork
from scenecap.reranking import Reranker
from scenecap.storage import read_settings, write_settings
from scenecap.training.config import Preset, TrainConfig
from scenecap.training.examples import Example
from scenecap.training.language_stage import LanguageVectors, fit_language_encoder
from scenecap.training.loop import Figures, fit
from scenecap.training.objective import CaptionObjective
from scenecap.training.pointer.objective import PointerObjective
from scenecap.training.prepared import Prepared
from scenecap.training.validation import validation_cider

log = logging.getLogger(__name__)
FORMAT_VERSION = 1
RUN_FILE = "training.json"


def check_folder(out: Path, preset: Preset, data: str | None = None) -> None:
    """`out` has to be new, empty, or this very run's; only the number of epochs may differ."""
    if not (out / RUN_FILE).exists():
        if out.is_file() or any(not path.name.startswith(".") for path in out.glob("*")):
            raise ModelError(f"{out}: exists and holds no training run; choose another --out")
        return
    earlier = read_settings(out / RUN_FILE, FORMAT_VERSION)
    differences = [
        f"{section}.{name}"
        for section in ("model", "training")
        for name, value in earlier["preset"][section].items()
        if name != "epochs" and value != getattr(getattr(preset, section), name, None)
    ]
    if data not in (None, earlier["data"]):
        differences.append("photos or captions")
    if differences:
        raise ModelError(
            f"{out}: holds a run with other {', '.join(differences)}; choose another --out"
        )


def _without_missing_boxes(config: TrainConfig, examples: Sequence[Example]) -> TrainConfig:
    wanted = config.region_weight or config.localisation_weight
    if not wanted or any(caption.boxed.any() for e in examples for caption in e.captions):
        return config
    log.warning("The data has no phrase boxes: training without the region and localisation losses")
    return replace(config, region_weight=0.0, localisation_weight=0.0)


def _subgraph_model(
    data: Prepared, preset: Preset, out: Path, device: str, language_state: Path
) -> tuple[SubgraphDescriber, nn.Module, Sequence[Any]]:
    """The model, its objective, and the objective's items."""
    heads, (vocabulary, examples) = data.cache.heads, data.examples
    Reranker(data.photo_features, data.captions()).save(out)
    config = _without_missing_boxes(preset.training, examples)
    torch.manual_seed(config.seed)
    network = CaptionNetwork(preset.model, len(vocabulary), word_vectors(heads)).to(device)
    objective = CaptionObjective(network, config, data.cache.graph).to(device)
    if preset.model.has_language_encoder:
        own = [text for texts in data.captions() for text in texts]
        others = [r.text for pool in data.text_only for scene in pool for r in scene.references]
        fit_language_encoder(network, vocabulary, own + others, config, language_state)
        objective.language = LanguageVectors(network, vocabulary, own)
    checkpoint = Checkpoint(network, vocabulary, preset.decoding)
    return SubgraphDescriber(heads, checkpoint), objective, examples


def _pointer_model(
    data: Prepared, preset: Preset, device: str
) -> tuple[PointerDescriber, nn.Module, Sequence[Any]]:
    heads, (vocabulary, lessons) = data.cache.heads, data.lessons
    if not any(p.boxes for scene, _ in data.train for r in scene.references for p in r.phrases):
        log.warning("The data has no phrase boxes: nouns find their nodes by label alone")
    torch.manual_seed(preset.training.seed)
    network = PointerNetwork(preset.model, vocabulary, word_vectors(heads))
    network.encoder.standardise_photos(torch.from_numpy(data.photo_features).float())
    objective = PointerObjective(network, preset.training, lessons, data.cache.graph).to(device)
    checkpoint = Checkpoint(network, vocabulary, preset.decoding)
    return PointerDescriber(heads, checkpoint), objective, range(len(lessons.photos))


def train(
    data: Prepared,
    preset: Preset,
    out: Path,
    device: str = "cpu",
    language_state: Path | None = None,
) -> None:
    """Train, or go on training, in `out`. It holds the epoch with the best validation CIDEr."""
    record: dict[str, Any] = {"preset": asdict(preset), "data": data.fingerprint()}
    check_folder(out, preset, record["data"])
    if not (out / RUN_FILE).exists():
        write_settings(out / RUN_FILE, record, FORMAT_VERSION)
    data.cache.heads.save(out)
    model: PointerDescriber | SubgraphDescriber
    if preset.model.pointer:
        model, objective, items = _pointer_model(data, preset, device)
    else:
        state = language_state or out / "stage1.state"
        model, objective, items = _subgraph_model(data, preset, out, device, state)

    def after_epoch(history: list[Figures], trace: list[Figures]) -> None:
        history[-1]["val_cider"] = validation_cider(model, data.val, data.cache)
        if history[-1]["val_cider"] >= max(epoch["val_cider"] for epoch in history):
            model.checkpoint.save(out)
        write_settings(out / RUN_FILE, record | {"epochs": history, "steps": trace}, FORMAT_VERSION)

    history = fit(objective, items, preset.training, out / "resume.state", after_epoch)
    best = max(reversed(range(len(history))), key=lambda epoch: history[epoch]["val_cider"])
    log.info("%s holds epoch %d, validation CIDEr %.1f", out, best + 1, history[best]["val_cider"])
