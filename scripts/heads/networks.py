"""The detector's heads in PyTorch. After a change, run `python -m scripts.export_graphs`."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import elu, normalize
from torch.nn.utils.rnn import pack_sequence, pad_packed_sequence

from scenecap.files.versioned import as_arrays
from scenecap.graph.scene_graph import GraphNames, Objects
from scenecap.graph.spatial import PAIR_GEOMETRY_SIZE
from scenecap.vision.backbone import FEATURE_SIZE, PATCH
from scenecap.vision.heads import GraphHeads, whitened
from scenecap.vision.objects import EVIDENCE_SIZE, ZERO_SHOT_SHARPNESS, ObjectHead, box_prior
from scenecap.vision.relations import relation_inputs
from scenecap.vision.text_encoder import EMBEDDING_SIZE

_HIDDEN, _WIDTH = 256, 128


def _mlp(outputs: int) -> nn.Sequential:
    return nn.Sequential(
        nn.Dropout(0.2), nn.Linear(FEATURE_SIZE, _HIDDEN), nn.ReLU(), nn.Linear(_HIDDEN, outputs)
    )


class BoxNetwork(nn.Module):
    """OWL-ViT's box MLP, refitted for our input size."""

    def __init__(self) -> None:
        super().__init__()
        size = FEATURE_SIZE
        self.mlp = nn.Sequential(
            nn.Linear(size, size), nn.GELU(), nn.Linear(size, size), nn.GELU(), nn.Linear(size, 4)
        )

    def forward(self, tokens: Tensor, prior: Tensor) -> Tensor:
        """Tokens (K, 768) and their patches' rows of `box_prior` → boxes (K, 4), not clipped."""
        centre, size = torch.sigmoid(self.mlp(tokens) + prior).chunk(2, 1)
        return torch.cat([centre - size / 2, centre + size / 2], 1)


