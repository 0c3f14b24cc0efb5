"""Check the nouns of a text against a photo: is each there, and where?"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import torch
from scipy.special import expit

from scenecap.graph.boxes import Box
from scenecap.language.things import Thing, find_things
from scenecap.vision.localiser import Localiser, Place
from scenecap.vision.sight import Sight

Witness: TypeAlias = Callable[[Sequence[str]], np.ndarray]
"""Nouns → a second model's log-odds that they are in the photo."""
VOLUNTEERED = 1.5
"""Added to a noun's log-odds if a caption came up with it, where nobody had asked about it."""
LEAST_BOX, LEAST_SCENERY_BOX = 0.1, 0.3
"""The least score at which a noun gets its box. Scenery is said without one below that."""


@dataclass(frozen=True)
class Finding:
    thing: Thing
    presence: float
    """The chance that the photo shows such a thing."""
    place: Place

    @property
    def score(self) -> float:
        """The chance that such a thing is in its box."""
        return self.presence * self.place.chance

    @property
    def boxed(self) -> bool:
        return self.score >= (LEAST_SCENERY_BOX if self.thing.scenery else LEAST_BOX)


class Evidence:
    """What the witnesses say about one photo. Each noun is asked about once."""

    def __init__(self, sight: Sight, localiser: Localiser, witness: Witness | None = None) -> None:
        self.sight, self.localiser, self._witness = sight, localiser, witness
        self.has_witness = witness is not None
        self._odds: dict[str, float] = {}
        self._detector_odds: dict[str, float] = {}
        self.answers: dict[str, float] = {}
        """The second witness's own log-odds."""

    @torch.no_grad()
    def odds(self, names: Iterable[str]) -> np.ndarray:
        """Log-odds that the photo shows each, for nouns that are as often absent as present."""
        names = list(names)
        if new := [name for name in dict.fromkeys(names) if name not in self._odds]:
            cues, answers = torch.from_numpy(self.sight.presence_cues(new)), None
            if self._witness:
                answers = torch.from_numpy(self._witness(new))
                self.answers.update(zip(new, answers.tolist(), strict=True))
            self._odds.update(zip(new, self.localiser.odds(cues, answers).tolist(), strict=True))
        return np.array([self._odds[name] for name in names])

    @torch.no_grad()
    def detector_odds(self, name: str) -> float:
        if name not in self._detector_odds:
            cues = torch.from_numpy(self.sight.presence_cues([name]))
            self._detector_odds[name] = float(self.localiser.odds(cues)[0])
        return self._detector_odds[name]

    def summed_odds(self, name: str) -> float:
        """Both witnesses' log-odds plus the detector's own."""
        return float(self.odds([name])[0] + self.detector_odds(name))

    def check(
        self, text: str, prior: float = VOLUNTEERED, start: int = 0, within: Box | None = None
    ) -> list[Finding]:
        """A finding for each noun from character `start` on, placed `within` a box if given."""
        things = [thing for thing in find_things(text) if thing.span[0] >= start]
        presences = expit(self.odds(thing.name for thing in things) + prior).tolist()
        places = self.localiser.place(self.sight, things, within)
        return list(map(Finding, things, presences, places))
