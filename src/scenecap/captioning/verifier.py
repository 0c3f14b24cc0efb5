"""The probability that each word of a caption, and the whole of it, is true of the photo."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path
from typing import Self

import numpy as np

from scenecap.captioning.evidence import VOLUNTEERED, Evidence, Finding
from scenecap.captioning.features import Features, features_of
from scenecap.language.claims import Claims, Span, claims_of, spans_overlap
from scenecap.results import Unsupported
from scenecap.runtime.exported import Weights, read_weights, run_graph
from scenecap.runtime.probabilities import expit, softmax
from scenecap.vlm.protocol import Scorer

FILE = "verifier.safetensors"
KINDS = ("thing", "colour", "attribute", "count", "action", "relation", "place")


class Verifier:
    """Runs the graph of `scripts.writer.verifier_network`."""

    def __init__(self, weights: Weights) -> None:
        self._weights = weights
        self.flag_below = float(weights["flag_below"])
        """A word of less probability is unsupported."""

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(read_weights(folder / FILE))

    def __call__(self, sentence: Features) -> tuple[np.ndarray, np.ndarray, np.ndarray, float]:
        """The probabilities that each word is true (W,) and of its kind were it false (W, kinds),
        its salience (W,), and the probability that the sentence is dull."""
        states, values = sentence.states[None], sentence.values[None]
        batch = {"states": states[:, :-1], "wholes": states[:, -1], "values": values}
        logits = run_graph("verifier", self._weights, **batch, mask=np.ones(values.shape[:2]))
        true, kinds, salience, dull = (members[0].mean(0) for members in logits)
        return expit(true), softmax(kinds.T, 1), expit(salience), float(expit(dull))


@dataclass(frozen=True)
class Word:
    span: Span
    probability: float
    kinds: np.ndarray
    """The probability of each of `KINDS`, were it false."""
    salience: float = 0.0
    """For a noun: near 1 if it is the exact name of the photo's subject, and near 0 if it is vague
    or names scenery."""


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

    def presences(self, nouns: Sequence[str]) -> np.ndarray:
        """(nouns,) the probability that each is in the photo, if a caption were to name it."""
        self.features([], True, nouns)
        trusted = np.isin(nouns, self.trusted)
        return np.where(trusted, 1, expit(self.evidence.logits(nouns) + VOLUNTEERED))

    def _verdict(self, text: str, read: list[tuple[Claims, Features, list[Finding]]]) -> Verdict:
        words, findings, dull = list[Word](), list[Finding](), 0.0
        for claims, features, found in read:
            true, kinds, salience, dull = self.verifier(features)
            trusted = [thing.span for thing in claims.things if thing.name in self.trusted]
            for span, p, kind, weight in zip(claims.words, true, kinds, salience, strict=True):
                if any(spans_overlap(span, other) for other in trusted):
                    p = weight = 1
                start, end = (edge + claims.offset for edge in span)
                words.append(Word((start, end), float(p), kind, float(weight)))
            for own in (own.moved(claims.offset) for own in found):
                named = [
                    word.probability for word in words if spans_overlap(word.span, own.thing.span)
                ]
                findings.append(replace(own, presence=min(named, default=own.presence)))
        unsupported = _unsupported(text, words, self.verifier.flag_below)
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
