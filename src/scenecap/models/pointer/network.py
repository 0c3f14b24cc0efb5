"""The pointer decoder. A step gives a plain word, or else points at a slot and names it:

    p(name) = p(NAME) · Σ_slot p(slot) · p(name | slot)

where one of the names is "copy the slot's label".
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

import torch
from torch import Tensor, nn

from scenecap.graph.scene_graph import SceneGraph
from scenecap.language.names import NameVocabulary
from scenecap.models.config import ModelConfig
from scenecap.models.pointer.attention import Block, Layout
from scenecap.models.pointer.encoder import SlotEncoder
from scenecap.models.pointer.marks import JUST_NAMED, MARKS, WANTED
from scenecap.vision.heads import GraphInputs

_LAYERS = 2

State: TypeAlias = tuple[Tensor, Tensor]
"""The LSTM's hidden and cell state (R, d)."""


@dataclass(frozen=True)
class Scenes:
    """What no decoding step changes, for B graphs of up to S slots."""

    slots: Tensor
    """(B, S, d)."""
    padding: Tensor
    memories: list[tuple[Tensor, Tensor]]
    keys: Tensor
    """(B, S, d) for pointing."""
    mark_features: Tensor
    """(B, 2S, d): what a slot adds to the LSTM's input when wanted, then when just named."""


class PointerNetwork(nn.Module):
    def __init__(
        self, config: ModelConfig, vocabulary: NameVocabulary, vectors: GraphInputs
    ) -> None:
        super().__init__()
        self.config, self.plain, size = config, len(vocabulary.plain), config.node_size
        self.encoder = SlotEncoder(config, vectors)
        self.tokens = nn.Parameter(torch.randn(len(vocabulary), size) * 0.04)
        self.token_bias = nn.Parameter(torch.zeros(len(vocabulary)))
        self.project = nn.Linear(size, 3 * size)
        self.gates = nn.Linear(size, 4 * size)
        self.recurrence = nn.Linear(size, 4 * size, bias=False)
        self.blocks = nn.ModuleList(Block(size, MARKS) for _ in range(_LAYERS))
        self.norm = nn.LayerNorm(size)
        self.dropout = nn.Dropout(config.dropout)
        self.pointer = nn.Linear(size, size)
        self.pointer_marks = nn.Linear(size, MARKS)
        self.naming = nn.Sequential(
            nn.Linear(2 * size, 2 * size), nn.ReLU(), nn.Linear(2 * size, size)
        )
        self.naming_norm = nn.LayerNorm(size)

    @property
    def device(self) -> torch.device:
        return self.tokens.device

    def encode(self, graphs: Sequence[SceneGraph]) -> Scenes:
        slots = self.encoder(graphs)
        vectors, layout = slots.vectors, slots.layout
        keys, *mark_features = layout.spread(self.project(vectors)).chunk(3, -1)
        memories = [b.memory(vectors, layout) for b in self.blocks if isinstance(b, Block)]
        return Scenes(
            layout.spread(vectors), slots.padding, memories, keys, torch.cat(mark_features, 1)
        )

    def inputs(self, scenes: Scenes, previous: Tensor, layout: Layout, marks: Tensor) -> Tensor:
        """The LSTM's input (M, d) for previous tokens (M,) and marks (B, Q, S, 4)."""
        attended = marks[..., [WANTED, JUST_NAMED]]
        attended = (attended / attended.sum(2, keepdim=True).clamp(min=1)).mT.flatten(2)
        embedded = 10 * self.tokens.index_select(0, previous)
        return self.dropout(embedded + layout.gather(attended @ scenes.mark_features) / 2)

    def advance(self, gates: Tensor, state: State | None) -> State:
        """One step of the LSTM, given `self.gates(inputs)` (R, 4d), for the state's first R rows.

        Written out because nn.LSTM's backward pass over ragged rows is several times slower.
        """
        hidden, cell = (part[: len(gates)] for part in state) if state else (None, 0)
        gates = gates if hidden is None else gates + self.recurrence(hidden)
        switches, fresh = gates.split(3 * gates.shape[1] // 4, 1)
        admit, keep, show = switches.sigmoid().chunk(3, 1)
        kept = keep * cell + admit * fresh.tanh()
        return show * kept.tanh(), kept

    def read(
        self, scenes: Scenes, inputs: Tensor, hidden: Tensor, layout: Layout, marks: Tensor
    ) -> Tensor:
        """The state (M, d) that the next token is predicted from, given the LSTM's two ends."""
        rows = inputs + 2 * hidden
        for block, memory in zip(self.blocks, scenes.memories, strict=True):
            rows = block(rows, layout, memory, marks, scenes.padding)
        return self.norm(rows)

    def word_logits(self, states: Tensor) -> Tensor:
        """(M, plain words) logits of the next token, given states (M, d)."""
        return torch.addmm(self.token_bias[: self.plain], states, self.tokens[: self.plain].T)

    def slot_logits(self, scenes: Scenes, states: Tensor, layout: Layout, marks: Tensor) -> Tensor:
        """(M, S) logits of pointing at each slot."""
        logits = layout.spread(self.pointer(states)) @ scenes.keys.mT / states.shape[1] ** 0.5
        marked = (marks * layout.spread(self.pointer_marks(states))[:, :, None]).sum(-1)
        return layout.gather(logits + marked + scenes.padding[:, None])

    def name_logits(self, states: Tensor, slots: Tensor) -> Tensor:
        """(M, names), given the vector (M, d) of the slot that each state points at."""
        named = self.naming_norm(states + self.naming(torch.cat([states, slots], 1)))
        return torch.addmm(self.token_bias[self.plain :], named, self.tokens[self.plain :].T)
