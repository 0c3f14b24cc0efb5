"""Feature fusion and the graph convolutions over a scene graph (Sub-GC eq. 2 and 3)."""

from torch import Tensor, nn, relu
from torch.nn.functional import one_hot

from scenecap.models.papers.batch import Padded


def incidence(triples: Padded, nodes: int) -> tuple[Tensor, Tensor]:
    """Two (B, E, N) matrices that mark each edge's subject and its object."""
    real = triples.mask[..., None].float()
    rows = triples.values
    return one_hot(rows[..., 0], nodes) * real, one_hot(rows[..., 2], nodes) * real


def mean_per_node(marks: Tensor, values: Tensor) -> Tensor:
    """Average values (B, E, d) over the rows that marks (B, E, N) tie to each node: (B, N, d)."""
    return (marks / marks.sum(1, keepdim=True).clamp(min=1)).mT @ values


class Fusion(nn.Module):
    """Eq. 2: nodes ReLU(W¹·visual + W²·label), edges W³·predicate."""

    def __init__(self, visual_size: int, text_size: int, size: int, labels: bool = True) -> None:
        super().__init__()
        self.visual = nn.Linear(visual_size, size, bias=False)
        self.label = nn.Linear(text_size, size, bias=False) if labels else None
        self.predicate = nn.Linear(text_size, size, bias=False)

    def forward(self, visual: Tensor, labels: Tensor) -> Tensor:
        return relu(self.visual(visual) + (self.label(labels) if self.label else 0))


class _Messages(nn.Module):
    """One line of eq. 3: X + ReLU(W·from subjects) + ReLU(W'·from objects)."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.subject = nn.Linear(size, size, bias=False)
        self.object = nn.Linear(size, size, bias=False)

    def forward(self, own: Tensor, by_subject: Tensor, by_object: Tensor) -> Tensor:
        return own + relu(self.subject(by_subject)) + relu(self.object(by_object))


class GCN(nn.Module):
    """Eq. 3 as printed: both updates of a layer read that layer's inputs."""

    def __init__(self, size: int, layers: int) -> None:
        super().__init__()
        self.to_nodes = nn.ModuleList(_Messages(size) for _ in range(layers))
        # Only nodes are read out, so the last layer's edge update would go unused.
        self.to_edges = nn.ModuleList(_Messages(size) for _ in range(layers - 1))

    def forward(self, nodes: Tensor, edges: Tensor, triples: Padded) -> Tensor:
        """Nodes (B, N, d) and edges (B, E, d) → updated nodes (B, N, d)."""
        subjects, objects = incidence(triples, nodes.shape[1])
        for layer, to_nodes in enumerate(self.to_nodes):
            updated = to_nodes(nodes, mean_per_node(subjects, edges), mean_per_node(objects, edges))
            if layer < len(self.to_edges):
                edges = self.to_edges[layer](edges, subjects @ nodes, objects @ nodes)
            nodes = updated
        return nodes
