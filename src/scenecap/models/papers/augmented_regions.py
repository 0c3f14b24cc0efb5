"""Augmented regions: one graph convolution over the spatial graph (CGRL eq. 8)."""

import numpy as np
import torch
from torch import Tensor, nn

from scenecap.graph.spatial import NO_EDGE, SPATIAL_RELATIONS, spatial_relations


class AugmentedRegions(nn.Module):
    """r̃_i = mean over i's neighbours j, itself included, of ReLU(W·[r_i; s_ij; r_j])."""

    def __init__(self, size: int) -> None:
        super().__init__()
        # W is applied to its three parts separately, which costs N products instead of N².
        self.own = nn.Linear(size, size, bias=False)
        self.relation = nn.Linear(SPATIAL_RELATIONS, size, bias=False)
        self.neighbour = nn.Linear(size, size, bias=False)

    def forward(self, regions: Tensor, boxes: np.ndarray) -> Tensor:
        """Regions (B, N, d) with boxes (B, N, 4) → (B, N, d)."""
        labels = torch.from_numpy(np.stack([spatial_relations(b) for b in boxes])).to(
            regions.device
        )
        relations = nn.functional.one_hot(labels, SPATIAL_RELATIONS).float()
        joined = (labels != NO_EDGE).float()[..., None]
        weights = joined / joined.sum(2, keepdim=True)
        photos = zip(relations, self.own(regions), self.neighbour(regions), weights, strict=True)
        # One photo's N² messages fit in the processor's cache, and a batch's do not.
        return torch.stack(
            [
                (weight * (self.relation(relation) + own[:, None] + neighbour).relu_()).sum(1)
                for relation, own, neighbour, weight in photos
            ]
        )
