"""One network for every preset: encode a scene graph, then condition the decoder on part of it."""

from collections.abc import Sized
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from scenecap.models.config import ModelConfig
from scenecap.models.papers.augmented_regions import AugmentedRegions
from scenecap.models.papers.batch import PLACE_SIZE, GraphBatch, Subgraphs
from scenecap.models.papers.consensus import Translator, VisualGraphEncoder, consensus_values
from scenecap.models.papers.decoder import Context, Decoder, Memory
from scenecap.models.papers.gcn import GCN, Fusion
from scenecap.models.papers.language_encoder import LanguageEncoder
from scenecap.models.papers.sgpn import SGPN, readout
from scenecap.vision.heads import GraphInputs


@dataclass(frozen=True)
class Encoded:
    nodes: Tensor
    """(B, N, d): X^u of Sub-GC, or CGRL's augmented regions."""
    vectors: Tensor | None
    """(B, 3, d): CGRL's object, attribute and relationship vectors."""
    whole: Tensor | None = None
    """(B, F + 7): CGRL's global feature v^g."""


def _steady(vectors: Tensor) -> Tensor:
    """Unit variance. At a short schedule's learning rate they grow until the LSTMs saturate."""
    return nn.functional.layer_norm(vectors, vectors.shape[-1:])


class CaptionNetwork(nn.Module):
    labels: Tensor
    attributes: Tensor
    predicates: Tensor

    def __init__(self, config: ModelConfig, vocabulary: Sized, vectors: GraphInputs) -> None:
        super().__init__()
        self.config, words = config, len(vocabulary)
        for name in ("labels", "attributes", "predicates"):
            self.register_buffer(name, torch.as_tensor(getattr(vectors, name)), persistent=False)
        size, text, dropout = config.node_size, vectors.labels.shape[1], config.dropout
        summary = config.attention_size

        self.dropout = nn.Dropout(dropout)
        visual = vectors.feature_size + PLACE_SIZE
        self.fusion = Fusion(visual, text, size, config.region_labels)
        self.gcn = GCN(size, config.gcn_layers)
        pooled = visual if config.global_feature else 2 * size
        self.summarise = nn.Sequential(nn.Linear(pooled, size), nn.ReLU(), nn.Linear(size, summary))
        memories = [size] if config.consensus == "none" else [size, 2 * size]
        self.decoder = Decoder(config, words, memories)
        if config.subgraphs:
            self.sgpn = SGPN(size, summary, dropout)
        if config.augmented_regions:
            self.regions = AugmentedRegions(size)
        if config.localiser:
            self.localiser = nn.Linear(config.word_size, size, bias=False)
        if config.consensus in ("aligned", "visual"):
            self.visual_encoder = VisualGraphEncoder(text, size, dropout)
        if config.has_language_encoder:
            self.language_encoder = LanguageEncoder(words, size, dropout)
        if config.consensus == "aligned":
            self.translator = Translator(size)

    @property
    def device(self) -> torch.device:
        return self.labels.device

    def visual_vectors(self, batch: GraphBatch) -> Tensor:
        """U^V (B, 3, d), before translation."""
        return self.visual_encoder(batch, self.labels, self.attributes, self.predicates)

    def encode(self, batch: GraphBatch) -> Encoded:
        nodes = self.dropout(self.fusion(batch.visual, self.labels[batch.labels]))
        if self.config.gcn_layers:
            edges = self.fusion.predicate(self.predicates)[batch.triples.values[..., 1]]
            nodes = self.gcn(nodes, edges, batch.triples)
        if self.config.augmented_regions:
            nodes = self.regions(nodes, batch.boxes)
        consensus = self.config.consensus
        vectors = self.visual_vectors(batch) if consensus in ("aligned", "visual") else None
        return Encoded(
            _steady(nodes),
            self.translator(vectors) if consensus == "aligned" else vectors,
            batch.visual.mean(1) if self.config.global_feature else None,
        )

    def condition(self, encoded: Encoded, subgraphs: Subgraphs) -> tuple[Context, np.ndarray]:
        """The decoder's context for R sub-graphs, and the node (R, K) in each attention slot."""
        photos, masks, nodes = subgraphs.photos, subgraphs.masks, encoded.nodes
        slots = np.argsort(~masks, axis=1, kind="stable")[:, : masks.sum(1).max()]
        flat = torch.from_numpy(photos[:, None] * masks.shape[1] + slots).to(self.device)

        def in_slots(flags: np.ndarray) -> Tensor:
            return torch.from_numpy(np.take_along_axis(flags, slots, 1)).to(self.device)

        pooled = readout(nodes, photos, masks) if encoded.whole is None else encoded.whole[photos]
        summary = _steady(self.summarise(pooled)) / 2
        keys = nn.functional.embedding(flat, self.decoder.keys(0, nodes).flatten(0, 1))
        memories = [
            Memory(nn.functional.embedding(flat, nodes.flatten(0, 1)), keys, in_slots(masks))
        ]
        if encoded.vectors is not None:
            values = consensus_values(encoded.vectors)[photos]
            every = torch.ones(values.shape[:2], dtype=torch.bool, device=self.device)
            memories.append(Memory(values, self.decoder.keys(1, values), every))
        return Context(summary, tuple(memories)), slots

    def localise(self, words: Tensor, regions: Tensor, log_attention: Tensor) -> Tensor:
        """CGRL eq. 11 as log-probabilities (M, K), for words (M,) and their regions (M, K, d).

        A word's class weights are a linear map of its embedding, which rare nouns can share.
        """
        weights = self.localiser(self.decoder.embed(words)) / regions.shape[-1] ** 0.5
        return ((regions @ weights[..., None])[..., 0] + log_attention).log_softmax(1)
