"""The writer with Sub-GC's ranking in place of salience, to measure what that adds."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from scenecap.models.evidence import Evidence
from scenecap.models.papers.model import SubgraphDescriber
from scenecap.models.papers.sentences import propose
from scenecap.models.writer.family import WriterFamily
from scenecap.vision.seen import Seen

_SUBGRAPHS = 100


def ranked_by_sgpn(writer: WriterFamily, ranker: SubgraphDescriber) -> WriterFamily:
    """Sub-graphs are sampled, scored and thinned by NMS. A node has the mean score of its own."""
    network, decoding = ranker.checkpoint.network, replace(ranker.decoding, subgraphs=_SUBGRAPHS)

    class Ranked(WriterFamily):
        def evidence(self, seen: Seen, labels: Sequence[str] = ()) -> Evidence:
            evidence = super().evidence(seen, labels)
            graph = evidence.sight.graph
            kept, scores = propose(network, ranker.encode([graph]), [graph], decoding, seed=0)
            worth = scores @ kept.masks / np.maximum(kept.masks.sum(0), 1)
            evidence.sight.graph = replace(graph, objects=replace(graph.objects, salience=worth))
            return evidence

    return Ranked(writer.config, writer.adapter, writer.fast, threads=1)
