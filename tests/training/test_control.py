"""Each paper's mechanism has to help in a world that was made for it."""

import pytest

from experiments.control import World, small


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    return World(tmp_path_factory.mktemp("control"))


def test_without_the_consensus_half_of_the_things_named_are_wrong(world):
    assert world.outcome(small("cgrl-pretrained-without-cr")).hallucinated > 40


def test_the_consensus_follows_the_language_graph_and_stops_the_hallucination(world):
    outcome = world.outcome(small("cgrl-pretrained"))
    assert outcome.hallucinated < 5
    assert outcome.recalled > 95
    assert outcome.aligned > 50


def test_the_papers_losses_suffice_for_a_decoder_that_reads_language_graphs(world):
    outcome = world.outcome(small("cgrl-pretrained", paired_alignment=0))
    assert outcome.hallucinated < 10
    assert outcome.recalled > 90


def test_the_sgpn_finds_the_described_subgraph(world):
    outcome = world.outcome(small("sub-gc"))
    assert outcome.found > 95
    assert outcome.hallucinated < 5


def test_an_untrained_sgpn_does_not(world):
    assert world.outcome(small("sub-gc", sgpn_weight=0)).found < 70
