"""From patch tokens to labelled, scored boxes.

OWL-ViT's own class head stays frozen and gives a zero-shot logit for any noun. Alone it is
uneven across classes and under-ranks people, so small trained heads decide which tokens are
objects, correct the labels that we have boxes for, and turn the evidence into a probability.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from scenecap.graph.boxes import Box, box_area, box_intersection, box_iou, greedy_nms
from scenecap.graph.scene_graph import ALTERNATIVES, Objects
from scenecap.runtime.exported import Weights, run_graph
from scenecap.runtime.probabilities import expit, logit, softmax

NODES = 36
EVIDENCE_SIZE = 9
ZERO_SHOT_SHARPNESS = 2.0
_CANDIDATES = 112
_NMS = 0.7
_SAME_FAMILY_NMS = 0.55
_REGION_MATCH = 0.5
_FAVOUR = 2.5


@dataclass(frozen=True)
class RawDetections:
    """Chosen tokens before scoring, best first."""

    patches: np.ndarray
    """(N,) token indices."""
    boxes: np.ndarray
    labels: np.ndarray
    salience: np.ndarray
    evidence: np.ndarray
    """(N, 9) the calibrator's inputs."""
    alternatives: np.ndarray
    probabilities: np.ndarray

    def __add__(self, later: "RawDetections") -> "RawDetections":
        pairs = zip(vars(self).values(), vars(later).values(), strict=True)
        return RawDetections(*map(np.concatenate, pairs))


def box_prior(cells: int) -> np.ndarray:
    """(P, 4) the logits of each patch's box before its token has had a say."""
    # The stock head adds the lower right corner and the size of a cell of its 24 × 24 grid.
    axis = (np.arange(cells, dtype=np.float32) + 0.5) / cells + 1 / 48
    centres = np.stack(np.meshgrid(axis, axis), -1).reshape(-1, 2)
    prior = np.hstack([centres, np.full_like(centres, 1 / 24)])
    return np.asarray(logit(prior.clip(1e-4, 1 - 1e-4)))