class ObjectNetwork(nn.Module):
    """The weights of an `ObjectHead`."""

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
        self.cells, self.prior = cells, torch.from_numpy(box_prior(cells))
        self.boxes = BoxNetwork()
        self.embed = nn.Linear(FEATURE_SIZE, EMBEDDING_SIZE)
        self.shift = nn.Linear(FEATURE_SIZE, 1)
        self.scale = nn.Linear(FEATURE_SIZE, 1)
        self.interest = _mlp(2)
        self.correction = _mlp(labels)
        self.calibrator = nn.Sequential(nn.Linear(EVIDENCE_SIZE, 16), nn.Tanh(), nn.Linear(16, 1))

    def head(self) -> ObjectHead:
        return ObjectHead(as_arrays(self.state_dict(prefix="objects.")), self.cells)

    def standardise(self, tokens: Tensor) -> Tensor:
        return (tokens - self.mean) / self.spread

    def embeddings(self, tokens: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Unit vectors (K, 512), and each one's shift and scale (K, 1)."""
        scale = elu(self.scale(tokens)) + 1
        return normalize(self.embed(tokens), dim=1), self.shift(tokens), scale

    @staticmethod
    def match(embedded: Tensor, shift: Tensor, scale: Tensor, queries: Tensor) -> Tensor:
        """OWL-ViT's own logits (K, Q) for text embeddings (Q, 512)."""
        return (embedded @ queries.T + shift) * scale

    @torch.no_grad()
    def zero_shot(self, tokens: Tensor) -> Tensor:
        """(K, labels)."""
        return self.match(*self.embeddings(tokens), self.queries)

    def label_logits(self, tokens: Tensor, zero_shot: Tensor) -> Tensor:
        """(K, labels). Labels without training boxes keep their zero-shot order."""
        correction = self.correction(self.standardise(tokens))
        return ZERO_SHOT_SHARPNESS * zero_shot + correction * self.supervised


class RelationNetwork(nn.Module):
    """Its last class is "no relation"."""

    def __init__(self, predicates: int) -> None:
        super().__init__()
        self.look = nn.Sequential(nn.Dropout(0.3), nn.Linear(FEATURE_SIZE, _WIDTH, bias=False))
        self.label = nn.Linear(EMBEDDING_SIZE, _WIDTH)
        self.place = nn.Linear(6, _WIDTH)
        self.context = nn.LSTM(_WIDTH, _WIDTH // 2, bidirectional=True)
        self.roles = nn.Sequential(nn.Dropout(0.1), nn.Linear(2 * _WIDTH, 4 * _WIDTH))
        self.geometry = nn.Linear(PAIR_GEOMETRY_SIZE, _WIDTH)
        self.classify = nn.Sequential(
            nn.ReLU(), nn.Linear(_WIDTH, _WIDTH), nn.ReLU(), nn.Linear(_WIDTH, predicates + 1)
        )

    def _nodes(self, features: Tensor, vectors: Tensor, places: Tensor) -> Tensor:
        return torch.relu(self.look(features) + self.label(vectors) + self.place(4 * places - 2))

    def _logits(self, nodes: Tensor, context: Tensor, rows: Tensor, geometry: Tensor) -> Tensor:
        as_subject, as_object = self.roles(torch.cat([nodes, context], 1)).chunk(2, 1)
        subject_sum, subject_product = as_subject.index_select(0, rows[:, 0]).chunk(2, 1)
        object_sum, object_product = as_object.index_select(0, rows[:, 1]).chunk(2, 1)
        pair = subject_sum + object_sum + subject_product * object_product
        logits: Tensor = self.classify(pair + self.geometry(geometry))
        return logits

    def of_scene(
        self, features: Tensor, vectors: Tensor, places: Tensor, geometry: Tensor, pairs: Tensor
    ) -> Tensor:
        """As `forward`, from one scene's `relation_inputs`."""
        nodes = self._nodes(features, vectors, places)
        return self._logits(nodes, self.context(nodes[:, None])[0][:, 0], pairs, geometry)

    def forward(
        self, scenes: Sequence[Objects], pairs: Sequence[np.ndarray], label_vectors: np.ndarray
    ) -> Tensor:
        """Logits (all pairs, predicates + 1), given each scene's (subject, object) rows."""
        each = [relation_inputs(*own, label_vectors) for own in zip(scenes, pairs, strict=True)]
        *of_nodes, geometry = (
            torch.from_numpy(np.concatenate([own[name] for own in each])).float()
            for name in ("features", "vectors", "places", "geometry")
        )
        nodes, counts = self._nodes(*of_nodes), [len(scene) for scene in scenes]
        read, _ = self.context(pack_sequence(list(nodes.split(counts)), enforce_sorted=False))
        padded, _ = pad_packed_sequence(read, batch_first=True)
        context = padded[torch.arange(padded.shape[1]) < torch.tensor(counts)[:, None]]
        starts = np.cumsum([0, *counts[:-1]])
        rows = np.concatenate([pair + start for pair, start in zip(pairs, starts, strict=True)])
        return self._logits(nodes, context, torch.from_numpy(rows), geometry)


class HeadsNetwork(nn.Module):
    """The weights of `GraphHeads`."""

    attribute_texts: Tensor
    predicate_texts: Tensor

    def __init__(self, names: GraphNames, side: int) -> None:
        super().__init__()
        self.names, self.side = names, side
        self.objects = ObjectNetwork(len(names.objects), side // PATCH)
        self.attributes = _mlp(len(names.attributes))
        self.relations = RelationNetwork(len(names.predicates))
        self.register_buffer("attribute_texts", torch.zeros(len(names.attributes), EMBEDDING_SIZE))
        self.register_buffer("predicate_texts", torch.zeros(len(names.predicates), EMBEDDING_SIZE))

    @property
    def label_vectors(self) -> np.ndarray:
        return whitened(self.objects.queries.numpy())

    def heads(self) -> GraphHeads:
        return GraphHeads(self.names, self.side, as_arrays(self.state_dict()))
