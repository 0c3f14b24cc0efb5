"""Box geometry. Every box is (x1, y1, x2, y2); inside the pipeline, as shares of the photo."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from scenecap.results import Box


def box_area(boxes: ArrayLike) -> np.ndarray:
    """(..., 4) → (...). An inverted box has no area."""
    corners = np.asarray(boxes, float)
    return np.asarray(np.clip(corners[..., 2:] - corners[..., :2], 0, None).prod(-1))


def box_intersection(first: ArrayLike, second: ArrayLike) -> np.ndarray:
    """(A, 4) and (B, 4) → shared areas (A, B). A single box counts as (1, 4)."""
    a, b = np.reshape(first, (-1, 1, 4)), np.reshape(second, (1, -1, 4))
    width = np.minimum(a[..., 2], b[..., 2]) - np.maximum(a[..., 0], b[..., 0])
    height = np.minimum(a[..., 3], b[..., 3]) - np.maximum(a[..., 1], b[..., 1])
    return np.asarray(np.maximum(width, 0) * np.maximum(height, 0), float)


def box_iou(first: ArrayLike, second: ArrayLike) -> np.ndarray:
    """(A, 4) and (B, 4) → intersection over union (A, B). A single box counts as (1, 4)."""
    shared = box_intersection(first, second)
    union = box_area(first).reshape(-1, 1) + box_area(second).reshape(1, -1) - shared
    return np.divide(shared, union, out=np.zeros_like(shared), where=union > 0)


def box_gap(first: Box, second: Box) -> float:
    """The wider of the gaps between two boxes, across and down. It is 0 where they touch."""
    gaps = np.maximum(first[:2], second[:2]) - np.minimum(first[2:], second[2:])
    return max(float(gaps.max()), 0.0)


def enclosing_box(boxes: Iterable[Box]) -> Box:
    """The smallest box around one or more boxes."""
    x1, y1, x2, y2 = zip(*boxes, strict=True)
    return min(x1), min(y1), max(x2), max(y2)


def scale_box(box: Iterable[float], width: float, height: float) -> Box:
    """Stretch each axis on its own."""
    x1, y1, x2, y2 = map(float, box)
    return x1 * width, y1 * height, x2 * width, y2 * height


def greedy_nms(
    overlap: np.ndarray, scores: np.ndarray, threshold: float, limit: int | None = None
) -> list[int]:
    """Indices by falling score, without those that overlap a kept one by more than `threshold`.

    `overlap` is (N, N): box IoU for detections, node IoU for sub-graphs.
    """
    suppressed = np.zeros(len(scores), bool)
    kept: list[int] = []
    for index in np.argsort(-scores, kind="stable").tolist():
        if len(kept) == limit:
            break
        if not suppressed[index]:
            kept.append(index)
            suppressed |= overlap[index] > threshold
    return kept
