import numpy as np

from scenecap.metrics.tally import SparseCounts


def test_sparse_counts_act_as_the_dense_array_whose_cells_they_add_up():
    counts = SparseCounts([(0, 1, 2), (2, 0, 1), (0, 1, 3), (1, 1, 0)], (4, 3))
    dense = np.array([[0, 5, 0], [0, 0, 0], [1, 0, 0], [0, 0, 0]])
    weights = np.array([[1.0, 1, 1, 1], [2, 0, 3, 7]])
    assert (weights @ counts).tolist() == (weights @ dense).tolist()
    assert counts[1:9].tolist() == dense[1:].tolist()
    assert (weights @ SparseCounts([], (4, 2))).tolist() == [[0, 0], [0, 0]]
