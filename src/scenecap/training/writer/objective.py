"""The likelihood of a photo's lessons, all read as branches of one tree."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from scenecap.datasets.features import SeenCache
from scenecap.models.writer.family import WriterFamily
from scenecap.models.writer.pretrained import END, encode, plain
from scenecap.models.writer.torch_runtime import TorchWriter, Turn
from scenecap.models.writer.tree import Manner
from scenecap.training.loop import Step
from scenecap.training.writer.lessons import Lesson


@dataclass(frozen=True)
class Taught:
    """One photo and its lessons."""

    path: Path
    lessons: Sequence[Lesson]


class WriterObjective(nn.Module):
    """Only the adapter is a parameter, and so only it is saved with a stopped run.

    The photo is read without the adapter and without gradients, by the model that will run.
    """

    def __init__(self, family: WriterFamily, cache: SeenCache, device: str) -> None:
        super().__init__()
        self.adapter, self._family, self._cache = family.adapter, family, cache
        running = family.runtime[1]
        if not isinstance(running, TorchWriter):
            running = TorchWriter(self.adapter, device, training=True)
        self._writer = running

    def _loss(self, photo: Taught) -> Tensor:
        tree = self._family.tree(self._cache.seen(photo.path)).fork()
        rows, targets = list[int](), list[int]()
        for lesson in photo.lessons:
            manner, tokens = Manner(1.0, lesson.focus), encode(" " + plain(lesson.answer))
            if not (self._family.config.one_sentence and lesson.answer.endswith(".")):
                tokens += encode(END)
            tip = tree.prompted(lesson.prompt, manner)
            rows += [tip, *tree.branches.add(tip, tokens[:-1], manner)]
            targets += tokens
        first = tree.trunk + 1
        growth, rows = tree.branches.growth(), [row - first for row in rows]
        (log_probs,), _ = self._writer.log_probs([Turn(tree.past, growth, rows)])
        return -log_probs[torch.arange(len(rows)), targets].mean()

    def forward(self, batch: Sequence[Taught], rng: np.random.Generator, epoch: int) -> Step:
        step = Step()
        # Each photo counts the same, or those with five captions would drown those with one.
        step.add("caption", torch.stack([self._loss(photo) for photo in batch]).mean(), 1.0)
        return step
