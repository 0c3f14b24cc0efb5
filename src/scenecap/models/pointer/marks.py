"""What the pointer decoder is told of each slot at each step, in search and in training alike."""

from collections.abc import Sequence

import numpy as np

WANTED, NEAR, NAMED, JUST_NAMED = range(4)
"""Proposed but unnamed; in the proposals' sub-graph; named so far; named by the last token."""
MARKS = 4


def slot_marks(
    proposals: np.ndarray, near: np.ndarray, named: np.ndarray, just_named: np.ndarray
) -> np.ndarray:
    """(R, 1 + N, 4) from masks (R, N), of which the first two may be (N,). Slot 0 has no marks."""
    marks = np.zeros((len(named), 1 + named.shape[1], MARKS), np.float32)
    nodes = marks[:, 1:]
    nodes[..., WANTED], nodes[..., NEAR] = proposals & ~named, near
    nodes[..., NAMED], nodes[..., JUST_NAMED] = named, just_named
    return marks


def next_marks(
    said: Sequence[Sequence[Sequence[int]]], proposals: np.ndarray, near: np.ndarray
) -> np.ndarray:
    """The marks for the next token of R sentences, given the nodes of each token so far."""
    named, just_named = np.zeros((2, len(said), proposals.shape[-1]), bool)
    for row, tokens in enumerate(said):
        if nodes := [node for own in tokens for node in own]:
            named[row, nodes] = True
            just_named[row, list(tokens[-1])] = True
    return slot_marks(proposals, near, named, just_named)