class ObjectHead:
    """Runs the graphs of `scripts.heads.networks.ObjectNetwork`."""

    def __init__(self, weights: Weights, cells: int) -> None:
        self._weights, self._prior = weights, box_prior(cells)

    @property
    def queries(self) -> np.ndarray:
        """(labels, 512) the labels' text embeddings."""
        return self._weights["objects.queries"]

    @property
    def families(self) -> np.ndarray:
        """Groups labels that can name the same thing, such as man, skier and person."""
        return self._weights["objects.families"]

    def add_labels(self, queries: np.ndarray, families: Sequence[int]) -> None:
        """Append labels, given their text embeddings (L, 512). They get no learnt correction."""
        given = {"queries": queries, "families": families}
        for name in (*given, "supervised", "correction.3.weight", "correction.3.bias"):
            known = self._weights[f"objects.{name}"]
            added = np.full((len(queries), *known.shape[1:]), given.get(name, 0), known.dtype)
            self._weights[f"objects.{name}"] = np.concatenate([known, added])

    def favour(self, labels: Sequence[int]) -> None:
        """Let these labels win close calls against the ones that training has made likelier."""
        self._weights["objects.supervised"][list(labels)] = True
        self._weights["objects.correction.3.bias"][list(labels)] += _FAVOUR

    def boxes(self, tokens: np.ndarray, patches: np.ndarray | slice = slice(None)) -> np.ndarray:
        """(K, 4) the boxes of some of a photo's patch tokens (P, 768)."""
        inputs = {"tokens": tokens[patches], "prior": self._prior[patches]}
        return run_graph("boxes", self._weights, **inputs)[0].clip(0, 1)

    def interest(self, tokens: np.ndarray) -> np.ndarray:
        """(K, 2) logits that a token is an object, and that a caption would mention it."""
        return run_graph("interest", self._weights, tokens=tokens)[0]

    def matcher(self, tokens: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
        """A function from text embeddings (Q, 512) to OWL-ViT's own logits (Q, K)."""
        embedded, shift, scale = run_graph("embeddings", self._weights, tokens=tokens)
        own = {"embedded": embedded, "shift": shift, "scale": scale}
        return lambda queries: run_graph("match", own, queries=queries)[0].T

    def label_logits(self, tokens: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(K, labels) OWL-ViT's own logits, and the corrected ones."""
        zero_shot = self.matcher(tokens)(self.queries).T
        return zero_shot, run_graph("labels", self._weights, tokens=tokens, zero_shot=zero_shot)[0]

    def _describe(
        self,
        tokens: np.ndarray,
        patches: np.ndarray,
        boxes: np.ndarray,
        earlier: RawDetections | None = None,
    ) -> RawDetections:
        """Label the patches. Overlap with a better-ranked or `earlier` box is evidence too."""
        interest = self.interest(tokens[patches])
        zero_shot, logits = self.label_logits(tokens[patches])
        probabilities, rows = softmax(logits, 1), np.arange(len(patches))
        # A family's labels split its probability, so the family is chosen first.
        by_family = np.array([np.bincount(self.families, own) for own in probabilities])
        family = by_family.argmax(1)
        members = self.families == family[:, None]
        labels = (probabilities * members).argmax(1)

        rivals, kin = boxes, family
        if earlier is not None:
            rivals = np.vstack([earlier.boxes, boxes])
            kin = np.concatenate([self.families[earlier.labels], family])
        earlier_kin = np.tril(family[:, None] == kin, len(rivals) - len(boxes) - 1)
        area = np.maximum(box_area(boxes), 1e-5)
        geometry = [
            np.log(area) / 3,
            2 * (box_iou(boxes, rivals) * earlier_kin).max(1),
            2 * (box_intersection(boxes, rivals) / area[:, None] * earlier_kin).max(1),
        ]
        evidence = [
            *(interest.T / 2),
            logit(by_family.max(1).clip(1e-3, 1 - 1e-3)) / 2,
            np.log(probabilities[rows, labels]),
            np.where(members, zero_shot, -1e4).max(1) / 2,
            zero_shot.max(1) / 2,
            *geometry,
        ]
        ranked = probabilities.copy()
        ranked[rows, labels] = 2
        alternatives = np.argsort(-ranked, 1)[:, :ALTERNATIVES]
        doubts = alternatives, probabilities[rows[:, None], alternatives]
        table = np.stack(evidence, 1, dtype=np.float32)
        return RawDetections(patches, boxes, labels, expit(interest[:, 1]), table, *doubts)

    def detect(self, tokens: np.ndarray) -> RawDetections:
        """The 36 most interesting distinct objects among patch tokens (P, 768)."""
        patches = np.argsort(-expit(self.interest(tokens)).sum(1), kind="stable")[:_CANDIDATES]
        boxes = self.boxes(tokens, patches)
        kept = _survivors_first(box_iou(boxes, boxes), _NMS)[: NODES + NODES // 3]
        found = self._describe(tokens, patches[kept], boxes[kept])
        family = self.families[found.labels]
        overlap = box_iou(found.boxes, found.boxes) * (family[:, None] == family)
        kept = _survivors_first(overlap, _SAME_FAMILY_NMS)[:NODES]
        return RawDetections(*(value[kept] for value in vars(found).values()))

    def point_at(
        self, tokens: np.ndarray, found: RawDetections, regions: Sequence[Box]
    ) -> tuple[RawDetections, list[int]]:
        """Each region's node: its best detection at IoU ≥ 0.5, or else a new one with its box."""
        nodes = []
        for region in regions:
            overlap = box_iou(region, found.boxes)[0]
            if overlap.max() < _REGION_MATCH:
                patch = np.array([self._nearest_patch(tokens, region)])
                found += self._describe(tokens, patch, np.array([region], np.float32), found)
                overlap = box_iou(region, found.boxes)[0]
            # Between two near fits, people mean the object that they would talk about.
            preference = np.where(overlap >= _REGION_MATCH, overlap + found.salience / 4, 0)
            nodes.append(int(preference.argmax()))
        return found, nodes

    def _nearest_patch(self, tokens: np.ndarray, region: Box) -> int:
        boxes = self.boxes(tokens)
        # Corner distance breaks the tie when a tiny region overlaps no box to speak of.
        return int((box_iou(region, boxes)[0] - np.abs(boxes - region).mean(1)).argmax())

    def score(self, tokens: np.ndarray, found: RawDetections) -> Objects:
        inputs = {"tokens": tokens[found.patches], "evidence": found.evidence}
        features, scores = run_graph("nodes", self._weights, **inputs)
        features = features.astype(np.float16)
        doubts = found.alternatives, found.probabilities
        return Objects(found.boxes, features, found.labels, scores, found.salience, *doubts)


def _survivors_first(overlap: np.ndarray, threshold: float) -> list[int]:
    """NMS over rows that are already sorted. The suppressed follow, so there are always enough."""
    kept = greedy_nms(overlap, -np.arange(len(overlap)), threshold)
    return kept + sorted(set(range(len(overlap))) - set(kept))
