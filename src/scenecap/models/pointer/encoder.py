"""A scene graph as one vector for each slot: slot 0 is the whole photo, slot k + 1 is node k."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import embedding_bag

from scenecap.graph.boxes import box_area
from scenecap.graph.scene_graph import SceneGraph
from scenecap.models.config import ModelConfig
from scenecap.models.pointer.attention import Block, Layout
from scenecap.vision.heads import GraphInputs

_PLACE_SIZE = 11
_PAIR_MARKS = 4
_FEATURE_DROPOUT = 0.3
_BLIND_NODES, _BLIND_PHOTOS = 0.15, 0.1
"""Shares trained without their features, so that what text-only scenes teach carries over."""


@dataclass(frozen=True)
class Slots:
    vectors: Tensor
    """(M, d) the slots of all B graphs, normalised."""
    layout: Layout
    padding: Tensor
    """(B, S): 0 for a real slot, −10⁴ for padding."""


def _places(graph: SceneGraph) -> np.ndarray:
    objects = graph.objects
    sizes = objects.boxes[:, 2:] - objects.boxes[:, :2]
    doubts = [
        objects.scores,
        objects.salience,
        np.sqrt(objects.salience),
        objects.probabilities[:, 0],
    ]
    columns = [objects.boxes, sizes, np.sqrt(box_area(objects.boxes)), *doubts]
    return 4 * np.column_stack(columns) - 2


def _pair_marks(boxes: Tensor, joined: Tensor) -> Tensor:
    """(B, S, S, 4): how much of each box lies in the other, their distance, and any edge."""
    a, b = boxes[:, :, None], boxes[:, None]
    shared = (a[..., 2:].minimum(b[..., 2:]) - a[..., :2].maximum(b[..., :2])).clamp(min=0).prod(-1)
    inside = shared / (a[..., 2:] - a[..., :2]).prod(-1).clamp(min=1e-5)
    return torch.stack([inside, inside.mT, (a - b).abs().mean(-1), joined], -1)


class SlotEncoder(nn.Module):
    """Sub-GC's feature fusion (eq. 2), with attention between all nodes in place of its GCN."""

    labels: Tensor
    photo_mean: Tensor
    photo_spread: Tensor

    def __init__(self, config: ModelConfig, vectors: GraphInputs) -> None:
        super().__init__()
        size, width = config.node_size, vectors.feature_size
        self.register_buffer("labels", torch.as_tensor(vectors.labels), persistent=False)
        self._attributes, self._predicates = len(vectors.attributes), len(vectors.predicates)
        self.label = nn.Linear(vectors.labels.shape[1], size)
        self.look = nn.Linear(width, size, bias=False)
        self.photo = nn.Linear(width, size)
        self.place = nn.Sequential(nn.Linear(_PLACE_SIZE, 64), nn.ReLU(), nn.Linear(64, size))
        self.facts = nn.Parameter(torch.randn(self._attributes + 2 * self._predicates, size) / 8)
        self.feature_dropout = nn.Dropout(_FEATURE_DROPOUT)
        self.blocks = nn.ModuleList(Block(size, _PAIR_MARKS) for _ in range(config.gcn_layers))
        self.norm = nn.LayerNorm(size)
        self.register_buffer("photo_mean", torch.zeros(width))
        self.register_buffer("photo_spread", torch.ones(width))

    def standardise_photos(self, features: Tensor) -> None:
        """Fit to the whole-photo features (photos, F) of the training set."""
        self.photo_mean.copy_(features.mean(0))
        self.photo_spread.copy_(features.std(0, correction=0).clamp(min=features.std() / 10))

    def _tensor(self, arrays: Sequence[np.ndarray]) -> Tensor:
        return torch.from_numpy(np.concatenate(arrays)).to(self.labels.device)

    def _facts(self, graphs: Sequence[SceneGraph], starts: np.ndarray) -> tuple[Tensor, Tensor]:
        """The node of each attribute and of each end of each edge, and its weighted vector."""
        nodes, kinds, weights = [], [], []
        for graph, start in zip(graphs, starts, strict=True):
            subjects, predicates, targets = graph.triples.T
            nodes += [graph.attributes[:, 0] + start, subjects + start, targets + start]
            roles = self._attributes + predicates
            kinds += [graph.attributes[:, 1], roles, roles + self._predicates]
            weights += [np.full(len(graph.attributes), 2.0), *[graph.triple_scores] * 2]
        vectors = self.facts.index_select(0, self._tensor(kinds))
        return self._tensor(nodes), vectors * self._tensor(weights).float()[:, None]

    def _nodes(self, graphs: Sequence[SceneGraph], seen: np.ndarray) -> Tensor:
        objects = [graph.objects for graph in graphs]
        counts = np.array([len(nodes) for nodes in objects])
        probabilities = self._tensor([nodes.probabilities for nodes in objects]).float()
        probabilities[:, 0] += 0.5
        words = embedding_bag(
            self._tensor([nodes.alternatives for nodes in objects]),
            self.labels,
            per_sample_weights=probabilities / probabilities.sum(1, keepdim=True),
            mode="sum",
        )
        places = self._tensor([_places(graph) for graph in graphs]).float()
        nodes: Tensor = (self.label(words) + self.place(places)).float()
        nodes = nodes.index_add(0, *self._facts(graphs, counts.cumsum() - counts))
        if not seen.any():
            return nodes
        rows = self._tensor([np.flatnonzero(seen.repeat(counts))])
        features = self._tensor([objects[index].features for index in np.flatnonzero(seen)]).float()
        if self.training:
            kept = torch.rand(len(rows), device=rows.device) > _BLIND_NODES
            rows, features = rows[kept], features[kept]
        return nodes.index_add(
            0, rows, self.look(self.feature_dropout(features)).float(), alpha=0.5
        )

    def forward(self, graphs: Sequence[SceneGraph]) -> Slots:
        """A graph without a photo has features of no width."""
        device, counts = self.labels.device, [len(graph.objects) + 1 for graph in graphs]
        seen = np.array([graph.photo_feature.size > 0 for graph in graphs])
        if self.training:
            seen &= torch.rand(len(graphs)).numpy() > _BLIND_PHOTOS
        wholes = torch.zeros(len(graphs), len(self.photo_mean), device=device)
        for index in np.flatnonzero(seen).tolist():
            feature = torch.from_numpy(graphs[index].photo_feature).to(device)
            wholes[index] = (feature - self.photo_mean) / self.photo_spread

        # All the whole-photo slots come first, which puts each at the head of its graph.
        photos = np.arange(len(graphs))
        layout = Layout.of(np.concatenate([photos, photos.repeat(np.subtract(counts, 1))]), device)
        slots = torch.cat([self.photo(self.feature_dropout(wholes)) / 2, self._nodes(graphs, seen)])
        padding = 1e4 * (layout.spread(slots.new_ones(len(slots))) - 1)
        frames = np.tile([0, 0, 1, 1], (len(graphs), 1))
        boxes = self._tensor([frames, *(graph.objects.boxes for graph in graphs)]).float()
        joined = np.zeros((*layout.shape, layout.shape[1]), np.float32)
        for index, (graph, count) in enumerate(zip(graphs, counts, strict=True)):
            joined[index, 1:count, 1:count] = graph.neighbours()
        marks = _pair_marks(layout.spread(boxes), self._tensor([joined]))
        for block in self.blocks:
            assert isinstance(block, Block)
            slots = block(slots, layout, block.memory(block.norm(slots), layout), marks, padding)
        return Slots(self.norm(slots), layout, padding)
