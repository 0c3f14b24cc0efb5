"""Scene graphs and choices of sub-graph as padded tensors."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from scenecap.graph.boxes import box_area
from scenecap.graph.scene_graph import SceneGraph

PLACE_SIZE = 7
"""How many numbers follow the detector's feature in `GraphBatch.visual`."""


class Padded(NamedTuple):
    values: Tensor
    """(B, longest, ...) with zeros for padding."""
    mask: Tensor
    """(B, longest), true for real rows."""


def pad(arrays: Sequence[np.ndarray], device: torch.device) -> Padded:
    """Always at least one row long, so that empty graphs need no special case."""
    lengths = np.array([len(array) for array in arrays])
    mask = np.arange(max(lengths.max(), 1)) < lengths[:, None]
    values = np.zeros(mask.shape + arrays[0].shape[1:], arrays[0].dtype)
    values[mask] = np.concatenate(arrays)
    return Padded(torch.from_numpy(values).to(device), torch.from_numpy(mask).to(device))


@dataclass(frozen=True)
class GraphBatch:
    """B graphs with N nodes each."""

    visual: Tensor
    """(B, N, F + 7): the detector's feature, the box, its size, the score and the salience."""
    labels: Tensor
    """(B, N)."""
    boxes: np.ndarray
    """(B, N, 4)."""
    triples: Padded
    """(B, E, 3) subject, predicate, object."""
    attributes: Padded
    """(B, A, 2) node, attribute."""

    @classmethod
    def of(cls, graphs: Sequence[SceneGraph], device: torch.device) -> Self:
        nodes = [graph.objects for graph in graphs]
        features = torch.from_numpy(np.stack([n.features for n in nodes])).float()
        shares = [
            np.column_stack([n.boxes, np.sqrt(box_area(n.boxes)), n.scores, n.salience])
            for n in nodes
        ]
        # Stretched so that these seven are not drowned by the many standardised features.
        stretched = torch.from_numpy(8 * np.stack(shares) - 4).float()
        return cls(
            visual=torch.cat([features, stretched], -1).to(device),
            labels=torch.from_numpy(np.stack([n.labels for n in nodes])).to(device),
            boxes=np.stack([n.boxes for n in nodes]),
            triples=pad([graph.triples for graph in graphs], device),
            attributes=pad([graph.attributes for graph in graphs], device),
        )


@dataclass(frozen=True)
class Subgraphs:
    """R sub-graphs drawn from a batch of graphs."""

    photos: np.ndarray
    """(R,) the graph of each."""
    masks: np.ndarray
    """(R, N) its nodes."""

    def __getitem__(self, rows: np.ndarray) -> "Subgraphs":
        return Subgraphs(self.photos[rows], self.masks[rows])
