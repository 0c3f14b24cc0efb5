"""From patch tokens to labelled, scored boxes.

OWL-ViT's own class head stays frozen and gives a zero-shot logit for any noun. Alone it is
uneven across classes and under-ranks people, so small trained heads decide which tokens are
objects, correct the labels that we have boxes for, and turn the evidence into a probability.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import elu, normalize

from scenecap.graph.boxes import Box, box_area, box_intersection, box_iou, greedy_nms
from scenecap.graph.scene_graph import ALTERNATIVES, Objects
from scenecap.vision.backbone import FEATURE_SIZE
from scenecap.vision.text import EMBEDDING_SIZE

NODES = 36
EVIDENCE_SIZE = 9
ZERO_SHOT_SHARPNESS = 2.0
_CANDIDATES = 112
_HIDDEN = 256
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
    evidence: Tensor
    """(N, 9) the calibrator's inputs."""
    alternatives: np.ndarray
    probabilities: np.ndarray

    def __add__(self, later: "RawDetections") -> "RawDetections":
        pairs = zip(vars(self).values(), vars(later).values(), strict=True)
        joined: list[Any] = [
            torch.cat(pair) if isinstance(pair[0], Tensor) else np.concatenate(pair)
            for pair in pairs
        ]
        return RawDetections(*joined)


class BoxHead(nn.Module):
    """OWL-ViT's box MLP, refitted for our input size."""

    prior: Tensor

    def __init__(self, cells: int) -> None:
        super().__init__()
        size = FEATURE_SIZE
        self.mlp = nn.Sequential(
            nn.Linear(size, size), nn.GELU(), nn.Linear(size, size), nn.GELU(), nn.Linear(size, 4)
        )
        # The stock head adds the lower right corner and the size of a cell of its 24 × 24 grid.
        axis = (torch.arange(cells) + 0.5) / cells + 1 / 48
        centres = torch.cartesian_prod(axis, axis).flip(1)
        prior = torch.cat([centres, torch.full_like(centres, 1 / 24)], 1)
        self.register_buffer("prior", torch.logit(prior, 1e-4), persistent=False)

    def forward(self, tokens: Tensor, patches: Tensor) -> Tensor:
        """Tokens (K, 768) from grid positions (K,) → boxes (K, 4), not yet clipped."""
        centre, size = torch.sigmoid(self.mlp(tokens) + self.prior[patches]).chunk(2, -1)
        return torch.cat([centre - size / 2, centre + size / 2], -1)


