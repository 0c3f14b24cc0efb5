"""Fit the localiser: its pointer on phrase boxes, and its presence logits on nouns."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from scenecap.datasets.scenes import Scene
from scenecap.graph.boxes import box_iou
from scenecap.language.things import find_things
from scenecap.training.writer.examples import phrase_boxes
from scenecap.vision.detections import Detections
from scripts.descent import descend
from scripts.writer.localiser_network import LocaliserNetwork


def pointer_examples(
    scene: Scene, detections: Detections
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For each boxed noun, its regions' features (K, 25) and which of them are right (K,)."""
    for reference in scene.references:
        if boxes := dict(phrase_boxes(reference)):
            things = find_things(" ".join(reference.text.split()))
            for thing, regions in zip(things, detections.regions(things), strict=True):
                if thing in boxes:
                    overlap = box_iou(detections.boxes[regions.patches], boxes[thing])
                    yield regions.features, overlap.max(1) > 0.5


def fit_pointer(
    localiser: LocaliserNetwork, examples: Sequence[tuple[np.ndarray, np.ndarray]]
) -> None:
    features, right = (torch.from_numpy(np.stack(part)) for part in zip(*examples, strict=True))

    def loss_of(rows: Tensor) -> Tensor:
        attention, own = localiser(features[rows])
        hits = right[rows]
        # CGRL eq. 10, on the right regions together: several patches often show one thing.
        region = -attention.masked_fill(~hits, -1e4).logsumexp(1)[hits.any(1)].mean()
        return region + 20 * binary_cross_entropy_with_logits(own, hits.float())  # Eq. 12.

    descend(
        "Pointer",
        localiser.pointer.parameters(),
        loss_of,
        len(features),
        epochs=12,
        batch=64,
        rate=5e-3,
    )


@dataclass(frozen=True)
class Questions:
    """Nouns that were asked about in one photo."""

    features: np.ndarray
    answers: np.ndarray
    present: np.ndarray


def fit_presence(localiser: LocaliserNetwork, asked: Sequence[Questions]) -> None:
    features, answers, present = (
        torch.from_numpy(np.concatenate([getattr(one, part) for one in asked])).float()
        for part in ("features", "answers", "present")
    )
    balance = (1 - present).sum() / present.sum()

    def loss_of(rows: Tensor) -> Tensor:
        logits = torch.stack(
            [
                localiser.presence_logits(features[rows]),
                localiser.presence_logits(features[rows], answers[rows]),
            ]
        )
        return binary_cross_entropy_with_logits(
            logits, present[rows].expand(2, -1), pos_weight=balance
        )

    parameters = [*localiser.by_detector.parameters(), *localiser.by_both.parameters()]
    descend(
        "Presence", parameters, loss_of, len(features), epochs=60, batch=256, rate=0.05, decay=0.01
    )
