"""The sub-graph readout Φ and the sub-graph proposal network (Sub-GC eq. 4)."""

from typing import Literal

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import embedding_bag


def pool(
    nodes: Tensor, photos: np.ndarray, masks: np.ndarray, mode: Literal["max", "mean"]
) -> Tensor:
    """Pool nodes (B, N, d) over masks (R, N) of `photos` (R,) → (R, d). Empty masks give 0."""
    rows, members = np.nonzero(masks)
    indices = torch.from_numpy(photos[rows] * masks.shape[1] + members).to(nodes.device)
    offsets = torch.from_numpy(np.searchsorted(rows, np.arange(len(masks)))).to(nodes.device)
    return embedding_bag(indices, nodes.flatten(0, 1), offsets, mode=mode)


def readout(nodes: Tensor, photos: np.ndarray, masks: np.ndarray) -> Tensor:
    """Φ: [max; mean] of each sub-graph's nodes, (R, 2d)."""
    return torch.cat([pool(nodes, photos, masks, "max"), pool(nodes, photos, masks, "mean")], 1)


class SGPN(nn.Module):
    def __init__(self, node_size: int, hidden: int, dropout: float) -> None:
        super().__init__()
        self.score = nn.Sequential(
            nn.Linear(2 * node_size, hidden), nn.ReLU(), nn.Dropout(dropout), nn.Linear(hidden, 1)
        )

    def forward(self, nodes: Tensor, photos: np.ndarray, masks: np.ndarray) -> Tensor:
        """Eq. 4 before the sigmoid, (R,)."""
        return self.score(readout(nodes, photos, masks))[:, 0]
