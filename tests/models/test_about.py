import numpy as np
import pytest

from scenecap.models.about import PRESENT, main_nodes


@pytest.mark.parametrize(
    ("scores", "most", "nodes"),
    [
        ([], 1, []),
        ([0.9, 0], 1, []),
        ([0.4, 0.5], 1, []),
        ([0.6, 0.8], 1, [1]),  # Neither is likely enough alone, but one of the two is.
        ([0.6, 0.8], 4, [1]),
        ([1.1, 0.9, 1.3], 4, [2, 0]),
        ([1.1, 0.9, 1.3], 1, [2]),
    ],
)
def test_a_noun_is_found_if_any_of_its_nodes_is_likely_enough_right(scores, most, nodes):
    """The scores are in units of the threshold."""
    assert main_nodes(PRESENT * np.array(scores), np.ones(len(scores)), most) == nodes


def test_of_two_likely_nodes_the_salient_one_is_described():
    assert main_nodes(np.array([0.6, 0.5]), np.array([0.01, 0.9]), 1) == [1]
