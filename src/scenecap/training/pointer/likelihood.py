"""The pointer decoder's negative log-likelihood of given captions, under teacher forcing."""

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
from scenecap.training.pointer.examples import EncodedCaption


class LogitMasks(NamedTuple):
    """What the filter and the rules added to the logits while a caption was sampled."""

    words: np.ndarray
    """(T, plain words)."""
    slots: np.ndarray
    """(M, S), for each name."""
    names: np.ndarray
    """(M, names), for each name."""


class ForcedCaption(NamedTuple):
    """A caption of graph number `photo`, said with proposals (N,) marked."""

    photo: int
    encoded: EncodedCaption
    proposals: np.ndarray
    masks: LogitMasks | None = None


class CaptionLosses(NamedTuple):
    """Each of C captions' −log p, (C,), summed over its three kinds of choice."""

    words: Tensor
    slots: Tensor
    names: Tensor


def caption_marks(
    encoded: EncodedCaption, graph: SceneGraph, proposals: np.ndarray, slots: int
) -> np.ndarray:
    """(T, slots, 4) the marks that hold while each token is predicted, given proposals (N,)."""
    just_named = np.zeros((len(encoded.tokens) + 1, len(proposals)), bool)
    just_named[encoded.names[:, 0] + 1] = encoded.members[:, 1:]
    named = np.logical_or.accumulate(just_named)
    marks = np.zeros((len(encoded.tokens), slots, MARKS), bool)
    marks[:, : len(proposals) + 1] = slot_marks(
        proposals, expand(graph, proposals), named, just_named
    )[:-1]
    return marks


def caption_losses(
    network: PointerNetwork,
    scenes: Scenes,
    graphs: Sequence[SceneGraph],
    captions: Sequence[ForcedCaption],
) -> CaptionLosses:
    """Score captions of these graphs. Every graph needs at least one caption."""
    order = np.argsort([-len(caption.encoded.tokens) for caption in captions], kind="stable")

    # Filled as (time, caption) grids, so that each step's rows lie together, longest first.
    shape, slots = (len(captions[order[0]].encoded.tokens), len(captions)), scenes.slots.shape[1]
    tokens, names = np.full(shape, -1), np.full((*shape, 2), -1)
    members, marked = np.zeros((*shape, slots), bool), np.zeros((*shape, slots, MARKS), bool)
    for column, (photo, encoded, proposals, _) in enumerate(captions[index] for index in order):
        length, positions = len(encoded.tokens), encoded.names[:, 0]
        tokens[:length, column], names[positions, column] = encoded.tokens, encoded.names[:, 1:]
        members[positions, column, : encoded.members.shape[1]] = encoded.members
        marked[:length, column] = caption_marks(encoded, graphs[photo], proposals, slots)
    real, naming = tokens >= 0, tokens >= network.plain
    photos = np.broadcast_to([captions[index].photo for index in order], shape)

    def rows(grid: np.ndarray, where: np.ndarray = real) -> Tensor:
        return torch.from_numpy(grid[where]).to(network.device)

    def by_caption(losses: Tensor, where: np.ndarray) -> Tensor:
        owners = rows(np.broadcast_to(order, shape), where)
        return losses.new_zeros(len(captions)).index_add(0, owners, losses)

    def masked(logits: Tensor, kind: str, where: np.ndarray) -> Tensor:
        if not any(caption.masks for caption in captions):
            return logits
        added, columns = np.zeros(logits.shape, np.float32), where.nonzero()[1]
        for column, index in enumerate(order):
            if (masks := captions[index].masks) and len(own := getattr(masks, kind)):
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

    logits = masked(network.word_logits(states), "words", real)
    words = cross_entropy(logits, rows(np.where(naming, NAME, tokens)), reduction="none")
    chosen = torch.from_numpy(np.flatnonzero(naming[real])).to(network.device)
    logits = network.slot_logits(scenes, states, layout, marks)[chosen].float()
    pointed = masked(logits, "slots", naming).log_softmax(1)
    missed = -pointed.masked_fill(~rows(members, naming), -1e4).logsumexp(1)
    own = scenes.slots.flatten(0, 1).index_select(0, rows(photos * slots + names[..., 0], naming))
    logits = masked(network.name_logits(states[chosen], own), "names", naming)
    wrong = cross_entropy(logits, rows(names[..., 1], naming), reduction="none")
    return CaptionLosses(
        by_caption(words, real), by_caption(missed, naming), by_caption(wrong, naming)
    )
