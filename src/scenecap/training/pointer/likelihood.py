"""How unlikely the pointer decoder finds given captions, under teacher forcing."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from scenecap.graph.scene_graph import SceneGraph
from scenecap.graph.subgraphs import expand
from scenecap.language.names import NAME
from scenecap.language.vocabulary import END
from scenecap.models.pointer.attention import Layout
from scenecap.models.pointer.marks import MARKS, slot_marks
from scenecap.models.pointer.network import PointerNetwork, Scenes
from scenecap.training.pointer.examples import Told


class Limits(NamedTuple):
    """What the filter and the rules added to the logits while a caption was sampled."""

    words: np.ndarray
    """(T, plain words)."""
    slots: np.ndarray
    """(M, S), for each name."""
    names: np.ndarray
    """(M, names)."""


class Forced(NamedTuple):
    """A caption of graph number `photo`, said with proposals (N,) marked."""

    photo: int
    told: Told
    proposals: np.ndarray
    limits: Limits | None = None


class Surprise(NamedTuple):
    """Each of C captions' −log p, (C,), summed over its three kinds of choice."""

    words: Tensor
    slots: Tensor
    names: Tensor


def caption_marks(told: Told, graph: SceneGraph, proposals: np.ndarray, slots: int) -> np.ndarray:
    """(T, slots, 4) the marks that hold while each token is predicted, given proposals (N,)."""
    just_named = np.zeros((len(told.tokens) + 1, len(proposals)), bool)
    just_named[told.names[:, 0] + 1] = told.members[:, 1:]
    named = np.logical_or.accumulate(just_named)
    marks = np.zeros((len(told.tokens), slots, MARKS), bool)
    marks[:, : len(proposals) + 1] = slot_marks(
        proposals, expand(graph, proposals), named, just_named
    )[:-1]
    return marks


def surprise(
    network: PointerNetwork,
    scenes: Scenes,
    graphs: Sequence[SceneGraph],
    captions: Sequence[Forced],
) -> Surprise:
    """Every graph needs at least one caption."""
    order = np.argsort([-len(caption.told.tokens) for caption in captions], kind="stable")

    # Filled as (time, caption) grids, so that each step's rows lie together, longest first.
    shape, slots = (len(captions[order[0]].told.tokens), len(captions)), scenes.slots.shape[1]
    tokens, names = np.full(shape, -1), np.full((*shape, 2), -1)
    members, marked = np.zeros((*shape, slots), bool), np.zeros((*shape, slots, MARKS), bool)
    for column, (photo, told, proposals, _) in enumerate(captions[index] for index in order):
        length, positions = len(told.tokens), told.names[:, 0]
        tokens[:length, column], names[positions, column] = told.tokens, told.names[:, 1:]
        members[positions, column, : told.members.shape[1]] = told.members
        marked[:length, column] = caption_marks(told, graphs[photo], proposals, slots)
    real, naming = tokens >= 0, tokens >= network.plain
    photos = np.broadcast_to([captions[index].photo for index in order], shape)

    def rows(grid: np.ndarray, where: np.ndarray = real) -> Tensor:
        return torch.from_numpy(grid[where]).to(network.device)

    def by_caption(losses: Tensor, where: np.ndarray) -> Tensor:
        owners = rows(np.broadcast_to(order, shape), where)
        return losses.new_zeros(len(captions)).index_add(0, owners, losses)

    def limited(logits: Tensor, kind: str, where: np.ndarray) -> Tensor:
        if not any(caption.limits for caption in captions):
            return logits
        added, columns = np.zeros(logits.shape, np.float32), where.nonzero()[1]
        for column, index in enumerate(order):
            if (limits := captions[index].limits) and len(own := getattr(limits, kind)):
                added[columns == column] = own
        return logits + torch.from_numpy(added).to(logits.device)

    layout = Layout.of(photos[real], network.device)
    marks = layout.spread(rows(marked)).float()
    previous = rows(np.vstack([np.full(len(captions), END), tokens[:-1]]))
    inputs = network.inputs(scenes, previous, layout, marks)
    hidden, state = [], None
    for gates in network.gates(inputs).split(real.sum(1).tolist()):
        state = network.advance(gates, state)
        hidden.append(state[0])
    states = network.read(scenes, inputs, torch.cat(hidden), layout, marks)

    logits = limited(network.word_logits(states), "words", real)
    words = cross_entropy(logits, rows(np.where(naming, NAME, tokens)), reduction="none")
    chosen = torch.from_numpy(np.flatnonzero(naming[real])).to(network.device)
    logits = network.slot_logits(scenes, states, layout, marks)[chosen].float()
    pointed = limited(logits, "slots", naming).log_softmax(1)
    missed = -pointed.masked_fill(~rows(members, naming), -1e4).logsumexp(1)
    own = scenes.slots.flatten(0, 1).index_select(0, rows(photos * slots + names[..., 0], naming))
    logits = limited(network.name_logits(states[chosen], own), "names", naming)
    wrong = cross_entropy(logits, rows(names[..., 1], naming), reduction="none")
    return Surprise(by_caption(words, real), by_caption(missed, naming), by_caption(wrong, naming))
