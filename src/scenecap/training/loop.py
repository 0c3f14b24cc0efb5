"""The training loop. Every step is seeded on its own, so a resumed run equals an unbroken one."""

import json
import logging
import math
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import asdict, dataclass, field
from importlib.util import find_spec
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import torch
from torch import Tensor, nn

from scenecap.errors import ModelError
from scenecap.files.versioned import as_arrays, read_tensors, write_tensors
from scenecap.runtime.progress import progress
from scenecap.training.config import TrainConfig
from scenecap.training.process_group import ProcessGroup

log = logging.getLogger(__name__)
FORMAT_VERSION = 1
_SAVE_EVERY = 120
"""Seconds between saves within an epoch."""
_TRACE_EVERY = 10
_WARM_UP = 300
_PATIENCE = 3
"""The "plateau" schedule stops after this many epochs in a row without a gain."""

Figures: TypeAlias = dict[str, float]


@dataclass
class Step:
    """One batch's weighted loss, and the figures to report."""

    loss: Tensor | float = 0.0
    figures: Figures = field(default_factory=dict)

    def add(self, name: str, loss: Tensor, weight: float) -> None:
        self.note(name, loss)
        if weight:
            self.loss = self.loss + weight * loss

    def note(self, name: str, value: Tensor) -> None:
        self.figures[name] = value.item()


@dataclass
class Position:
    step: int = 0
    sums: Figures = field(default_factory=dict)
    """Each figure's sum over this epoch's steps so far."""
    history: list[Figures] = field(default_factory=list)
    trace: list[Figures] = field(default_factory=list)


def _gains(history: Sequence[Figures]) -> list[bool]:
    """Whether each epoch's validation CIDEr is above all earlier ones."""
    scores = [epoch["val_cider"] for epoch in history]
    return [score > max(scores[:index], default=-math.inf) for index, score in enumerate(scores)]


