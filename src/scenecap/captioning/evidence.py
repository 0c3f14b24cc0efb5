"""The evidence for the nouns of a text: is each in the photo, and where?"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from scenecap.language.claims import claims_of
from scenecap.language.things import Thing
from scenecap.runtime.probabilities import expit
from scenecap.vision.detections import Detections
from scenecap.vision.localiser import Localiser, Place

VOLUNTEERED = 1.5
"""Added to a noun's logit if a caption came up with it, where nobody had asked about it."""
LEAST_BOX, LEAST_SCENERY_BOX = 0.1, 0.3
"""The least score at which a noun gets its box. Scenery is said without one below that."""


@dataclass(frozen=True)
class Finding:
    thing: Thing
    presence: float
    """The probability that the photo shows such a thing."""
    place: Place

    @property
    def score(self) -> float:
        """The probability that such a thing is in its box."""
        return self.presence * self.place.probability

    @property
    def boxed(self) -> bool:
        return self.score >= (LEAST_SCENERY_BOX if self.thing.scenery else LEAST_BOX)

    def moved(self, offset: int) -> "Finding":
        start, end = self.thing.span
        return replace(self, thing=replace(self.thing, span=(start + offset, end + offset)))


class Evidence:
    """What is known about one photo's nouns."""

    def __init__(self, detections: Detections, localiser: Localiser) -> None:
        self.detections, self.localiser = detections, localiser
        self.answers: dict[str, float] = {}
        """A language model's logits for the nouns that it has been asked about."""
        self._features: dict[str, np.ndarray] = {}

    def features(self, names: Sequence[str]) -> np.ndarray:
        """(names, 7) the detector's features for whether there is such a thing anywhere."""
        if new := [name for name in dict.fromkeys(names) if name not in self._features]:
            self._features.update(zip(new, self.detections.presence_features(new), strict=True))
        return np.array([self._features[name] for name in names])

    def logits(self, names: Sequence[str]) -> np.ndarray:
        """(names,) logits that each is in the photo, given an even prior."""
        if not names:
            return np.zeros(0)
        answers = None
        if all(name in self.answers for name in names):
            answers = np.array([self.answers[name] for name in names])
        return self.localiser.presence_logits(self.features(names), answers)

    def find(self, things: Sequence[Thing], prior: float = VOLUNTEERED) -> list[Finding]:
        """Judge and place the things of one sentence. `prior` is added to their logits."""
        presences = expit(self.logits([thing.name for thing in things]) + prior).tolist()
        return list(map(Finding, things, presences, self.localiser.place(self.detections, things)))

    def check(self, text: str, prior: float = VOLUNTEERED, start: int = 0) -> list[Finding]:
        """A finding for each thing that a caption claims from character `start` on."""
        return [
            found.moved(sentence.offset)
            for sentence in claims_of(text, start)
            for found in self.find(sentence.things, prior)
        ]
