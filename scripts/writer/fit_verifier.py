"""Fit the verifier to sentences whose false words are marked."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import (
    binary_cross_entropy_with_logits,
    cross_entropy,
    logsigmoid,
    one_hot,
)
from torch.nn.utils.rnn import pad_sequence

from scenecap.captioning.features import Features
from scripts.descent import descend
from scripts.writer.verifier_network import Batch, VerifierNetwork

_FALSE_ALARMS = 0.1
"""The share of true given sentences in which some word may be flagged."""


@dataclass(frozen=True)
class Marked:
    features: Features
    false: np.ndarray
    """(W,) 0 for a true word, and otherwise the number of the false span that it is in."""
    salience: np.ndarray
    """(W,) each word's as a noun, from 0 to 1, or −1 if it is none."""
    kind: int = -1
    """The index in `KINDS` of its false words' kind, or −1 if that is not known."""
    dull: bool | None = None


def _log_not(log_probs: Tensor) -> Tensor:
    return (-torch.expm1(log_probs.clamp_max(-1e-5))).log()


def truth_loss(logits: Tensor, false: Tensor, mask: Tensor) -> Tensor:
    """(B,) from the words' logits (B, M, W) and the numbers of their false spans (B, W).

    A span is false if any of its words is, so that "on the table" need not blame its "the". The
    same holds for the sentence, whose own term keeps the product of its words calibrated.
    """
    spans = one_hot(false).float() * mask[..., None]  # (B, W, 1 + S)
    sums = logsigmoid(logits) @ spans
    words = sums[..., 0] + (_log_not(sums[..., 1:]) * spans[..., 1:].any(1)[:, None]).sum(2)
    sentence = torch.where(false.any(1, keepdim=True), _log_not(sums.sum(2)), sums.sum(2))
    return -(words + sentence).mean(1)


def _loss(verifier: VerifierNetwork, marked: Sequence[Marked]) -> Tensor:
    batch, members = Batch.of([own.features for own in marked]), verifier.members
    false = pad_sequence([torch.from_numpy(own.false) for own in marked], batch_first=True)
    true, kinds, salience, dull = verifier(batch)
    kind = torch.tensor([own.kind for own in marked])[:, None].where(false > 0, -1)
    by_kind = cross_entropy(
        kinds.transpose(1, 2),
        kind[:, None].expand(-1, members, -1),
        ignore_index=-1,
        reduction="none",
    )
    dulls = torch.tensor([[bool(own.dull), own.dull is not None] for own in marked]).float()
    by_dull = binary_cross_entropy_with_logits(dull, dulls[:, :1].expand_as(dull), reduction="none")
    wanted = pad_sequence([torch.from_numpy(own.salience) for own in marked], True, -1)[:, None]
    by_salience = (wanted >= 0) * binary_cross_entropy_with_logits(
        salience, wanted.expand_as(salience), reduction="none"
    )
    others = (0.3 * by_kind + 0.5 * by_salience).sum(2).mean(1) + by_dull.mean(1) * dulls[:, 1]
    return (truth_loss(true, false, batch.mask) + others).mean()


@torch.no_grad()
def word_probabilities(
    verifier: VerifierNetwork, sentences: Sequence[Features]
) -> list[np.ndarray]:
    """(W,) for each sentence."""
    found = []
    for start in range(0, len(sentences), 256):
        own = sentences[start : start + 256]
        rows = verifier(Batch.of(own))[0].mean(1).sigmoid().numpy()
        found += [row[: len(one.values)] for row, one in zip(rows, own, strict=True)]
    return found


def fit_verifier(marked: Sequence[Marked], true: Sequence[Features]) -> VerifierNetwork:
    """`true` are given sentences of other photos, which set the threshold for flagging a word."""
    torch.manual_seed(0)
    verifier = VerifierNetwork(marked[0].features.states.shape[1])
    sample = Batch.of([own.features for own in marked[:: max(len(marked) // 2000, 1)]])
    real = sample.mask.bool()
    rows = {"state": sample.states[real], "whole": sample.wholes, "value": sample.values[real]}
    for name, own in rows.items():
        moments = torch.stack([own.mean(0), own.std(0) + 1e-2])
        verifier.get_buffer(f"{name}_moments").copy_(moments)

    def loss_of(indices: Tensor) -> Tensor:
        return _loss(verifier, [marked[index] for index in indices.tolist()])

    parameters = verifier.parameters()
    descend("Verifier", parameters, loss_of, len(marked), epochs=3, batch=64, rate=3e-3, decay=0.3)
    least = [own.min() for own in word_probabilities(verifier.eval(), true)]
    verifier.flag_below.fill_(float(np.quantile(least, _FALSE_ALARMS)))
    return verifier
