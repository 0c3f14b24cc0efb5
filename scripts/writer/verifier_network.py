"""The verifier in PyTorch. After a change, run `python -m scripts.export_graphs`."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import dropout, gelu
from torch.nn.utils.rnn import pad_sequence

from scenecap.captioning.features import FEATURES, Features
from scenecap.captioning.verifier import KINDS

_HIDDEN, _MEMBERS = 64, 3


class Batch(NamedTuple):
    """B sentences of up to W words."""

    states: Tensor
    """(B, W, D)."""
    wholes: Tensor
    """(B, D)."""
    values: Tensor
    """(B, W, FEATURES)."""
    mask: Tensor

    @classmethod
    def of(cls, sentences: Sequence[Features]) -> Self:
        def padded(arrays: list[np.ndarray]) -> Tensor:
            return pad_sequence([*map(torch.from_numpy, arrays)], batch_first=True).float()

        return cls(
            padded([own.states[:-1] for own in sentences]),
            padded([own.states[-1] for own in sentences]),
            padded([own.values for own in sentences]),
            padded([np.ones(len(own.values)) for own in sentences]),
        )


class VerifierNetwork(nn.Module):
    """Several small networks, fitted apart, whose logits are averaged."""

    flag_below: Tensor
    """A word of less probability is unsupported."""

    def __init__(self, state_size: int, members: int = _MEMBERS) -> None:
        super().__init__()
        self.members, width = members, members * _HIDDEN
        self.states = nn.Linear(state_size, width)
        self.wholes = nn.Linear(state_size, width)
        self.values = nn.Linear(FEATURES, width)
        self.context = nn.Conv1d(width, width, 5, padding=2, groups=members)
        self.heads = nn.Conv1d(width, members * (3 + len(KINDS)), 1, groups=members)
        for name, size in (("state", state_size), ("whole", state_size), ("value", FEATURES)):
            self.register_buffer(f"{name}_moments", torch.ones(2, size))
        self.register_buffer("flag_below", torch.tensor(0.5))

    def _standard(self, x: Tensor, name: str) -> Tensor:
        mean, deviation = self.get_buffer(f"{name}_moments")
        return (x - mean) / deviation

    def forward(self, batch: Batch) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """Each of M members' logits: that a word is true (B, M, W), of its kind (B, M, kinds, W),
        of its salience (B, M, W), and that the sentence is dull (B, M)."""
        states, wholes = (
            self._standard(batch.states, "state"),
            self._standard(batch.wholes, "whole"),
        )
        # Scaled down and often dropped, or the thousands of states would drown the other features.
        states = states * dropout(torch.ones_like(wholes), 0.5, self.training)[:, None]
        x = (
            self.states(states) / 16
            + self.wholes(dropout(wholes, 0.3, self.training))[:, None] / 64
        )
        x = dropout(x, 0.4, self.training) + self.values(self._standard(batch.values, "value"))
        mask = batch.mask[:, None]
        x = gelu(x).transpose(1, 2) * mask
        x = dropout(x + gelu(self.context(x)), 0.2, self.training)
        out = self.heads(x).unflatten(1, (self.members, -1))
        dull = (out[:, :, 1] * mask).sum(2) / mask.sum(2)
        return out[:, :, 0] + 3, out[:, :, 3:], out[:, :, 2] - 2, dull