class ObjectHead(nn.Module):
    """`families` groups labels that can name the same thing, such as man, skier and person."""

    queries: Tensor
    families: Tensor
    supervised: Tensor
    mean: Tensor
    spread: Tensor

    def __init__(self, labels: int, cells: int) -> None:
        super().__init__()
        self.register_buffer("queries", torch.zeros(labels, EMBEDDING_SIZE))
        self.register_buffer("families", torch.arange(labels))
        self.register_buffer("supervised", torch.zeros(labels, dtype=torch.bool))
        self.register_buffer("mean", torch.zeros(FEATURE_SIZE))
        self.register_buffer("spread", torch.ones(FEATURE_SIZE))
        self.boxes = BoxHead(cells)
        self.embed = nn.Linear(FEATURE_SIZE, EMBEDDING_SIZE)
        self.shift = nn.Linear(FEATURE_SIZE, 1)
        self.scale = nn.Linear(FEATURE_SIZE, 1)
        self.interest = self._mlp(2)
        self.correction = self._mlp(labels)
        self.calibrator = nn.Sequential(nn.Linear(EVIDENCE_SIZE, 16), nn.Tanh(), nn.Linear(16, 1))

    @staticmethod
    def _mlp(outputs: int) -> nn.Sequential:
        return nn.Sequential(
            nn.Dropout(0.2),
            nn.Linear(FEATURE_SIZE, _HIDDEN),
            nn.ReLU(),
            nn.Linear(_HIDDEN, outputs),
        )

    @torch.no_grad()
    def add_labels(self, queries: Tensor, families: Sequence[int]) -> None:
        """Append labels, given their text embeddings (L, 512). They get no learnt correction."""
        self.queries = torch.cat([self.queries, queries])
        self.families = torch.cat([self.families, torch.tensor(families, dtype=torch.long)])
        self.supervised = torch.cat([self.supervised, self.supervised.new_zeros(len(queries))])
        last = self.correction[-1]
        for name, known in list(last.named_parameters()):
            added = known.new_zeros(len(queries), *known.shape[1:])
            setattr(last, name, nn.Parameter(torch.cat([known, added])))

    @torch.no_grad()
    def favour(self, labels: Sequence[int]) -> None:
        """Let these labels win close calls against the ones that training has made likelier."""
        self.supervised[list(labels)] = True
        self.correction[-1].get_parameter("bias")[list(labels)] += _FAVOUR

    def standardise(self, tokens: Tensor) -> Tensor:
        return (tokens - self.mean) / self.spread

    @torch.no_grad()
    def zero_shot(self, tokens: Tensor) -> Tensor:
        """OWL-ViT's own logits (K, labels)."""
        similarity = normalize(self.embed(tokens), dim=-1) @ self.queries.T
        return (similarity + self.shift(tokens)) * (elu(self.scale(tokens)) + 1)

    def label_logits(self, tokens: Tensor, zero_shot: Tensor) -> Tensor:
        """(K, labels). Labels without training boxes keep their zero-shot order."""
        correction = self.correction(self.standardise(tokens))
        return ZERO_SHOT_SHARPNESS * zero_shot + correction * self.supervised

    def _boxes(self, tokens: Tensor, patches: np.ndarray) -> np.ndarray:
        indices = torch.from_numpy(patches)
        return self.boxes(tokens[indices], indices).clamp(0, 1).numpy()

    def _describe(
        self,
        tokens: Tensor,
        patches: np.ndarray,
        boxes: np.ndarray,
        earlier: RawDetections | None = None,
    ) -> RawDetections:
        """Label the patches. Overlap with a better-ranked or `earlier` box is evidence too."""
        chosen = tokens[torch.from_numpy(patches)]
        interest = self.interest(self.standardise(chosen))
        zero_shot = self.zero_shot(chosen)
        probabilities = self.label_logits(chosen, zero_shot).softmax(-1)
        # A family's labels split its probability, so the family is chosen first.
        family_probabilities = torch.zeros_like(probabilities).index_add_(
            1, self.families, probabilities
        )
        family_probability, family = family_probabilities.max(-1)
        members = self.families == family[:, None]
        probability, labels = (probabilities * members).max(-1)

        rivals, kin = boxes, family
        if earlier is not None:
            rivals = np.vstack([earlier.boxes, boxes])
            kin = torch.cat([self.families[earlier.labels], family])
        earlier_kin = np.tril((family[:, None] == kin).numpy(), len(rivals) - len(boxes) - 1)
        area = np.maximum(box_area(boxes), 1e-5)
        geometry = [
            np.log(area) / 3,
            2 * (box_iou(boxes, rivals) * earlier_kin).max(1),
            2 * (box_intersection(boxes, rivals) / area[:, None] * earlier_kin).max(1),
        ]
        evidence = [
            *(interest.T / 2),
            torch.logit(family_probability, 1e-3) / 2,
            probability.log(),
            zero_shot.masked_fill(~members, -1e4).amax(-1) / 2,
            zero_shot.amax(-1) / 2,
            *torch.tensor(np.array(geometry), dtype=torch.float32),
        ]
        salience = interest[:, 1].sigmoid().numpy()
        alternatives = probabilities.scatter(1, labels[:, None], 2.0).topk(ALTERNATIVES).indices
        doubts = alternatives.numpy(), probabilities.gather(1, alternatives).numpy()
        return RawDetections(
            patches, boxes, labels.numpy(), salience, torch.stack(evidence, 1), *doubts
        )

    @torch.no_grad()
    def detect(self, tokens: Tensor) -> RawDetections:
        """The 36 most interesting distinct objects among patch tokens (P, 768)."""
        interest = self.interest(self.standardise(tokens)).sigmoid().sum(-1)
        patches = interest.argsort(descending=True, stable=True)[:_CANDIDATES].numpy()
        boxes = self._boxes(tokens, patches)
        kept = _survivors_first(box_iou(boxes, boxes), _NMS)[: NODES + NODES // 3]
        found = self._describe(tokens, patches[kept], boxes[kept])
        family = self.families.numpy()[found.labels]
        overlap = box_iou(found.boxes, found.boxes) * (family[:, None] == family)
        kept = _survivors_first(overlap, _SAME_FAMILY_NMS)[:NODES]
        return RawDetections(*(value[kept] for value in vars(found).values()))

    @torch.no_grad()
    def point_at(
        self, tokens: Tensor, found: RawDetections, regions: Sequence[Box]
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

    def _nearest_patch(self, tokens: Tensor, region: Box) -> int:
        boxes = self._boxes(tokens, np.arange(len(tokens)))
        # Corner distance breaks the tie when a tiny region overlaps no box to speak of.
        return int((box_iou(region, boxes)[0] - np.abs(boxes - region).mean(1)).argmax())

    @torch.no_grad()
    def score(self, tokens: Tensor, found: RawDetections) -> Objects:
        features = self.standardise(tokens[torch.from_numpy(found.patches)]).half().numpy()
        scores = self.calibrator(found.evidence)[:, 0].sigmoid().numpy()
        doubts = found.alternatives, found.probabilities
        return Objects(found.boxes, features, found.labels, scores, found.salience, *doubts)


def _survivors_first(overlap: np.ndarray, threshold: float) -> list[int]:
    """NMS over rows that are already sorted. The suppressed follow, so there are always enough."""
    kept = greedy_nms(overlap, -np.arange(len(overlap)), threshold)
    return kept + sorted(set(range(len(overlap))) - set(kept))
