"""Predicates between detected objects, with global context as in Neural Motifs (Zellers 2018)."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_sequence, pad_packed_sequence

from scenecap.graph.scene_graph import Objects
from scenecap.graph.spatial import PAIR_GEOMETRY_SIZE, pair_geometry
from scenecap.vision.backbone import FEATURE_SIZE
from scenecap.vision.text import EMBEDDING_SIZE

MAX_TRIPLES = 64
_MIN_TRIPLES = 2
_NO_RELATION = 0.75
_WIDTH = 128


class RelationHead(nn.Module):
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

    def forward(
        self, scenes: Sequence[Objects], pairs: Sequence[np.ndarray], label_vectors: Tensor
    ) -> Tensor:
        """Logits (all pairs, predicates + 1), given each scene's (subject, object) rows."""

        def joined(arrays: Sequence[np.ndarray]) -> Tensor:
            return torch.from_numpy(np.concatenate(arrays))

        places = [np.column_stack([s.boxes, s.scores, s.salience]) for s in scenes]
        nodes = torch.relu(
            self.look(joined([scene.features for scene in scenes]).float())
            + self.label(label_vectors[joined([scene.labels for scene in scenes])])
            + self.place(4 * joined(places).float() - 2)
        )
        counts = [len(scene) for scene in scenes]
        read, _ = self.context(pack_sequence(list(nodes.split(counts)), enforce_sorted=False))
        padded, _ = pad_packed_sequence(read, batch_first=True)
        context = padded[torch.arange(padded.shape[1]) < torch.tensor(counts)[:, None]]
        as_subject, as_object = self.roles(torch.cat([nodes, context], 1)).chunk(2, 1)

        starts = np.cumsum([0, *counts[:-1]])
        rows = joined([pair + start for pair, start in zip(pairs, starts, strict=True)])
        geometry = [pair_geometry(s.boxes)[*pair.T] for s, pair in zip(scenes, pairs, strict=True)]
        subject_sum, subject_product = as_subject.index_select(0, rows[:, 0]).chunk(2, 1)
        object_sum, object_product = as_object.index_select(0, rows[:, 1]).chunk(2, 1)
        pair = subject_sum + object_sum + subject_product * object_product
        logits: Tensor = self.classify(pair + self.geometry(joined(geometry)))
        return logits

    @torch.no_grad()
    def triples(self, objects: Objects, label_vectors: Tensor) -> tuple[np.ndarray, np.ndarray]:
        """Up to 64 (subject, predicate, object) rows, best first, and each predicate's probability.

        Sub-GC's rule: drop pairs with P(no relation) ≥ 0.75, rank the rest by
        p(subject)·p(predicate)·p(object), and keep the best two if none is left.
        """
        pairs = np.argwhere(~np.eye(len(objects), dtype=bool))
        probabilities = self([objects], [pairs], label_vectors).softmax(-1).numpy()
        predicates, scores = probabilities[:, :-1].argmax(1), probabilities[:, :-1].max(1)
        order = np.argsort(-scores * objects.scores[pairs].prod(1), kind="stable")
        related = order[probabilities[order, -1] < _NO_RELATION]
        kept = related[:MAX_TRIPLES] if len(related) else order[:_MIN_TRIPLES]
        return np.column_stack([pairs[kept, 0], predicates[kept], pairs[kept, 1]]), scores[kept]
