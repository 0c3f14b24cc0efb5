from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from scenecap.graph.subgraphs import expand, node_iou, sample_subgraphs, subgraph_nms

edges = st.lists(st.tuples(st.integers(0, 8), st.just(0), st.integers(0, 8)), max_size=12)


def masks(*groups, size=6):
    return np.array([np.isin(np.arange(size), group) for group in groups])


def test_expansion_is_one_hop_in_either_direction(make_graph):
    chain = make_graph(6, [(0, 0, 1), (1, 0, 2), (2, 0, 3)])
    assert (expand(chain, masks([1], [5], [0, 3])) == masks([0, 1, 2], [5], [0, 1, 2, 3])).all()


@given(edges, st.integers(0, 99))
def test_samples_are_distinct_neighbourhoods_of_up_to_three_proposals(make_graph, triples, seed):
    def around(proposals):
        return frozenset(proposals).union(
            *({a, b} for a, _, b in triples if {a, b} & set(proposals))
        )

    possible = {
        around(proposals) for count in (1, 2, 3) for proposals in combinations(range(9), count)
    }
    sampled = sample_subgraphs(make_graph(9, triples), np.random.default_rng(seed))
    found = [frozenset(np.flatnonzero(mask).tolist()) for mask in sampled]
    assert len(set(found)) == len(found)
    assert around([0]) in found
    assert set(found) <= possible


def test_node_iou_by_hand():
    found = node_iou(masks([0, 1, 69], size=70), masks([0, 1, 3, 69], [4], [], size=70))
    assert found[0] == pytest.approx([0.75, 0, 0])


def test_nms_suppresses_only_above_the_threshold():
    candidates, scores = masks([0, 1, 2], [0, 1, 2, 3], [4, 5]), np.array([0.8, 0.9, 0.1])
    assert subgraph_nms(candidates, scores, 0.75, 10) == [1, 0, 2]
    assert subgraph_nms(candidates, scores, 0.55, 10) == [1, 2]
    assert subgraph_nms(candidates, scores, 0.75, 1) == [1]
