"""Grounding by the protocol of GVD (Zhou et al. 2019), and "boxes right". Scores are × 100.

Boxes here are GVD's: pixels with both ends inside the box, so that its width is x2 − x1 + 1.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import TypeAlias

import numpy as np

from scenecap.graph.boxes import Box, box_iou
from scenecap.metrics.tally import SparseCounts, Tally, divide


@dataclass(frozen=True, slots=True)
class Mention:
    """Word number `index` of a caption names the class `label`."""

    label: str
    index: int
    box: Box | None
    """None for a generated word that was given no box, which is a miss."""


@dataclass(frozen=True, slots=True)
class GroundedReference:
    """A reference caption's boxed words in order, and the classes that it names without a box."""

    mentions: tuple[Mention, ...]
    unboxed: frozenset[str] = frozenset()


_Outcome: TypeAlias = tuple[int, str, bool]
"""A photo's number, a class, and whether the box was right."""


@lru_cache(maxsize=256)
def is_hit(box: Box | None, target: Box | None) -> bool:
    """IoU > 0.5 with inclusive pixels."""
    if box is None or target is None:
        return False
    first, second = (np.add(corners, (0, 0, 1, 1)) for corners in (box, target))
    return bool(box_iou(first, second)[0, 0] > 0.5)


def _class_counts(groups: Sequence[list[_Outcome]], photos: int) -> tuple[SparseCounts, int]:
    """Sparse (photos, groups × 2 × C) hits and tries of each class, and C."""
    labels = sorted({label for group in groups for _, label, _ in group})
    columns = {label: column for column, label in enumerate(labels)}
    width = max(len(labels), 1)
    cells = [
        (photo, (2 * number + part) * width + columns[label], amount)
        for number, group in enumerate(groups)
        for photo, label, hit in group
        for part, amount in enumerate((hit, 1))
    ]
    return SparseCounts(cells, (photos, 2 * len(groups) * width)), width


def _f1_tally(
    precision: list[_Outcome], recall: list[_Outcome], annotated: list[_Outcome], photos: int
) -> Tally:
    counts, width = _class_counts((precision, recall, annotated), photos)

    def formula(sums: np.ndarray) -> np.ndarray:
        hits, tries = sums.reshape(-1, 3, 2, width).transpose(2, 1, 0, 3)
        p, r, _ = divide(hits, tries, 0).sum(-1)
        # Every class in the references counts, so one that is never predicted scores zero.
        return 100 * divide(divide(2 * p * r, p + r, 0), (tries[2] > 0).sum(-1))

    return Tally(counts, formula)


def grounding_tallies(
    generated: Sequence[Sequence[Mention] | None], references: Sequence[Sequence[GroundedReference]]
) -> dict[str, Tally]:
    precision: dict[str, list[_Outcome]] = {"all": [], "loc": []}
    recall: dict[str, list[_Outcome]] = {"all": [], "loc": []}
    right, tested = np.zeros((2, len(generated)))
    for photo, (mentions, group) in enumerate(zip(generated, references, strict=True)):
        first_said = {mention.label: mention for mention in reversed(mentions or ())}
        earliest = [{m.label: m for m in reversed(reference.mentions)} for reference in group]
        for mention in mentions or ():
            for reference, boxed in zip(group, earliest, strict=True):
                if target := boxed.get(mention.label):
                    outcome = photo, mention.label, is_hit(mention.box, target.box)
                    precision["all"].append(outcome)
                    precision["loc"].append(outcome)
                elif mention.label not in reference.unboxed:
                    precision["all"].append((photo, mention.label, False))
            boxes = {m.box for r in group for m in r.mentions if m.label == mention.label}
            tested[photo] += bool(boxes)
            right[photo] += any(is_hit(mention.box, box) for box in boxes)
        for target in (m for reference in group for m in reference.mentions):
            said = first_said.get(target.label)
            outcome = photo, target.label, said is not None and is_hit(said.box, target.box)
            recall["all"].append(outcome)
            if said is not None or mentions is None:
                recall["loc"].append(outcome)
    return {
        f"f1_{mode}": _f1_tally(precision[mode], recall[mode], recall["all"], len(generated))
        for mode in ("all", "loc")
    } | {"boxes_right": Tally.ratio(right, tested, 100)}


def grounding(
    generated: Sequence[Sequence[Mention] | None], references: Sequence[Sequence[GroundedReference]]
) -> dict[str, float]:
    """Score each photo's generated mentions, in caption order; None is a missing photo.

    `f1_all` asks for the right class and the right box, and `f1_loc` only looks at classes that
    both captions name; both average over classes. `boxes_right` is the share of the mentions
    whose class some reference boxes that hit one of those boxes.

    A class that only missing photos have scores zero here. GVD's script leaves it out of the
    average, so that a system can gain by not answering.
    """
    return {name: tally.value for name, tally in grounding_tallies(generated, references).items()}


def localisation_tally(
    placed: Sequence[Sequence[Mapping[int, Box]] | None],
    references: Sequence[Sequence[GroundedReference]],
) -> Tally:
    outcomes = [
        (photo, target.label, is_hit(boxes.get(target.index), target.box))
        for photo, (answers, group) in enumerate(zip(placed, references, strict=True))
        for boxes, reference in zip(answers or [{}] * len(group), group, strict=True)
        for target in reference.mentions
    ]
    counts, width = _class_counts([outcomes], len(placed))

    def formula(sums: np.ndarray) -> np.ndarray:
        hits, tries = sums[:, :width], sums[:, width:]
        return 100 * divide(divide(hits, tries, 0).sum(-1), (tries > 0).sum(-1))

    return Tally(counts, formula)


def localisation(
    placed: Sequence[Sequence[Mapping[int, Box]] | None],
    references: Sequence[Sequence[GroundedReference]],
) -> float:
    """ATT or GRD: the share of boxed reference words that the model places right, per class.

    `placed[photo][reference]` maps a word's index to the box chosen while reading that caption.
    """
    return localisation_tally(placed, references).value
