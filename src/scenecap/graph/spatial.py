"""Where boxes lie relative to one another."""

import numpy as np

from scenecap.graph.boxes import box_area, box_intersection, box_iou

NO_EDGE, SELF, INSIDE, COVERS, OVERLAPS, FIRST_DIRECTION = range(6)
SPATIAL_RELATIONS = FIRST_DIRECTION + 8
PAIR_GEOMETRY_SIZE = 11


def _centres(boxes: np.ndarray) -> np.ndarray:
    return np.asarray((boxes[:, :2] + boxes[:, 2:]) / 2)


def spatial_relations(boxes: np.ndarray) -> np.ndarray:
    """CGRL's spatial graph: (N, N) labels for how box i relates to box j.

    Inside, covers, overlaps (IoU ≥ 0.5), or the 45° sector in which j lies as seen from i,
    anticlockwise from the right. Pairs over half the photo's diagonal apart have no edge.
    """
    offset = _centres(boxes)[None] - _centres(boxes)[:, None]
    sector = np.round(np.arctan2(-offset[..., 1], offset[..., 0]) / (np.pi / 4)).astype(int) % 8
    within = (boxes[:, None, :2] >= boxes[None, :, :2]) & (boxes[:, None, 2:] <= boxes[None, :, 2:])
    inside = np.asarray(within.all(-1))
    far = np.linalg.norm(offset, axis=-1) > np.sqrt(2) / 2
    conditions = [np.eye(len(boxes), dtype=bool), inside, inside.T, box_iou(boxes, boxes) >= 0.5]
    labels = [SELF, INSIDE, COVERS, OVERLAPS, NO_EDGE]
    return np.select([*conditions, far], labels, FIRST_DIRECTION + sector)


def pair_geometry(boxes: np.ndarray) -> np.ndarray:
    """(N, N, 11) offsets, size ratios and overlaps of subject i and object j."""
    sizes = np.maximum(boxes[:, 2:] - boxes[:, :2], 0.01)
    area = np.maximum(box_area(boxes), 1e-4)
    shared = box_intersection(boxes, boxes)
    offset = _centres(boxes)[None] - _centres(boxes)[:, None]
    overlaps = np.stack([box_iou(boxes, boxes), shared / area[:, None], shared / area[None]], -1)
    parts = [
        3 * offset,
        np.tanh(offset / sizes[:, None]),
        np.tanh(offset / sizes[None]),
        np.log(sizes[None] / sizes[:, None]) / 2,
        2 * overlaps,
    ]
    return np.concatenate(parts, -1, dtype=np.float32)