def learning_rate(
    config: TrainConfig, step: int, steps_per_epoch: int, history: Sequence[Figures] = ()
) -> float:
    warmed = config.learning_rate * min((step + 1) / _WARM_UP, 1)
    if config.schedule == "steps":
        return warmed * 0.8 ** (step // steps_per_epoch // 3)
    if config.schedule == "plateau":
        return warmed * 0.5 ** _gains(history).count(False)
    done, rise = (step + 0.5) / (config.epochs * steps_per_epoch), 0.08
    share = done / rise if done < rise else (1 + math.cos(math.pi * (done - rise) / (1 - rise))) / 2
    return config.learning_rate * share


def _save(path: Path, objective: nn.Module, optimiser: torch.optim.Optimizer, at: Position) -> None:
    tensors = {f"weights/{name}": value for name, value in objective.state_dict().items()}
    for index, moments in optimiser.state_dict()["state"].items():
        tensors |= {f"{index}/{name}": value for name, value in moments.items()}
    notes = {"format_version": str(FORMAT_VERSION), "position": json.dumps(asdict(at))}
    write_tensors(path, as_arrays(tensors), **notes)


def _restore(path: Path, objective: nn.Module, optimiser: torch.optim.Optimizer) -> Position:
    tensors, notes = read_tensors(path, FORMAT_VERSION)
    groups: dict[str, dict[str, Tensor]] = {}
    for key, value in tensors.items():
        group, name = key.split("/")
        groups.setdefault(group, {})[name] = torch.tensor(value)
    objective.load_state_dict(groups.pop("weights"))
    moments = {int(index): values for index, values in groups.items()}
    optimiser.load_state_dict(optimiser.state_dict() | {"state": moments})
    return Position(**json.loads(notes["position"]))


def _learn(
    objective: nn.Module, batch: Sequence[Any], seed: Sequence[int], epoch: int, group: ProcessGroup
) -> tuple[Tensor, Figures]:
    """This process's part of a batch's loss, and the whole batch's figures."""
    rng = np.random.default_rng([*seed, group.rank])
    torch.manual_seed(int(rng.integers(1 << 62)))
    own = group.share(batch)
    with group.autocast():  # With nothing left for it, a process still has to join the sums.
        step = objective(own or batch[:1], rng, epoch)
    weight = len(own) / len(batch)
    values = torch.tensor([step.loss.item(), *step.figures.values()])
    loss, *figures = group.total(weight * values).tolist()
    if not math.isfinite(loss):
        raise ModelError(f"training diverged in epoch {epoch + 1}; lower the learning rate")
    return weight * step.loss, dict(zip(step.figures, figures, strict=True))


class TrainingCurves:
    """Training curves for TensorBoard, where it is installed."""

    def __init__(self, folder: Path | None, step: int) -> None:
        """What an interrupted run logged after `step` is dropped from the curves."""
        self._writer = None
        if folder and find_spec("tensorboard"):
            from torch.utils.tensorboard import SummaryWriter

            self._writer = SummaryWriter(str(folder), purge_step=step + 1, flush_secs=30)

    def note(self, group: str, figures: Mapping[str, float], step: int) -> None:
        if self._writer:
            for name, value in figures.items():
                self._writer.add_scalar(f"{group}/{name}", value, step)

    def close(self) -> None:
        if self._writer:
            self._writer.close()


def fit(
    objective: nn.Module,
    items: Sequence[Any],
    config: TrainConfig,
    state: Path,
    after_epoch: Callable[[list[Figures], list[Figures]], None] = lambda history, trace: None,
    group: ProcessGroup | None = None,
    curves: Path | None = None,
) -> Position:
    """Minimise `objective(batch of items, rng, epoch) -> Step`, resuming from the file `state`.

    The main process's `after_epoch` gets each epoch's mean figures so far, and may add to the
    last; it also gets the figures of every tenth step. `curves` is a folder for TensorBoard.
    """
    group = group or ProcessGroup()
    parameters = [parameter for parameter in objective.parameters() if parameter.requires_grad]
    adam = torch.optim.AdamW(parameters, weight_decay=config.weight_decay, fused=True)
    with group.together():
        at = _restore(state, objective, adam) if state.exists() else Position()
    optimiser, steps = group.prepare(adam), math.ceil(len(items) / config.batch)
    if at.step:
        log.info("Resuming after step %d of %d", at.step, config.epochs * steps)
    saved, plateau = time.monotonic(), config.schedule == "plateau"

    with closing(TrainingCurves(curves if group.is_main else None, at.step)) as board:
        for epoch in range(len(at.history), config.epochs):
            if plateau and epoch and not any(_gains(at.history)[-_PATIENCE:]):
                log.info("Stopping: validation has not gained for %d epochs", _PATIENCE)
                break
            order = np.random.default_rng([config.seed, epoch]).permutation(len(items))
            left, title = range(at.step - epoch * steps, steps), f"Epoch {epoch + 1}"
            objective.train()
            for index in progress(left, len(left), title) if group.is_main else left:
                batch = [items[row] for row in order[index * config.batch :][: config.batch]]
                seed = config.seed, epoch, index + 1
                loss, figures = _learn(objective, batch, seed, epoch, group)
                optimiser.zero_grad()
                group.backward(loss, parameters, config.clip_norm)
                rate = adam.param_groups[0]["lr"] = learning_rate(
                    config, at.step, steps, at.history
                )
                optimiser.step()
                if at.step % _TRACE_EVERY == 0:
                    at.trace.append(
                        {"step": at.step} | {k: round(v, 4) for k, v in figures.items()}
                    )
                    board.note("step", figures | {"learning_rate": rate}, at.step + 1)
                at.step += 1
                at.sums = {name: at.sums.get(name, 0) + value for name, value in figures.items()}
                if group.is_main and time.monotonic() - saved > _SAVE_EVERY:
                    _save(state, objective, adam, at)
                    saved = time.monotonic()

            # Before any model is written, so that a model without a state is never begun again.
            if group.is_main and not state.exists():
                _save(state, objective, adam, at)
            objective.eval()
            at.history.append({name: total / steps for name, total in at.sums.items()})
            at.sums = {}
            with group.together():
                if group.is_main:
                    after_epoch(at.history, at.trace)
                    board.note("epoch", at.history[-1], at.step)
                    shown = ", ".join(f"{k} {value:.3f}" for k, value in at.history[-1].items())
                    log.info("%s of %d: %s", title, config.epochs, shown)
                    _save(state, objective, adam, at)
            if plateau:  # Only the main process has validated.
                score = torch.tensor([at.history[-1].get("val_cider", 0.0)], dtype=torch.float64)
                at.history[-1]["val_cider"] = group.total(score).item()
    objective.eval()
    return at
