"""From encoded scene graphs to sentences: choose sub-graphs, decode them, trace words to nodes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch

from scenecap.graph.scene_graph import SceneGraph
from scenecap.graph.subgraphs import expand, sample_subgraphs, subgraph_nms
from scenecap.language.vocabulary import END, Vocabulary
from scenecap.models.config import Decoding
from scenecap.models.papers.batch import Subgraphs
from scenecap.models.papers.network import CaptionNetwork, Encoded
from scenecap.models.papers.search import IMPOSSIBLE, search


@dataclass(frozen=True)
class Sentence:
    words: tuple[str, ...]
    nodes: np.ndarray
    """(K,) its sub-graph."""
    grounding: np.ndarray
    """(words, K): how each word's attention is spread over those nodes."""
    consensus: np.ndarray | None
    """(words, 3): its attention over CGRL's three vectors."""
    fluency: float
    """The geometric mean of its words' probabilities."""
    subgraph_score: float | None
    """Eq. 4; None where the sGPN did not choose the sub-graph."""

    @property
    def score(self) -> float:
        return self.fluency if self.subgraph_score is None else self.subgraph_score


@torch.no_grad()
def propose(
    network: CaptionNetwork,
    encoded: Encoded,
    graphs: Sequence[SceneGraph],
    decoding: Decoding,
    seed: int,
) -> tuple[Subgraphs, np.ndarray | None]:
    """Each graph's best sub-graphs after NMS with their sGPN scores, or else the full graphs."""
    if not network.config.subgraphs:
        everything = np.ones(encoded.nodes.shape[:2], bool)
        return Subgraphs(np.arange(len(graphs)), everything), None
    photos, masks, scores = [], [], []
    for index, graph in enumerate(graphs):
        # A generator for each photo, so that a result does not depend on the rest of its batch.
        sampled = sample_subgraphs(graph, np.random.default_rng(seed))
        logits = network.sgpn(encoded.nodes, np.full(len(sampled), index), sampled).cpu()
        kept = subgraph_nms(sampled, logits.numpy(), decoding.nms, decoding.subgraphs)
        photos += [index] * len(kept)
        masks.append(sampled[kept])
        scores.append(logits[kept].sigmoid().numpy())
    return Subgraphs(np.array(photos), np.concatenate(masks)), np.concatenate(scores)


def control(graphs: Sequence[SceneGraph], pointed: Sequence[Sequence[int]]) -> Subgraphs:
    """For each graph, the sub-graph of its pointed-at nodes and their neighbours."""
    proposals = np.stack([np.isin(np.arange(len(graphs[0].objects)), nodes) for nodes in pointed])
    masks = np.stack([expand(graph, row) for graph, row in zip(graphs, proposals, strict=True)])
    return Subgraphs(np.arange(len(graphs)), masks)


@torch.no_grad()
def decode(
    network: CaptionNetwork,
    vocabulary: Vocabulary,
    encoded: Encoded,
    subgraphs: Subgraphs,
    scores: np.ndarray | None,
    decoding: Decoding,
    seed: int,
) -> list[list[list[Sentence]]]:
    """Sentences by photo, then by sub-graph, then by beam."""
    context, slots = network.condition(encoded, subgraphs)
    found = search(network.decoder, context, decoding, torch.Generator().manual_seed(seed))
    described: list[list[list[Sentence]]] = [[] for _ in encoded.nodes]
    for row, photo in enumerate(subgraphs.photos):
        size = subgraphs.masks[row].sum()
        beams = []
        for beam, log_prob in enumerate(found.log_probs[row].tolist()):
            if log_prob <= IMPOSSIBLE / 2:
                continue
            words = found.words[row, beam][found.words[row, beam] != END]
            attention, *consensus = (log[row, beam, : len(words)] for log in found.log_attention)
            sentence = Sentence(
                words=vocabulary.decode(words.tolist()),
                nodes=slots[row, :size],
                grounding=attention[:, :size].exp().cpu().numpy(),
                consensus=consensus[0].exp().cpu().numpy() if consensus else None,
                fluency=math.exp(log_prob / (len(words) + 1)),
                subgraph_score=None if scores is None else float(scores[row]),
            )
            beams.append(sentence)
        described[photo].append(beams)
    return described
