"""CGRL's consensus representation: the visual graph, translated towards the language domain."""

import torch
from torch import Tensor, nn
from torch.nn.functional import layer_norm, normalize

from scenecap.models.papers.batch import GraphBatch, Padded
from scenecap.models.papers.graph_encoder import EmbeddedGraph, GraphEncoder


def edge_values(vectors: Tensor) -> Tensor:
    """exp(−cosine) between the three vectors (B, 3, d) → (B, 3, 3), zero on the diagonal."""
    unit = normalize(vectors, dim=-1)
    return torch.exp(-unit @ unit.mT) * (1 - torch.eye(3, device=vectors.device))


def consensus_representation(vectors: Tensor) -> Tensor:
    """ũ_i = [u_i; Σ_{j≠i} e_ij·u_j]: (B, 3, d) → (B, 3, 2d)."""
    return torch.cat([vectors, edge_values(vectors) @ vectors], -1)


def consensus_values(vectors: Tensor) -> Tensor:
    """ũ as the decoder reads it. At its own scale it would saturate the language LSTM."""
    return consensus_representation(vectors) / 6


class VisualGraphEncoder(nn.Module):
    def __init__(self, text_size: int, size: int, dropout: float) -> None:
        super().__init__()
        self.object, self.attribute, self.predicate = (nn.Linear(text_size, size) for _ in range(3))
        # All 36 detections are nodes, so attention has to know which ones to believe.
        self.confidence = nn.Linear(2, size, bias=False)
        self.encoder = GraphEncoder(size, dropout)

    def forward(
        self, batch: GraphBatch, labels: Tensor, attributes: Tensor, predicates: Tensor
    ) -> Tensor:
        """U^V (B, 3, d), given the word vectors of all labels, attributes and predicates."""
        objects = self.object(labels[batch.labels]) + self.confidence(batch.visual[..., -2:] / 4)
        graph = EmbeddedGraph(
            objects=Padded(objects, torch.ones_like(batch.labels, dtype=torch.bool)),
            attributes=self.attribute(attributes)[batch.attributes.values[..., 1]],
            owners=Padded(batch.attributes.values[..., 0], batch.attributes.mask),
            predicates=self.predicate(predicates)[batch.triples.values[..., 1]],
            triples=batch.triples,
        )
        return self.encoder(graph)


class Translator(nn.Module):
    """T_{V→L}: a residual MLP over the three vectors together."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.mlp = nn.Sequential(
            nn.Linear(3 * size, 2 * size), nn.ReLU(), nn.Linear(2 * size, 3 * size)
        )

    def forward(self, vectors: Tensor) -> Tensor:
        return layer_norm(
            vectors + self.mlp(vectors.flatten(1)).view_as(vectors), vectors.shape[-1:]
        )
