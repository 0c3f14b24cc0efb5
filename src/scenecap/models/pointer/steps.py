"""The network's part of a search step, for R hypotheses about one photo. Arrays in, arrays out."""

from typing import NamedTuple, Protocol, TypeAlias

import numpy as np
import torch
from torch import Tensor

from scenecap.graph.scene_graph import SceneGraph
from scenecap.models.pointer.attention import Layout
from scenecap.models.pointer.network import PointerNetwork

Memory: TypeAlias = tuple[np.ndarray, np.ndarray]
"""The LSTM's hidden and cell state (R, d)."""


class Stepped(NamedTuple):
    words: np.ndarray
    """(R, plain words) probabilities."""
    pointer: np.ndarray
    """(R, S) probabilities."""
    states: np.ndarray
    """(R, d), which the names are predicted from."""
    hidden: np.ndarray
    cell: np.ndarray


class Steps(Protocol):
    def step(self, previous: np.ndarray, marks: np.ndarray, memory: Memory | None) -> Stepped:
        """Take one step, given each hypothesis's last token (R,) and its marks (R, S, 4)."""
        ...

    def names(self, states: np.ndarray, slots: np.ndarray) -> np.ndarray:
        """(M, names) probabilities, for states (M, d) that point at these slots (M,)."""
        ...


class TorchSteps:
    """The steps in fp32, on the network's device."""

    @torch.no_grad()
    def __init__(self, network: PointerNetwork, graph: SceneGraph) -> None:
        self._network, self._scenes = network, network.encode([graph])

    def _tensor(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(self._network.device)

    @torch.no_grad()
    def step(self, previous: np.ndarray, marks: np.ndarray, memory: Memory | None) -> Stepped:
        network, scenes, marked = self._network, self._scenes, self._tensor(marks)[None]
        layout = Layout(torch.arange(len(previous)), (1, len(previous)))
        inputs = network.inputs(scenes, self._tensor(previous), layout, marked)
        before = (self._tensor(memory[0]), self._tensor(memory[1])) if memory else None
        after = network.advance(network.gates(inputs), before)
        states = network.read(scenes, inputs, after[0], layout, marked)
        words = network.word_logits(states).softmax(1)
        pointer = network.slot_logits(scenes, states, layout, marked).softmax(1)
        return Stepped(*(part.cpu().numpy() for part in (words, pointer, states, *after)))

    @torch.no_grad()
    def names(self, states: np.ndarray, slots: np.ndarray) -> np.ndarray:
        logits = self._network.name_logits(self._tensor(states), self._scenes.slots[0, slots])
        return logits.softmax(1).cpu().numpy()
