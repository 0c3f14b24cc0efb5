"""What a photo's annotations say its objects are, and the patch token that stands for each."""

from dataclasses import dataclass, field

import numpy as np
from scipy.optimize import linear_sum_assignment

from scenecap.datasets.scenes import Scene
from scenecap.graph.boxes import Box, box_area, box_iou
from scenecap.training.mentions import ReferenceNoun, read_mentions
from scripts.heads.labels import LabelSet

_MIN_IOU = 0.25
_LOGIT_WEIGHT = 0.08
"""How much IoU one unit of zero-shot logit is worth when a box chooses its token."""
_SAME_OBJECT = 0.6
_GROUP = 3
_PLAUSIBLE = -4.0
_CONFIDENT = -1.2
"""Zero-shot logits: enough for a noun that a caption names, and enough on its own."""


@dataclass
class Target:
    box: Box
    drawn: bool
    """False where the box is the stock detector's guess."""
    family: int | None = None
    names: list[int] = field(default_factory=list)
    """The label of each mention, repeats included."""
    mentions: list[tuple[int, int]] = field(default_factory=list)
    """The caption and the word position of each."""
    patch: int | None = None


class _Collector:
    """Builds one photo's targets, given the stock boxes (P, 4) and logits (P, labels)."""

    def __init__(self, labels: LabelSet, boxes: np.ndarray, logits: np.ndarray) -> None:
        self.labels, self.boxes, self.logits = labels, boxes, logits
        self.targets: list[Target] = []

    def at(self, box: Box, drawn: bool, same: float) -> Target:
        """The target that already has this box, or a new one."""
        overlap = box_iou(box, [target.box for target in self.targets])[0]
        if overlap.max(initial=0) <= same:
            self.targets.append(Target(box, drawn))
            return self.targets[-1]
        return self.targets[overlap.argmax()]

    def guessed(self, patch: int) -> Target:
        x1, y1, x2, y2 = self.boxes[patch].tolist()
        return self.at((x1, y1, x2, y2), drawn=False, same=_SAME_OBJECT)

    def meant_by(self, mention: ReferenceNoun, label: int | None) -> list[Target]:
        if mention.phrase:
            return [self.at(box, drawn=True, same=0.95) for box in mention.phrase.boxes]
        if label is None:
            return []
        kin = [target for target in self.targets if target.family == self.labels.families[label]]
        if kin:
            kin.sort(key=lambda target: -float(box_area(target.box)))
            return kin[: _GROUP if mention.noun.plural else 1]
        patch = int(self.logits[:, label].argmax())
        return [self.guessed(patch)] if self.logits[patch, label] > _PLAUSIBLE else []

    def assign_patches(self) -> None:
        """One token for each target, as in OWL-ViT's own training."""
        fit = box_iou([target.box for target in self.targets], self.boxes)
        worth = fit.copy()
        for row, target in zip(worth, self.targets, strict=True):
            names = target.names + ([] if target.family is None else [target.family])
            row += _LOGIT_WEIGHT * self.logits[:, names or slice(None)].max(1).clip(min=-8)
        for index, patch in zip(*linear_sum_assignment(worth, maximize=True), strict=True):
            if fit[index, patch] >= _MIN_IOU:
                self.targets[index].patch = int(patch)


def find_targets(
    scene: Scene, labels: LabelSet, boxes: np.ndarray, logits: np.ndarray
) -> list[Target]:
    """Drawn boxes, then the stock detector's boxes for what is only named or not annotated.

    Without those guesses, training would teach that cabinets and trees are never objects.
    """
    found = _Collector(labels, boxes, logits)
    for instance in scene.instances or ():
        label = labels.find(instance.label)
        found.targets.append(
            Target(instance.box, True, None if label is None else labels.families[label])
        )
    mentions = [(i, m) for i, r in enumerate(scene.references) for m in read_mentions(r)[1]]
    for caption, mention in sorted(mentions, key=lambda item: item[1].phrase is None):
        label = labels.find(mention.noun.lemma)
        for target in found.meant_by(mention, label):
            target.mentions.append((caption, mention.noun.head))
            # A guess that lands on a drawn object does not rename it: "kite" on the sky's box.
            agrees = (
                mention.phrase
                or not target.drawn
                or (label is not None and target.family == labels.families[label])
            )
            if label is not None and agrees:
                target.names.append(label)
                target.family = labels.families[label] if target.family is None else target.family
    logits = np.where(labels.unwanted, -np.inf, logits)
    for patch in np.flatnonzero(logits.max(1) > _CONFIDENT).tolist():
        target = found.guessed(patch)
        if not target.drawn and not target.names:
            target.names.append(int(logits[patch].argmax()))
    found.assign_patches()
    return found.targets
