"""The pointer decoder's first stage: the likelihood of the training captions."""

from collections.abc import Callable, Sequence

import numpy as np
from torch import nn

from scenecap.graph.scene_graph import SceneGraph
from scenecap.models.pointer.network import PointerNetwork
from scenecap.training.config import TrainConfig
from scenecap.training.loop import Step
from scenecap.training.papers.sampling import draw_pointed
from scenecap.training.pointer.examples import Told
from scenecap.training.pointer.lessons import Lesson, Lessons
from scenecap.training.pointer.likelihood import Forced, surprise


class PointerObjective(nn.Module):
    """Its items are the indices of `lessons.photos`."""

    def __init__(
        self,
        network: PointerNetwork,
        config: TrainConfig,
        lessons: Lessons,
        graph_of: Callable[[str], SceneGraph],
    ) -> None:
        super().__init__()
        self.network, self.config, self.lessons, self.graph_of = network, config, lessons, graph_of

    def batch(self, items: Sequence[int], epoch: int) -> list[tuple[SceneGraph, Lesson]]:
        """The photos, then their text-only scenes. The datasets take turns to supply those."""
        photos, pools, each = self.lessons.photos, self.lessons.text_only, self.config.text_only
        scenes = [(self.graph_of(photos[item][0]), photos[item][1]) for item in items]
        for item in items if pools else ():
            first = (epoch * len(photos) + item) * each
            for turn, pool in (divmod(draw, len(pools)) for draw in range(first, first + each)):
                scenes.append(pools[pool][turn % len(pools[pool])])
        return scenes

    def seeds(self, told: Told, rng: np.random.Generator) -> np.ndarray:
        """(N,) what a user might have pointed at to get this caption; usually nothing."""
        nodes = told.members[:, 1:]
        if nodes.any() and rng.random() < self.config.pointing_share:
            return draw_pointed(nodes, rng)
        return np.zeros(nodes.shape[1], bool)

    def forward(self, items: Sequence[int], rng: np.random.Generator, epoch: int) -> Step:
        graphs, lessons = zip(*self.batch(items, epoch), strict=True)
        captions = [
            Forced(photo, told, self.seeds(told, rng))
            for photo, lesson in enumerate(lessons)
            for told in lesson.told
        ]
        found = surprise(self.network, self.network.encode(graphs), graphs, captions)
        tokens = sum(len(caption.told.tokens) for caption in captions)
        names = sum(len(caption.told.names) for caption in captions)
        step = Step()
        step.add("words", found.words.sum() / tokens, 1.0)
        step.add("slots", found.slots.sum() / max(names, 1), names / tokens)
        step.add("names", found.names.sum() / max(names, 1), names / tokens)
        return step
