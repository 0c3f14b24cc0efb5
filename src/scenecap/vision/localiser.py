"""Whether a noun is in a photo, and where: two small networks over the detector's features."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn

from scenecap.files.versioned import load_weights
from scenecap.graph.boxes import Box, box_area, box_intersection
from scenecap.language.things import Thing
from scenecap.vision.detections import PRESENCE_FEATURES, REGION_FEATURES, Detections

FILE = "localiser.safetensors"
_HIDDEN = 64
_ZERO_SHOT = 2.0
"""The weight of the detector's own word beside log α. The pointer learnt from captions, which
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
    """That the box is right, if the thing is there at all."""
    instances: tuple[float, ...] = ()
    """The same for each separate box of such a thing, whatever number the text gives."""


class Localiser(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.pointer = nn.Sequential(
            nn.Linear(REGION_FEATURES, _HIDDEN),
            nn.GELU(),
            nn.Linear(_HIDDEN, _HIDDEN),
            nn.GELU(),
            nn.Linear(_HIDDEN, 2),
        )
        self.by_detector = nn.Linear(PRESENCE_FEATURES, 1)
        self.by_both = nn.Linear(PRESENCE_FEATURES + 1, 1)

    @classmethod
    def load(cls, folder: Path) -> Self:
        localiser = cls()
        load_weights(localiser, folder / FILE)
        return localiser.eval()

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """Features (..., K, 25) → log α over the regions (CGRL eq. 10), and each one's own logit.

        The second (eq. 11) says whether a region is right, where α only says which is best.
        """
        attention, own = self.pointer(features).unbind(-1)
        return attention.log_softmax(-1), own

    def presence_logits(self, features: Tensor, answers: Tensor | None = None) -> Tensor:
        """Logits (M,) that nouns are there, from features (M, 7) and the writer's own logits."""
        if answers is None:
            return torch.squeeze(self.by_detector(features), -1)
        return torch.squeeze(self.by_both(torch.cat([features, answers[:, None] / 2], 1)), -1)

    @torch.no_grad()
    def place(
        self, detections: Detections, things: Sequence[Thing], within: Box | None = None
    ) -> list[Place]:
        """For the things of one sentence."""
        places, each = [], detections.regions(things, within) if things else ()
        for thing, regions in zip(things, each, strict=True):
            attention, own = self(torch.from_numpy(regions.features))
            fit = attention.numpy() + _ZERO_SHOT * regions.zero_shot
            probabilities, members = own.sigmoid().numpy(), [int(fit.argmax())]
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
