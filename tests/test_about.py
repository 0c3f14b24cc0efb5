import numpy as np
import pytest

from scenecap.models.about import main_nodes


@pytest.mark.parametrize(
    ("scores", "most", "nodes"),
    [
        ([], 1, []),
        ([0.11, 0], 1, []),
        ([0.05, 0.07], 1, []),  # 1 - 0.95 * 0.93 = 0.1165
        ([0.05, 0.08], 1, [1]),  # 1 - 0.95 * 0.92 = 0.126
        ([0.05, 0.08], 4, [1]),
        ([0.2, 0.11, 0.9], 4, [2, 0]),
        ([0.2, 0.11, 0.9], 1, [2]),
    ],
)
def test_a_noun_is_found_if_any_of_its_nodes_is_likely_enough_right(scores, most, nodes):
    assert main_nodes(np.array(scores), np.ones(len(scores)), most) == nodes


def test_of_two_likely_nodes_the_salient_one_is_described():
    assert main_nodes(np.array([0.6, 0.5]), np.array([0.01, 0.9]), 1) == [1]
