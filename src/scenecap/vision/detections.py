"""The regions of one photo that the detector finds for any noun, and their features.

No feature says which noun it is, so what is learnt carries over to nouns that had no boxes.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from scenecap.graph.boxes import Box, box_area, box_intersection, box_iou
from scenecap.language.people import is_person
from scenecap.language.support import Support, is_part
from scenecap.language.things import Thing
from scenecap.language.wordnet import is_kind_of
from scenecap.runtime.probabilities import expit, logit
from scenecap.vision.heads import GraphHeads
from scenecap.vision.objects import ZERO_SHOT_SHARPNESS
from scenecap.vision.seen import Seen
from scenecap.vision.text_encoder import TextEncoder

REGION_FEATURES, PRESENCE_FEATURES = 25, 7
_OTHERS = 4
"""How many of a noun's best patches are its regions too, beside the graph's nodes."""


@dataclass(frozen=True)
class Regions:
    """The K regions that one noun may mean: the nodes, in order, then some other patches."""

    patches: np.ndarray
    features: np.ndarray
    """(K, 25)."""
    zero_shot: np.ndarray
    """(K,): the detector's logits for the noun."""


def _clipped_logit(probabilities: np.ndarray) -> np.ndarray:
    return np.asarray(logit(np.clip(probabilities, 0.01, 0.99)))


class Detections:
    def __init__(self, seen: Seen, heads: GraphHeads, encoder: TextEncoder) -> None:
        self.heads, self.tokens, self._encoder = heads, seen.tokens[1:].astype(np.float32), encoder
        self.graph, _ = seen.scene_graph(heads)
        self.patches = seen.detections[heads].patches
        """(N,) the patch of each node."""
        head, tokens = heads.objects, self.tokens
        self.boxes = head.boxes(tokens)
        """(P, 4) the box of each patch."""
        self._interest, self._logits = head.interest(tokens), head.matcher(tokens)
        self._by_label = self._logits(head.queries)
        self._best_label = self._by_label.max(0)
        self._supports: dict[str, np.ndarray] = {}

    def logits(self, texts: Sequence[str]) -> np.ndarray:
        """(texts, P) OWL-ViT's zero-shot logits for each text at each patch."""
        return self._logits(self._encoder(texts))

    def label_logits(self, patch: int) -> np.ndarray:
        """(labels,) the heads' corrected logits for one patch."""
        return np.asarray(self.heads.objects.label_logits(self.tokens[patch : patch + 1])[1][0])

    def name_logits(self, names: Sequence[str], patch: int) -> np.ndarray:
        """(names,) such logits for any nouns: each borrows its closest label's correction."""
        labels, own = self.heads.labels, ZERO_SHOT_SHARPNESS * self.logits(names)[:, patch]
        zero_shot = ZERO_SHOT_SHARPNESS * self._by_label[:, patch]
        corrections = self.label_logits(patch) - zero_shot
        closest = map(labels.closest, names)
        return np.asarray(own + [0 if label is None else corrections[label] for label in closest])

    def patch_at(self, region: Box) -> int:
        """The patch whose box fits best; of two near fits, the more object-like."""
        # Corner distance breaks the tie when a tiny region overlaps no box to speak of.
        fits = box_iou(region, self.boxes)[0] - np.abs(self.boxes - region).mean(1)
        return int((fits + expit(self._interest).mean(1) / 4).argmax())

    def _support(self, names: Sequence[str]) -> np.ndarray:
        """(names, N) the heads' probability that each node is of a name's family."""
        objects = self.graph.objects
        if new := [name for name in names if name not in self._supports]:
            shares = Support(self.heads.labels, new).shares(objects)
            self._supports.update(zip(new, shares * objects.scores, strict=True))
        return np.array([self._supports[name] for name in names])

    def presence_features(self, names: Sequence[str]) -> np.ndarray:
        """(names, 7) features for whether there is such a thing anywhere."""
        logits, rows = self.logits(names), np.arange(len(names))
        margins = logits - self._best_label
        labelled = np.array([self.heads.labels.closest(name) is not None for name in names])
        features = [
            logits.max(1) + 2,
            margins[rows, logits.argmax(1)],
            (logits + margins).max(1).clip(-6) + 2,
            labelled * _clipped_logit(self._support(names).max(1)),
            labelled,
            self._interest[logits.argmax(1)].max(1) / 2,
            [is_person(name) for name in names],
        ]
        return np.column_stack(features).astype(np.float32)

    def regions(self, things: Sequence[Thing]) -> list[Regions]:
        """The regions of each of one sentence's things, which help to place their neighbours."""
        names = [thing.name for thing in things]
        by_name, by_phrase = self.logits(names), self.logits([thing.phrase for thing in things])
        supports, objects = self._support(names), self.graph.objects
        likeliest = self.boxes[(by_phrase + self._interest[:, 0] / 4).argmax(1)]
        found = []
        for index, (thing, own, worded) in enumerate(zip(things, by_name, by_phrase, strict=True)):
            order = np.argsort(-own - worded)
            patches = np.r_[self.patches, order[~np.isin(order, self.patches)][:_OTHERS]]
            boxes = self.boxes[patches]
            area = np.maximum(box_area(boxes), 1e-4)
            before, after = (
                likeliest[near] if 0 <= near < len(things) else np.zeros(4)
                for near in (index - 1, index + 1)
            )
            held = box_intersection(boxes, after)[:, 0] / max(box_area(after), 1e-4)
            within = box_intersection(boxes, before)[:, 0] / area
            wears = any(later.worn for later in things[index + 1 : index + 2])
            again = any(is_person(t.name) or t.name == thing.name for t in things[:index])
            features = [
                own[patches].clip(-8) / 2 + 1,
                (own - own.max())[patches].clip(-6),
                (worded - worded.max())[patches].clip(-6),
                (own - self._best_label)[patches].clip(-6) / 2,
                2 * np.r_[supports[index], np.zeros(_OTHERS)],
                2 * np.r_[objects.scores, np.zeros(_OTHERS)],
                np.arange(len(patches)) >= len(objects),
                *(self._interest[patches].T / 2),
                np.log(area) / 2 + 1,
                *np.abs(boxes[:, :2] + boxes[:, 2:] - 1).T,
                2 * box_iou(boxes, likeliest[index])[:, 0],
                held,
                2 * held * wears,
                within,
                2 * within * thing.worn,
                2 * box_iou(boxes, likeliest[0])[:, 0] * again,
                index == 0,
                thing.plural,
                thing.scenery,
                is_person(thing.name),
                is_part(thing.name),
                is_kind_of(thing.name, "clothing"),
                own.max() / 2 + 1,
            ]
            table = np.column_stack(np.broadcast_arrays(*features)).astype(np.float32)
            found.append(Regions(patches, table, own[patches]))
        return found
