import math

import numpy as np
import pytest
import torch

from scenecap.models.papers.batch import GraphBatch, Subgraphs, pad
from scenecap.models.papers.decoder import Attention, Memory
from scenecap.models.papers.gcn import GCN, Fusion
from scenecap.models.papers.sgpn import readout

CPU = torch.device("cpu")


def set_weights(module, **values):
    for name, value in values.items():
        module.get_submodule(name.replace("__", ".")).weight.data.fill_(value)


def test_fusion_is_equation_2():
    fusion = Fusion(2, 1, 1)
    set_weights(fusion, visual=2, label=-3)
    found = fusion(torch.tensor([[1.0, 2.0], [1.0, 0.0]]), torch.tensor([[1.0], [1.0]]))
    assert found[:, 0].tolist() == [3, 0]


def test_two_layers_of_equation_3_by_hand():
    gcn = GCN(1, 2)
    set_weights(gcn, to_nodes__0__subject=1, to_nodes__0__object=-1)
    set_weights(gcn, to_edges__0__subject=2, to_edges__0__object=3)
    set_weights(gcn, to_nodes__1__subject=1, to_nodes__1__object=10)
    nodes, edges = torch.tensor([[[1.0], [2.0], [3.0], [7.0]]]), torch.tensor([[[4.0], [6.0]]])
    triples = pad([np.array([(0, 0, 1), (0, 0, 2)])], CPU)
    # Layer 1: nodes 1 + mean(4, 6) = 6, 2, 3; edges 4 + 2 + 6 = 12 and 6 + 2 + 9 = 17.
    assert gcn(nodes, edges, triples).flatten().tolist() == [6 + 14.5, 2 + 120, 3 + 170, 7]


def test_changing_a_predicate_changes_only_the_nodes_it_reaches(make_network, make_graph):
    network = make_network()
    graphs = [make_graph(4, [(0, predicate, 1)]) for predicate in (0, 1)]
    first, second = network.encode(GraphBatch.of(graphs, CPU)).nodes
    assert ((first - second).abs().amax(1) > 1e-3).tolist() == [True, True, False, False]


@pytest.mark.parametrize("switches", [{}, {"consensus": "aligned", "augmented_regions": True}])
def test_padding_does_not_leak_into_a_graph(make_network, make_graph, switches):
    network = make_network(**switches)
    bare, busy = make_graph(4), make_graph(4, [(0, 1, 2), (2, 3, 1)], 1, [(0, 1), (3, 2)])
    alone, together = (network.encode(GraphBatch.of(g, CPU)) for g in ([bare], [bare, busy]))
    assert torch.allclose(alone.nodes[0], together.nodes[0], atol=1e-4)
    if switches:
        assert torch.allclose(alone.vectors[0], together.vectors[0], atol=1e-4)


def test_readout_is_max_then_mean():
    nodes = torch.tensor([[[9.0], [9.0], [9.0]], [[1.0], [-5.0], [4.0]]])
    masks = np.array([[True, True, False], [True, True, True]])
    assert readout(nodes, np.array([1, 1]), masks).tolist() == [[1, -2], [4, 0]]


def test_attention_by_hand():
    attention = Attention(1, 1, 1)
    set_weights(attention, query=1, score=2)
    values = torch.tensor([[[10.0], [20.0], [99.0]]])
    memory = Memory(values, torch.tensor([[[0.0], [-1.0], [5.0]]]), torch.tensor([[1, 1, 0]]) > 0)
    value, log_weights = attention(torch.ones(1, 1), memory)
    first = 1 / (1 + math.exp(-2 * math.tanh(1)))
    assert log_weights.exp()[0].tolist() == pytest.approx([first, 1 - first, 0])
    assert value.item() == pytest.approx(10 * first + 20 * (1 - first))


def test_teacher_forcing_a_batch_equals_each_caption_alone(make_network, make_graph):
    network = make_network()
    encoded = network.encode(GraphBatch.of([make_graph(4, [(0, 1, 2)])], CPU))
    subgraphs = Subgraphs(np.zeros(2, int), np.array([[1, 0, 1, 1], [0, 1, 0, 0]]) > 0)
    captions = [np.array([2, 3, 4, 0]), np.array([5, 0])]

    def logits(rows):
        context, _ = network.condition(encoded, subgraphs[np.array(rows)])
        return network.decoder(context, *pad([captions[row] for row in rows], CPU))[0]

    assert torch.allclose(logits([0, 1])[[0, 2, 4, 5]], logits([0]), atol=1e-5)
    assert torch.allclose(logits([0, 1])[[1, 3]], logits([1]), atol=1e-5)
