"""CGRL's encoder of a visual or a language graph into three vectors (eq. 1–4)."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn.functional import layer_norm, one_hot

from scenecap.models.papers.batch import Padded
from scenecap.models.papers.gcn import incidence, mean_per_node


@dataclass(frozen=True)
class EmbeddedGraph:
    """B graphs whose labels have been embedded."""

    objects: Padded
    """(B, N, d)."""
    attributes: Tensor
    """(B, A, d), one for each row of `owners`."""
    owners: Padded
    """(B, A) the object that each attribute describes."""
    predicates: Tensor
    """(B, E, d), one for each row of `triples`."""
    triples: Padded
    """(B, E, 3) with the subject first and the object last."""


class _AttentionPool(nn.Module):
    """Soft attention over one type of node. A graph without any gets a learnt vector."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.score = nn.Linear(size, 1, bias=False)
        self.empty = nn.Parameter(torch.randn(size))

    def forward(self, values: Tensor, mask: Tensor) -> Tensor:
        weights = self.score(values)[..., 0].masked_fill(~mask, -1e4).softmax(1)
        return torch.where(mask.any(1, keepdim=True), (weights[:, None] @ values)[:, 0], self.empty)


class GraphEncoder(nn.Module):
    def __init__(self, size: int, dropout: float) -> None:
        super().__init__()

        def convolution(parts: int) -> nn.Module:
            return nn.Sequential(nn.Linear(parts * size, size), nn.ReLU(), nn.Dropout(dropout))

        self.as_subject, self.as_object, self.alone = convolution(3), convolution(3), convolution(1)
        self.attribute, self.relationship = convolution(2), convolution(3)
        self.pool_objects, self.pool_attributes = _AttentionPool(size), _AttentionPool(size)
        self.pool_relationships = _AttentionPool(size)

    def forward(self, graph: EmbeddedGraph) -> Tensor:
        """Eq. 4: (B, 3, d) for objects, attributes and relationships."""
        labels, count = graph.objects.values, graph.objects.values.shape[1]
        subjects, objects = incidence(graph.triples, count)
        triples = torch.cat([subjects @ labels, graph.predicates, objects @ labels], -1)

        # Eq. 1, with a self term so that an object in no triple is not 0 / 0.
        roles = subjects.mT @ self.as_subject(triples) + objects.mT @ self.as_object(triples)
        per_object = (self.alone(labels) + roles) / (1 + (subjects + objects).sum(1))[..., None]
        # Eq. 2.
        owners = one_hot(graph.owners.values, count) * graph.owners.mask[..., None].float()
        described = self.attribute(torch.cat([owners @ labels, graph.attributes], -1))
        vectors = [
            self.pool_objects(per_object, graph.objects.mask),
            self.pool_attributes(mean_per_node(owners, described), owners.sum(1) > 0),
            self.pool_relationships(self.relationship(triples), graph.triples.mask),  # Eq. 3.
        ]
        # Without a fixed scale, a discriminator tells the domains apart by length alone.
        return layer_norm(torch.stack(vectors, 1), labels.shape[-1:])
