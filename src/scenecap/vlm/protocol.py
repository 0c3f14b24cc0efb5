"""What captioning asks of a vision-language model. Boxes are shares of the photo."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from scenecap.errors import quoted
from scenecap.graph.boxes import Box


@dataclass(frozen=True)
class Part:
    """What one caption is to be about. Without nouns, it is the whole photo."""

    nouns: tuple[str, ...] = ()
    boxes: tuple[Box, ...] = ()
    """Where to look, if that is known."""


WHOLE = Part()


@dataclass(frozen=True)
class Hypothesis:
    """One candidate caption."""

    text: str
    log_prob: float = 0.0
    """Its writer's log-probability, or 0 if that is not known."""


@dataclass(frozen=True)
class Sampling:
    """Draw each token from the `top_k` likeliest, in place of a beam search."""

    top_k: int
    temperature: float
    seed: int


NO_SENTENCE, REFUSED, CUT_OFF = "no usable reply", "writer refused", "reply cut off"
"""Why a chat model gave no caption. These become reasons in a result's `review`."""


class NoAnswerError(Exception):
    """A chat model gave no caption, for one of the three reasons above."""

    def __init__(self, reason: str, reply: str | None = None) -> None:
        super().__init__(reason if reply is None else f"{reason}: {quoted(reply)}")
        self.reason = reason


class Writer(Protocol):
    """A model that has encoded one photo, and writes about it."""

    def parts(self) -> dict[str, float]:
        """Nouns for what is worth a sentence of its own, each with a weight from 0 to 1."""

    def write(
        self, parts: Sequence[Part], sampling: Sampling | None = None
    ) -> list[list[Hypothesis]]:
        """One or more candidates for each part, or none where it has nothing to say."""


@dataclass(frozen=True)
class Reading:
    """What a language model made of one sentence of T tokens, with the photo in view."""

    spans: np.ndarray
    """(T, 2) each token's characters."""
    states: np.ndarray
    """(T + 1, D) its inner state at each token, and then where it says if the sentence is true."""
    log_probs: np.ndarray
    """(T, 3) of each token, of the likeliest token in its place, and the entropy there."""
    agreement: float
    """The logit of its calling the sentence true."""


class Scorer(Protocol):
    """A model that has encoded one photo, and scores given text."""

    def read(
        self, sentences: Sequence[str], nouns: Sequence[str] = ()
    ) -> tuple[list[Reading], np.ndarray]:
        """Each sentence's reading, and for each noun the logit of "Yes" to "Is there a …?"."""

    def names(self, box: Box, offered: Sequence[str]) -> dict[str, float]:
        """Its own names for the thing in a box, and those offered, each with its evidence."""
