import math
from dataclasses import replace

import numpy as np
import pytest
import torch

from scenecap.graph import spatial
from scenecap.language.vocabulary import Vocabulary
from scenecap.models.papers.augmented_regions import AugmentedRegions
from scenecap.models.papers.batch import GraphBatch, Padded, Subgraphs, pad
from scenecap.models.papers.consensus import consensus_representation
from scenecap.models.papers.graph_encoder import EmbeddedGraph, GraphEncoder
from scenecap.models.papers.language_encoder import term_graph
from scenecap.training.papers.gasn import GASN, Discriminator, edge_structure
from scenecap.training.papers.objective import region_loss

CPU = torch.device("cpu")
VECTORS = torch.tensor([[[1.0, 0.0], [2.0, 0.0], [0.0, 3.0]]])


def test_graph_encoder_is_equations_1_to_3():
    torch.manual_seed(0)
    encoder = GraphEncoder(6, 0.0)
    man, hat, tree, wears, near, red, old = 3 * torch.randn(7, 6)
    graph = EmbeddedGraph(
        objects=Padded(torch.stack([man, hat, tree])[None], torch.ones(1, 3) > 0),
        attributes=torch.stack([red, old, old])[None],
        owners=pad([np.array([1, 1, 2])], CPU),
        predicates=torch.stack([wears, near])[None],
        triples=pad([np.array([(0, 0, 1), (1, 0, 0)])], CPU),
    )

    def attend(pool, *vectors):
        weights = [math.exp((pool.score.weight[0] @ vector).item()) for vector in vectors]
        assert max(weights) > 1.05 * min(weights)  # Or a plain mean would pass.
        return sum(w * vector for w, vector in zip(weights, vectors, strict=True)) / sum(weights)

    first, second = torch.cat([man, wears, hat]), torch.cat([hat, near, man])
    objects = (
        (encoder.as_subject(first) + encoder.as_object(second) + encoder.alone(man)) / 3,
        (encoder.as_object(first) + encoder.as_subject(second) + encoder.alone(hat)) / 3,
        encoder.alone(tree),
    )
    attributes = (
        sum(encoder.attribute(torch.cat([hat, word])) for word in (red, old)) / 2,
        encoder.attribute(torch.cat([tree, old])),
    )
    expected = torch.stack(
        [
            attend(encoder.pool_objects, *objects),
            attend(encoder.pool_attributes, *attributes),
            attend(encoder.pool_relationships, *map(encoder.relationship, (first, second))),
        ]
    )
    assert torch.allclose(
        encoder(graph)[0], torch.nn.functional.layer_norm(expected, (6,)), atol=1e-4
    )


def test_a_caption_becomes_terms():
    vocabulary = Vocabulary(["dog", "ball", "red", "chase"])
    graph = term_graph("A dog chases a red ball.", vocabulary)
    assert graph.objects.tolist() == [[2, 0, 0], [3, 0, 0]]
    assert graph.attributes.tolist() == [[1, 4, 0, 0]]
    assert graph.relations.tolist() == [[0, 5, 0, 0, 1]]


def test_consensus_representation_by_hand():
    alike = math.exp(-1)
    expected = [[1, 0, 2 * alike, 3], [2, 0, alike, 3], [0, 3, 3, 0]]
    assert torch.allclose(consensus_representation(VECTORS)[0], torch.tensor(expected))


def test_edge_structure_is_equation_7():
    edges = torch.tensor([math.exp(-1), 1, 1])
    assert torch.allclose(edge_structure(VECTORS)[0], torch.sigmoid(edges - (2 + math.exp(-1)) / 3))


def test_the_duel_is_equation_6():
    discriminator = Discriminator(1, 1)
    discriminator.judge = torch.nn.Identity()
    paired, others, translated = 0.9, 0.6, 0.2  # The probability that it gives each of being real.
    losses = discriminator(*torch.tensor([paired, others, translated]).logit().reshape(3, 1, 1))
    value = math.log(paired) + math.log(others) + 2 * math.log(1 - translated)
    assert losses.discriminator.item() == pytest.approx(-value)
    assert losses.translator.item() == pytest.approx(-math.log(translated))
    assert losses.accuracy == 1


def test_each_side_of_the_duel_trains_only_itself():
    gasn, translated = GASN(4), torch.randn(5, 3, 4, requires_grad=True)
    both = gasn(torch.randn(5, 3, 4), torch.randn(5, 3, 4), translated)
    sum(losses.translator for losses in both).backward()
    assert translated.grad.abs().sum() > 0
    assert all(parameter.grad is None for parameter in gasn.parameters())
    translated.grad = None
    sum(losses.discriminator for losses in both).backward()
    assert translated.grad is None
    assert all(parameter.grad is not None for parameter in gasn.parameters())


def test_augmented_regions_by_hand():
    regions = AugmentedRegions(1)
    regions.own.weight.data.fill_(1)
    regions.neighbour.weight.data.fill_(10)
    regions.relation.weight.data.zero_()
    regions.relation.weight.data[0, spatial.INSIDE] = -100
    boxes = np.array([[(0, 0, 0.2, 0.2), (0, 0, 0.1, 0.1), (0.9, 0.9, 1, 1)]])
    found = regions(torch.tensor([[[1.0], [2.0], [3.0]]]), boxes)
    assert found.flatten().tolist() == [(11 + 21) / 2, (0 + 22) / 2, 33]


def test_region_loss_averages_over_word_and_region_pairs():
    log_weights = torch.tensor([[0.5, 0.25, 0.25], [0.125, 0.125, 0.75]]).log()
    targets = torch.tensor([[1, 1, 0], [1, 0, 0]]) > 0
    assert region_loss(log_weights, targets).item() == pytest.approx(2 * math.log(2))
    assert region_loss(log_weights[:0], targets[:0]).item() == 0


def test_localiser_adds_the_class_score_to_the_attention_logit(make_network):
    network = make_network(localiser=True)
    network.decoder.embed.weight.data.fill_(1)
    network.localiser.weight.data.fill_(1 / 32)  # A region of constant r then scores r.
    regions = torch.tensor([0.0, math.log(6)])[None, :, None].expand(1, 2, 16)
    found = network.localise(torch.tensor([2]), regions, torch.tensor([[0.75, 0.25]]).log())
    assert found.exp()[0].tolist() == pytest.approx([1 / 3, 2 / 3])


@pytest.mark.parametrize("fused", [True, False])
def test_labels_reach_the_regions_only_if_they_are_fused(make_network, make_graph, fused):
    network = make_network(gcn_layers=0, augmented_regions=True, region_labels=fused)
    batch = GraphBatch.of([make_graph(4)], CPU)
    renamed = replace(batch, labels=(batch.labels + 1) % 5)
    assert torch.equal(network.encode(batch).nodes, network.encode(renamed).nodes) != fused


@pytest.mark.parametrize("whole", [True, False])
def test_the_global_feature_is_of_the_whole_photo(make_network, make_graph, whole):
    network = make_network(global_feature=whole)
    encoded = network.encode(GraphBatch.of([make_graph(4)], CPU))
    halves = Subgraphs(np.zeros(2, int), np.array([[1, 1, 0, 0], [0, 0, 1, 1]]) > 0)
    first, second = network.condition(encoded, halves)[0].summary
    assert torch.allclose(first, second, atol=1e-6) == whole
