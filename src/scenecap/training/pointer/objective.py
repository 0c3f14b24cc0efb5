"""The pointer decoder's losses: the next plain word, the slot of a name, and the name."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from scenecap.graph.scene_graph import SceneGraph
from scenecap.graph.subgraphs import expand
from scenecap.language.names import NAME
from scenecap.language.vocabulary import END
from scenecap.model.pointer.attention import Layout
from scenecap.model.pointer.network import JUST_NAMED, MARKS, NAMED, NEAR, WANTED, PointerNetwork
from scenecap.training.config import TrainConfig
from scenecap.training.loop import Step
from scenecap.training.pointer.examples import Told
from scenecap.training.sampling import draw_pointed


@dataclass(frozen=True)
class Lessons:
    photos: list[tuple[str, tuple[Told, ...]]]
    """The key of each photo's graph in the feature cache, and its captions."""
    text_only: list[list[tuple[SceneGraph, tuple[Told, ...]]]]
    """The scenes without a photo of each dataset that has any, shuffled."""


def caption_marks(told: Told, graph: SceneGraph, seeds: np.ndarray, slots: int) -> np.ndarray:
    """(T, slots, 4) the marks that hold while each token is predicted, given seeds (N,)."""
    marks = np.zeros((len(told.tokens) + 1, slots, MARKS), bool)
    nodes = marks[:, 1 : len(seeds) + 1]
    nodes[told.names[:, 0] + 1, :, JUST_NAMED] = told.members[:, 1:]
    nodes[..., NAMED] = np.logical_or.accumulate(nodes[..., JUST_NAMED])
    if seeds.any():
        nodes[..., WANTED] = seeds & ~nodes[..., NAMED]
        nodes[..., NEAR] = expand(graph, seeds)
    return marks[:-1]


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

    def _scenes(
        self, items: Sequence[int], epoch: int
    ) -> list[tuple[SceneGraph, tuple[Told, ...]]]:
        """The photos, then their text-only scenes. The datasets take turns to supply those."""
        photos, pools, each = self.lessons.photos, self.lessons.text_only, self.config.text_only
        scenes = [(self.graph_of(photos[item][0]), photos[item][1]) for item in items]
        for item in items if pools else ():
            first = (epoch * len(photos) + item) * each
            for turn, pool in (divmod(draw, len(pools)) for draw in range(first, first + each)):
                scenes.append(pools[pool][turn % len(pools[pool])])
        return scenes

    def _seeds(self, told: Told, rng: np.random.Generator) -> np.ndarray:
        nodes = told.members[:, 1:]
        if nodes.any() and rng.random() < self.config.pointing_share:
            return draw_pointed(nodes, rng)
        return np.zeros(nodes.shape[1], bool)

    def forward(self, items: Sequence[int], rng: np.random.Generator, epoch: int) -> Step:
        network, batch = self.network, self._scenes(items, epoch)
        scenes = network.encode([graph for graph, _ in batch])
        captions = [(photo, told) for photo, (_, own) in enumerate(batch) for told in own]
        captions.sort(key=lambda caption: -len(caption[1].tokens))

        # Filled as (time, caption) grids, so that each step's rows lie together, longest first.
        shape, slots = (len(captions[0][1].tokens), len(captions)), scenes.slots.shape[1]
        tokens, names = np.full(shape, -1), np.full((*shape, 2), -1)
        members, marked = np.zeros((*shape, slots), bool), np.zeros((*shape, slots, MARKS), bool)
        for column, (photo, told) in enumerate(captions):
            length, positions = len(told.tokens), told.names[:, 0]
            tokens[:length, column], names[positions, column] = told.tokens, told.names[:, 1:]
            members[positions, column, : told.members.shape[1]] = told.members
            seeds = self._seeds(told, rng)
            marked[:length, column] = caption_marks(told, batch[photo][0], seeds, slots)
        real = tokens >= 0
        photos = np.broadcast_to([photo for photo, _ in captions], shape)

        def rows(grid: np.ndarray, where: np.ndarray = real) -> Tensor:
            return torch.from_numpy(grid[where]).to(network.device)

        layout = Layout.of(photos[real], network.device)
        marks = layout.spread(rows(marked)).float()
        previous = rows(np.vstack([np.full(len(captions), END), tokens[:-1]]))
        inputs = network.inputs(scenes, previous, layout, marks)
        hidden, state = [], None
        for gates in network.gates(inputs).split(real.sum(1).tolist()):
            state = network.advance(gates, state)
            hidden.append(state[0])
        states = network.read(scenes, inputs, torch.cat(hidden), layout, marks)

        step, naming = Step(), tokens >= network.plain
        words = rows(np.where(naming, NAME, tokens))
        step.add("words", cross_entropy(network.word_logits(states), words), 1.0)
        chosen, share = rows(naming), float(naming.sum() / real.sum())
        pointed = network.slot_logits(scenes, states, layout, marks)[chosen].log_softmax(1)
        missed = -pointed.masked_fill(~rows(members, naming), -1e4).logsumexp(1)
        step.add("slots", missed.sum() / max(len(missed), 1), share)
        own = scenes.slots.flatten(0, 1).index_select(
            0, rows(photos * slots + names[..., 0], naming)
        )
        logits = network.name_logits(states[chosen], own)
        wrong = cross_entropy(logits, rows(names[..., 1], naming), reduction="sum")
        step.add("names", wrong / max(len(missed), 1), share)
        return step
