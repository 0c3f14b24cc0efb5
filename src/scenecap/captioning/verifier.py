"""The probability that each word of a caption, and the whole of it, is true of the photo."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import dropout, gelu
from torch.nn.utils.rnn import pad_sequence

from scenecap.captioning.evidence import Evidence, Finding
from scenecap.captioning.features import FEATURES, Features, features_of
from scenecap.files.versioned import load_weights, read_tensors
from scenecap.language.claims import Claims, Span, claims_of
from scenecap.results import Unsupported
from scenecap.vlm.protocol import Scorer

FILE = "verifier.safetensors"
KINDS = ("thing", "colour", "attribute", "count", "action", "relation", "place")
_HIDDEN = 64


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


class Verifier(nn.Module):
    """Several small networks, fitted apart, whose logits are averaged."""

    flag_below: Tensor
    """A word of less probability is unsupported."""

    def __init__(self, state_size: int, members: int) -> None:
        super().__init__()
        self.members, width = members, members * _HIDDEN
        self.states = nn.Linear(state_size, width)
        self.wholes = nn.Linear(state_size, width)
        self.values = nn.Linear(FEATURES, width)
        self.context = nn.Conv1d(width, width, 5, padding=2, groups=members)
        self.heads = nn.Conv1d(width, members * (2 + len(KINDS)), 1, groups=members)
        for name, size in (("state", state_size), ("whole", state_size), ("value", FEATURES)):
            self.register_buffer(f"{name}_moments", torch.ones(2, size))
        self.register_buffer("flag_below", torch.tensor(0.5))

    @classmethod
    def load(cls, folder: Path) -> Self:
        width, state_size = read_tensors(folder / FILE)[0]["states.weight"].shape
        verifier = cls(state_size, width // _HIDDEN)
        load_weights(verifier, folder / FILE)
        return verifier.eval()

    def _standard(self, x: Tensor, name: str) -> Tensor:
        mean, deviation = self.get_buffer(f"{name}_moments")
        return (x - mean) / deviation

    def forward(self, batch: Batch) -> tuple[Tensor, Tensor, Tensor]:
        """Each of M members' logits: that a word is true (B, M, W), of its kind (B, M, kinds, W),
        and that the sentence is dull (B, M)."""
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
        return out[:, :, 0] + 3, out[:, :, 2:], (out[:, :, 1] * mask).sum(2) / mask.sum(2)


@dataclass(frozen=True)
class Word:
    span: Span
    probability: float
    kinds: np.ndarray
    """The probability of each of `KINDS`, were it false."""


@dataclass(frozen=True)
class Verdict:
    text: str
    words: tuple[Word, ...]
    findings: tuple[Finding, ...]
    unsupported: tuple[Unsupported, ...]
    dull: float = 0.0
    """The probability that it is not worth reading, if it is true."""

    @property
    def score(self) -> float:
        """The probability that every word is true."""
        return float(np.prod([word.probability for word in self.words]))


def _overlap(first: Span, second: Span) -> bool:
    return first[0] < second[1] and second[0] < first[1]


def _unsupported(text: str, words: Sequence[Word], least: float) -> list[Unsupported]:
    """Neighbouring false words of one kind are one claim."""
    runs = groupby(words, lambda word: word.probability < least and KINDS[word.kinds.argmax()])
    spans = ((kind, [word.span for word in run]) for kind, run in runs if kind)
    return [Unsupported(text[s[0][0] : s[-1][1]], (s[0][0], s[-1][1]), kind) for kind, s in spans]


@dataclass(frozen=True)
class Checker:
    """The verifier with one photo in view."""

    verifier: Verifier
    scorer: Scorer
    evidence: Evidence
    trusted: tuple[str, ...] = ()
    """Words that nothing here can know, such as a product's name, and so are taken as true."""

    def features(
        self, sentences: Sequence[Claims], given: bool, nouns: Sequence[str] = ()
    ) -> list[tuple[Features, list[Finding]]]:
        """`nouns` are asked about in the same pass, for the evidence to keep."""
        evidence, things = self.evidence, [thing for own in sentences for thing in own.things]
        names = dict.fromkeys([*(thing.name for thing in things), *nouns])
        new = [name for name in names if name not in evidence.answers]
        readings, answers = self.scorer.read([own.text for own in sentences], new)
        evidence.answers.update(zip(new, answers.tolist(), strict=True))
        evidence.detections.logits([*names, *(thing.phrase for thing in things)])  # As one batch.
        findings = [evidence.find(own.things) for own in sentences]
        return [
            (features_of(own, reading, found, evidence, given), found)
            for own, reading, found in zip(sentences, readings, findings, strict=True)
        ]

    @torch.no_grad()
    def _verdict(self, text: str, read: list[tuple[Claims, Features, list[Finding]]]) -> Verdict:
        words, findings, dull = list[Word](), list[Finding](), 0.0
        for claims, features, found in read:
            true, kinds, dullness = (x[0].mean(0) for x in self.verifier(Batch.of([features])))
            trusted = [thing.span for thing in claims.things if thing.name in self.trusted]
            for span, p, kind in zip(claims.words, true.sigmoid(), kinds.softmax(0).T, strict=True):
                p = 1.0 if any(_overlap(span, other) for other in trusted) else float(p)
                start, end = (edge + claims.offset for edge in span)
                words.append(Word((start, end), p, kind.numpy()))
            for own in (own.moved(claims.offset) for own in found):
                named = [word.probability for word in words if _overlap(word.span, own.thing.span)]
                findings.append(replace(own, presence=min(named, default=own.presence)))
            dull = float(dullness.sigmoid())
        unsupported = _unsupported(text, words, float(self.verifier.flag_below))
        return Verdict(text, tuple(words), tuple(findings), tuple(unsupported), dull)

    def __call__(
        self, texts: Sequence[str], given: bool = True, start: int = 0, nouns: Sequence[str] = ()
    ) -> list[Verdict]:
        """Check each text from character `start` on. They are `given` unless the shipped writer
        wrote them: its mistakes are of other kinds, and more often look right to itself."""
        each = [claims_of(text, start) for text in texts]
        read = iter(self.features([claims for own in each for claims in own], given, nouns))
        return [
            self._verdict(text, [(claims, *next(read)) for claims in own])
            for text, own in zip(texts, each, strict=True)
        ]
