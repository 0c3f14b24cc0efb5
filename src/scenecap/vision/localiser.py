"""Whether a noun is in a photo, and where: two small networks over the detector's features."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from scenecap.graph.boxes import box_area, box_intersection
from scenecap.language.things import Thing
from scenecap.runtime.exported import Weights, read_weights, run_graph
from scenecap.runtime.probabilities import expit
from scenecap.vision.detections import Detections

FILE = "localiser.safetensors"
FORMAT_VERSION = 1
"""Raised whenever the features that its weights read change."""
_ZERO_SHOT = 2.0
"""The weight of the detector's own logit beside log α. The pointer learnt from captions, which
mostly name large things, and alone it puts a spoon on the cup."""
_MEMBERS = 6
_MEMBER_SHARE = 0.35
"""The least probability of a plural's further member, as a share of its first member's."""
_SAME_THING = 0.6
"""Two boxes show one thing if this much of the smaller is in the larger."""


@dataclass(frozen=True)
class Place:
    patches: tuple[int, ...]
    """The main one first; several for a plural."""
    probability: float
    """The probability that the box is right, if the thing is there at all."""
    instances: tuple[float, ...] = ()
    """The same for each separate box of such a thing, whatever number the text gives."""


class Localiser:
    """Runs the graphs of `scripts.writer.localiser_network`."""

    def __init__(self, weights: Weights) -> None:
        self._weights = weights

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(read_weights(folder / FILE, FORMAT_VERSION))

    def presence_logits(
        self, features: np.ndarray, answers: np.ndarray | None = None
    ) -> np.ndarray:
        """Logits (M,) that nouns are there, from features (M, 7) and the writer's own logits."""
        if answers is None:
            return run_graph("presence", self._weights, features=features)[0]
        return run_graph("answered_presence", self._weights, features=features, answers=answers)[0]

    def place(self, detections: Detections, things: Sequence[Thing]) -> list[Place]:
        """Where each of one sentence's things is."""
        places, each = [], detections.regions(things) if things else ()
        for thing, regions in zip(things, each, strict=True):
            attention, own = run_graph("pointer", self._weights, features=regions.features)
            fit = attention + _ZERO_SHOT * regions.zero_shot
            probabilities, members = expit(own), [int(fit.argmax())]
            boxes = detections.boxes[regions.patches]
            instances = tuple(
                probabilities[_members(members[0], probabilities, boxes, None)].tolist()
            )
            if thing.plural:
                members = _members(members[0], probabilities, boxes, thing.count)
            patches = tuple(regions.patches[members].tolist())
            places.append(Place(patches, float(probabilities[members].mean()), instances))
        return places


def _members(
    main: int, probabilities: np.ndarray, boxes: np.ndarray, count: int | None
) -> list[int]:
    areas = np.maximum(box_area(boxes), 1e-6)
    shared = box_intersection(boxes, boxes) / np.minimum(areas, areas[:, None])
    # A number in the text is evidence that there are so many.
    members, least = [main], probabilities[main] * _MEMBER_SHARE / (2 if count else 1)
    for other in np.argsort(-probabilities).tolist():
        if probabilities[other] >= least and shared[other, members].max() < _SAME_THING:
            members.append(other)
    return members[: count or _MEMBERS]
