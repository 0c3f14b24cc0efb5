"""Sub-graphs as boolean masks over a scene graph's nodes (Sub-GC, sections 3.1, 3.2 and 3.4)."""

import numpy as np

from scenecap.graph.boxes import greedy_nms
from scenecap.graph.scene_graph import SceneGraph

MAX_PROPOSALS = 3


def expand(graph: SceneGraph, proposals: np.ndarray) -> np.ndarray:
    """Proposals (..., N) together with their immediate neighbours."""
    return np.asarray(proposals @ graph.neighbours())


def sample_subgraphs(graph: SceneGraph, rng: np.random.Generator, count: int = 1000) -> np.ndarray:
    """Neighbour sampling: the distinct sub-graphs (S, N) among `count` draws.

    The paper leaves the proposals open. We draw one to three, with replacement and in proportion
    to salience, because most of the 36 detections are background that nobody would describe.
    """
    weights = graph.objects.salience.astype(float) + 1e-3
    drawn = rng.choice(len(weights), (count, MAX_PROPOSALS), p=weights / weights.sum())
    used = np.arange(MAX_PROPOSALS) < rng.integers(1, MAX_PROPOSALS + 1, (count, 1))
    proposals = np.zeros((count, len(weights)), bool)
    np.put_along_axis(proposals, np.where(used, drawn, drawn[:, :1]), True, axis=1)
    masks = expand(graph, proposals)
    packed = np.packbits(masks, axis=1)
    _, first = np.unique(packed.view(f"V{packed.shape[1]}"), return_index=True)
    return masks[np.sort(first)]


def node_iou(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Eq. 5 for every pair of masks: (A, N) and (B, N) → (A, B)."""
    # Bit counts, because a float product would start BLAS threads that fight PyTorch's for cores.
    a, b = np.packbits(first, axis=1).T, np.packbits(second, axis=1).T
    shared = np.bitwise_count(a[:, :, None] & b[:, None]).sum(0, dtype=np.int32)
    union = first.sum(1)[:, None] + second.sum(1)[None] - shared
    return np.asarray(shared / np.maximum(union, 1))


def subgraph_nms(masks: np.ndarray, scores: np.ndarray, threshold: float, limit: int) -> list[int]:
    """The best `limit` sub-graphs whose node IoU with every better one is at most `threshold`."""
    return greedy_nms(node_iou(masks, masks), scores, threshold, limit)
