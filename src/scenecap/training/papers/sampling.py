"""Labels for the sGPN: positive and negative sub-graphs, drawn 1:1 (Sub-GC section 3.2)."""

import numpy as np

from scenecap.graph.scene_graph import SceneGraph
from scenecap.graph.subgraphs import expand, node_iou

POSITIVE_IOU = 0.75
PER_CAPTION = 2


def reference_subgraphs(graph: SceneGraph, mentioned: np.ndarray) -> np.ndarray:
    """M(C, G) for each caption's mentioned nodes (C, N): those nodes and their neighbours.

    A caption that matches no node is taken to be about the most salient one.
    """
    proposals = mentioned.copy()
    proposals[~proposals.any(1), graph.objects.salience.argmax()] = True
    return expand(graph, proposals)


def draw_labelled(
    sampled: np.ndarray, references: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Two positives and two negatives (C, 2, N) for each reference sub-graph (C, N).

    A positive has eq. 5's IoU ≥ 0.75 with its caption; the reference itself fills in for missing
    ones. A negative stays below that for every caption of the photo.
    """
    matches = node_iou(references, sampled) >= POSITIVE_IOU
    shared_by = matches.sum(0)
    positives, negatives = [], []
    for reference, own in zip(references, matches, strict=True):
        pool = np.flatnonzero(own)
        if len(pool) < PER_CAPTION:
            positives.append([*sampled[pool], reference, reference][:PER_CAPTION])
        else:
            weights = 1 / shared_by[pool]
            positives.append(
                list(sampled[rng.choice(pool, PER_CAPTION, p=weights / weights.sum())])
            )
        pool = np.flatnonzero(next(p for p in (shared_by == 0, ~own, own) if p.any()))
        negatives.append(sampled[rng.choice(pool, PER_CAPTION, replace=len(pool) < PER_CAPTION)])
    return np.array(positives), np.array(negatives)
