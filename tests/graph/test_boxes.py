import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from scenecap.graph import spatial
from scenecap.graph.boxes import box_iou, enclosing_box, greedy_nms, scale_box

sides = st.lists(st.integers(0, 50), min_size=2, max_size=2, unique=True).map(sorted)
boxes = st.tuples(sides, sides).map(lambda xy: (xy[0][0], xy[1][0], xy[0][1], xy[1][1]))


def test_iou_by_hand():
    found = box_iou((0, 0, 2, 2), [(1, 1, 3, 3), (0, 0, 2, 2), (2, 0, 4, 2), (1, 1, 1, 1)])
    assert found[0] == pytest.approx([1 / 7, 1, 0, 0])


@given(boxes, boxes)
def test_iou_equals_a_count_of_pixels(a, b):
    def pixels(box):
        return {(x, y) for x in range(box[0], box[2]) for y in range(box[1], box[3])}

    expected = len(pixels(a) & pixels(b)) / len(pixels(a) | pixels(b))
    assert box_iou(a, b)[0, 0] == pytest.approx(expected)
    assert box_iou(scale_box(a, 0.3, 7), scale_box(b, 0.3, 7))[0, 0] == pytest.approx(expected)


def test_enclosing_box():
    assert enclosing_box([(1, 5, 2, 6), (0, 7, 1, 9)]) == (0, 5, 2, 9)


@given(st.lists(boxes, min_size=1, max_size=12), st.floats(0.1, 0.9))
def test_nms_keeps_exactly_what_no_better_kept_box_covers(found, threshold):
    overlap = box_iou(found, found)
    kept = greedy_nms(overlap, -np.arange(len(found)), threshold)
    for index in range(len(found)):
        covered = any(overlap[index, other] > threshold for other in kept if other < index)
        assert (index in kept) != covered


def test_spatial_relations_by_hand():
    found = spatial.spatial_relations(
        np.array(
            [
                (0.1, 0.6, 0.3, 0.8),
                (0.15, 0.65, 0.2, 0.7),
                (0.12, 0.6, 0.32, 0.8),
                (0.5, 0.6, 0.7, 0.8),
                (0.1, 0.2, 0.3, 0.4),
                (0.9, 0.0, 1.0, 0.1),
            ]
        )
    )
    right, up, left = (spatial.FIRST_DIRECTION + sector for sector in (0, 2, 4))
    expected = [spatial.SELF, spatial.COVERS, spatial.OVERLAPS, right, up, spatial.NO_EDGE]
    assert found[0].tolist() == expected
    assert (found[1, 0], found[3, 0]) == (spatial.INSIDE, left)
