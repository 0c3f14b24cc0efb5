"""`scenecap train`, from datasets to a model folder."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Self

from scenecap.datasets.features import FeatureCache
from scenecap.datasets.scenes import Scene
from scenecap.errors import ModelError
from scenecap.files.versioned import read_settings, write_settings
from scenecap.metrics.cider import cider
from scenecap.models.config import ModelConfig
from scenecap.models.graph_family import Describer
from scenecap.training.config import Preset
from scenecap.training.loop import Figures, fit
from scenecap.training.prepared import Prepared
from scenecap.training.process_group import ProcessGroup
from scenecap.training.stages import Stage, pointer_stages, self_critical_state, subgraph_stages
from scenecap.vision.heads import GraphHeads

log = logging.getLogger(__name__)
FORMAT_VERSION = 1
RUN_FILE = "training.json"
_VALIDATION_BATCH = 64
_LENGTHS = ("epochs", "self_critical_epochs")


def as_begun(out: Path, preset: Preset) -> Preset:
    """A switch that is newer than the run in `out` takes its default, as that run had it."""
    if not (out / RUN_FILE).exists():
        return preset
    begun = read_settings(out / RUN_FILE, FORMAT_VERSION)["preset"]
    newer = {k: value for k, value in asdict(ModelConfig()).items() if k not in begun["model"]}
    training = preset.training
    if "pretrain_decoder" not in begun["training"]:
        training = replace(training, pretrain_decoder=False)
    return replace(preset, model=replace(preset.model, **newer), training=training)


def check_folder(out: Path, preset: Preset, digests: Sequence[str] = ()) -> None:
    """`out` has to be new, empty, or this very run's; only the number of epochs may differ."""
    if not (out / RUN_FILE).exists():
        if out.is_file() or any(not path.name.startswith(".") for path in out.glob("*")):
            raise ModelError(f"{out}: exists and holds no training run; choose another --out")
        return
    earlier = read_settings(out / RUN_FILE, FORMAT_VERSION)
    if preset.training.writer and not earlier["preset"]["training"].get("writer"):
        raise ModelError(
            f"{out}: holds a run of another model than default; to go on, name it as it is "
            "called now, such as --preset fast or --from fast"
        )
    differences = [
        f"{section}.{name}"
        for section in ("model", "training")
        for name, value in earlier["preset"][section].items()
        if name not in _LENGTHS and value != getattr(getattr(preset, section), name, None)
    ]
    if digests and earlier["data"] not in digests:
        differences.append("photos, captions or --from model")
    if differences:
        raise ModelError(
            f"{out}: holds a run with other {', '.join(differences)}; choose another --out"
        )
    begun, trained = earlier["preset"]["training"], len(earlier.get("epochs", ()))
    states = ["resume.state"] if trained else []
    if trained > begun["epochs"] and begun.get("self_critical_epochs"):
        states.append(self_critical_state(begun["epochs"]))
    for state in states:
        if not (out / state).exists():
            raise ModelError(
                f"{out}: holds a trained model, and cannot be resumed without {state}; "
                "to train it further, pass it as --from and choose another --out"
            )


def validation_cider(
    describer: Describer, val: Sequence[tuple[Scene, str]], cache: FeatureCache
) -> float:
    """CIDEr of the first caption, with a beam of at most 2, over all photos as one corpus."""
    decoding = replace(describer.decoding, subgraphs=1, beam=min(describer.decoding.beam, 2))
    texts = []
    for start in range(0, len(val), _VALIDATION_BATCH):
        batch = val[start : start + _VALIDATION_BATCH]
        graphs = [cache.graph(key) for _, key in batch]
        oracle = [scene.references[0].text for scene, _ in batch]
        described = describer.describe(graphs, 1, decoding, oracle=oracle)
        texts += [captions[0].text if captions else "" for captions in described]
    return cider(texts, [[reference.text for reference in scene.references] for scene, _ in val])


def best_epoch(epochs: Sequence[Figures]) -> tuple[int, float]:
    """The epoch that a run keeps, from 1, and its validation CIDEr. Of equals, the last."""
    score, number = max((epoch["val_cider"], number) for number, epoch in enumerate(epochs, 1))
    return number, score


@dataclass(frozen=True)
class Run:
    """A run's folder. It holds the epoch with the best validation CIDEr."""

    out: Path
    preset: Preset
    record: dict[str, Any]
    group: ProcessGroup

    @classmethod
    def begin(
        cls,
        out: Path,
        preset: Preset,
        digests: Sequence[str],
        heads: GraphHeads,
        group: ProcessGroup,
    ) -> Self:
        """Begin a run, or resume it. `digests` are of its photos, captions and parent: a new run
        notes the first, and a resumed one may have noted any."""
        record = {"preset": asdict(preset), "data": digests[0]}
        with group.together():
            check_folder(out, preset, digests)
        if group.is_main:
            if not (out / RUN_FILE).exists():
                write_settings(out / RUN_FILE, record, FORMAT_VERSION)
            heads.save(out)
        return cls(out, preset, record, group)

    def fit(
        self, stages: Sequence[Stage], validate: Callable[[], float], save: Callable[[], None]
    ) -> None:
        out, group, epochs, steps = self.out, self.group, list[Figures](), list[Figures]()

        def after_epoch(history: list[Figures], trace: list[Figures]) -> None:
            score = history[-1]["val_cider"] = validate()
            if score >= max(epoch["val_cider"] for epoch in epochs + history):
                save()
            figures = {"epochs": epochs + history, "steps": steps + trace}
            write_settings(out / RUN_FILE, self.record | figures, FORMAT_VERSION)

        for stage in stages:
            log.info("Stage: %s", stage.name)
            board, state = out / "tensorboard" / stage.name, out / stage.state
            done = fit(stage.objective, stage.items, stage.config, state, after_epoch, group, board)
            epochs, steps = epochs + done.history, steps + done.trace
        if group.is_main:
            log.info("%s holds epoch %d, validation CIDEr %.1f", out, *best_epoch(epochs))


def train(
    data: Prepared,
    preset: Preset,
    out: Path,
    group: ProcessGroup | None = None,
    language_state: Path | None = None,
) -> None:
    """Train, or go on training, a network that reads scene graphs."""
    run = Run.begin(out, preset, data.digests(), data.cache.heads, group or ProcessGroup())
    model: Describer
    if preset.model.pointer:
        model, stages = pointer_stages(data, preset, run.group)
    else:
        state = language_state or out / "stage1.state"
        model, stages = subgraph_stages(data, preset, out, run.group, state)
    validate = partial(validation_cider, model, data.val, data.cache)
    run.fit(stages, validate, partial(model.checkpoint.save, out))
