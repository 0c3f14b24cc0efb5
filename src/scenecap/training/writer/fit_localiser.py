"""Fit the localiser: its pointer on phrase boxes, and its two odds on present and absent nouns."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from scenecap.datasets.scenes import Reference, Scene
from scenecap.graph.boxes import Box, box_iou
from scenecap.language.things import Thing, find_things
from scenecap.training.heads.descent import descend
from scenecap.vision.localiser import Localiser
from scenecap.vision.sight import Sight

log = logging.getLogger(__name__)


def phrase_boxes(reference: Reference) -> Iterator[tuple[Thing, tuple[Box, ...]]]:
    """The first noun of each boxed phrase."""
    words = reference.text.split()
    text = " ".join(words)
    for phrase in reference.phrases:
        start, end = (len(" ".join(words[:edge])) for edge in (phrase.start, phrase.end))
        inside = (thing for thing in find_things(text) if start <= thing.span[0] < end)
        if phrase.boxes and (thing := next(inside, None)):
            yield thing, phrase.boxes


def pointer_examples(scene: Scene, sight: Sight) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For each boxed noun, its regions' cues (K, 25) and which of them are right (K,)."""
    for reference in scene.references:
        if boxes := dict(phrase_boxes(reference)):
            things = find_things(" ".join(reference.text.split()))
            for thing, regions in zip(things, sight.regions(things), strict=True):
                if thing in boxes:
                    overlap = box_iou(sight.boxes[regions.patches], boxes[thing])
                    yield regions.cues, overlap.max(1) > 0.5


def fit_pointer(localiser: Localiser, examples: Sequence[tuple[np.ndarray, np.ndarray]]) -> None:
    cues, right = (torch.from_numpy(np.stack(part)) for part in zip(*examples, strict=True))

    def loss_of(rows: Tensor) -> Tensor:
        attention, own = localiser(cues[rows])
        hits = right[rows]
        # CGRL eq. 10, on the right regions together: several patches often show one thing.
        region = -attention.masked_fill(~hits, -1e4).logsumexp(1)[hits.any(1)].mean()
        return region + 20 * binary_cross_entropy_with_logits(own, hits.float())  # Eq. 12.

    descend(
        "Pointer",
        localiser.pointer.parameters(),
        loss_of,
        len(cues),
        epochs=12,
        batch=64,
        rate=5e-3,
    )


@dataclass(frozen=True)
class Questions:
    """Nouns that were asked about in one photo."""

    cues: np.ndarray
    answers: np.ndarray
    present: np.ndarray


def fit_odds(localiser: Localiser, asked: Sequence[Questions]) -> None:
    cues, answers, present = (
        torch.from_numpy(np.concatenate([getattr(one, part) for one in asked])).float()
        for part in ("cues", "answers", "present")
    )
    balance = (1 - present).sum() / present.sum()

    def loss_of(rows: Tensor) -> Tensor:
        odds = torch.stack([localiser.odds(cues[rows]), localiser.odds(cues[rows], answers[rows])])
        return binary_cross_entropy_with_logits(
            odds, present[rows].expand(2, -1), pos_weight=balance
        )

    parameters = [*localiser.by_detector.parameters(), *localiser.by_both.parameters()]
    descend("Odds", parameters, loss_of, len(cues), epochs=60, batch=256, rate=0.05, decay=0.01)
