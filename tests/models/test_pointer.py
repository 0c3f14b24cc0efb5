"""The evidence filter has to hold whatever the weights are, so these networks are untrained."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from scenecap.graph.boxes import enclosing_box
from scenecap.graph.scene_graph import without_doubt
from scenecap.language.names import COPY_PLURAL, COPY_SINGULAR, NAME, NameVocabulary
from scenecap.language.support import Labels
from scenecap.language.vocabulary import END
from scenecap.language.wordnet import noun_lemma
from scenecap.models.config import Decoding, ModelConfig
from scenecap.models.pointer.covering import describe, next_proposal
from scenecap.models.pointer.evidence import Evidence, Lexicon
from scenecap.models.pointer.hypotheses import Hypothesis, Rules
from scenecap.models.pointer.int8_steps import Int8Network, Int8Steps
from scenecap.models.pointer.marks import JUST_NAMED, NAMED, NEAR, WANTED
from scenecap.models.pointer.network import PointerNetwork
from scenecap.models.pointer.search import Search
from scenecap.models.pointer.steps import TorchSteps
from scenecap.training.config import TrainConfig
from scenecap.training.pointer.examples import EncodedCaption
from scenecap.training.pointer.likelihood import ForcedCaption, caption_losses, caption_marks
from scenecap.training.pointer.objective import PointerObjective
from scenecap.training.pointer.rollouts import roll_out
from scenecap.training.pointer.training_set import Example, Examples
from scenecap.vision.heads import GraphInputs

LABELS = Labels(("dog", "hat", "oar", "cat", "tongs"), np.arange(5))
WORDS = ["a", "and", "two", "three", "with", "[dog]", "[dogs]", "[hat]", "[hats]", "[cat]", "cat"]
VOCABULARY = NameVocabulary([*WORDS, "another", "together", "red"])
LEXICON, FIRST = Lexicon(VOCABULARY, LABELS), len(VOCABULARY.plain)
DECODING = Decoding(beam=4, caution=0.3, max_words=6, word_bonus=2.0)


def network_of(seed=0):
    torch.manual_seed(seed)
    config = ModelConfig(node_size=16, dropout=0.0, gcn_layers=1, pointer=True)
    network = PointerNetwork(config, VOCABULARY, GraphInputs(*torch.randn(3, 5, 7)))
    network.token_bias.data[NAME] = 5
    return network.eval()


@pytest.fixture
def scene(make_graph):
    def make(*nodes):
        graph = make_graph(len(nodes), [(0, 1, len(nodes) - 1)])
        labels = np.array([LABELS.exactly(name) for name, _ in nodes])
        alternatives, probabilities = without_doubt(labels)
        objects = replace(
            graph.objects,
            labels=labels,
            scores=np.array([score for _, score in nodes]),
            salience=np.full(len(nodes), 0.5),
            alternatives=alternatives,
            probabilities=probabilities,
        )
        return replace(graph, objects=objects)

    return make


def grounded(graph, sentence, pointed=()):
    """Each name's nodes, or None if the rules refuse the sentence."""
    evidence = Evidence(LEXICON, graph.objects, 0.3, pointed)
    rules, hypothesis = Rules(VOCABULARY, evidence), Hypothesis()
    for token in VOCABULARY.encode(sentence.split()):
        hypothesis = hypothesis and rules.extend(hypothesis, token, np.ones(len(graph.objects)))
    return (
        [nodes for nodes in hypothesis.nodes if nodes]
        if hypothesis and rules.may_end(hypothesis, ())
        else None
    )


@pytest.mark.parametrize(
    ("sentence", "nodes"),
    [
        ("a [dog] with a [hat]", [(0,), (2,)]),
        ("two [dogs]", [(0, 1)]),
        ("[dogs] and a [hat]", [(0, 1), (2,)]),
        ("a [dog] and another [dog]", [(0,), (1,)]),
        ("two [dogs] together", [(0, 1)]),
        ("a [dog] together", None),
        ("a red [dog]", [(0,)]),
        ("a [dog] with a red", None),
        ("a red with a [dog]", None),
        ("a red and red [dog]", None),
        ("a [cat]", None),
        ("a [hat] and another [hat]", None),
        ("a [dog] and a [dog]", None),
        ("two [dogs] and another [dog]", None),
        ("three [dogs]", None),
        ("[hats]", None),
        ("a [dogs]", None),
        ("two [dog]", None),
        ("a [dog] with a", None),
        ("a and two", None),
    ],
)
def test_rules(scene, sentence, nodes):
    graph = scene(("dog", 0.9), ("dog", 0.8), ("hat", 0.7), ("cat", 0.29), ("dog", 0.1))
    assert grounded(graph, sentence) == nodes


def test_three_equal_dogs_are_not_two(scene):
    graph = scene(("dog", 0.9), ("dog", 0.9), ("dog", 0.9))
    assert grounded(graph, "two [dogs]") is None
    assert grounded(graph, "three [dogs]") == [(0, 1, 2)]


def test_what_is_pointed_at_is_not_lumped_with_its_kind(scene):
    graph = scene(("dog", 0.9), ("dog", 0.8), ("dog", 0.8))
    graph.objects.boxes[:] = [(0, 0, 0.3, 0.3), (0.3, 0, 0.6, 0.3), (0.6, 0, 0.9, 0.3)]
    assert grounded(graph, "[dogs]", [0]) is None
    assert grounded(graph, "two [dogs]", [0, 2]) == [(0, 2)]
    assert grounded(graph, "a [dog] with two [dogs]", [0]) == [(0,), (1, 2)]
    graph.objects.boxes[0] = 0, 0, 1, 0.4
    assert grounded(graph, "[dogs]", [0]) == [(0,)]


@pytest.mark.parametrize("seed", range(3))
def test_sampled_captions_obey_the_filter_too(scene, seed):
    network = network_of(seed)
    network.token_bias.data[[END, *VOCABULARY.encode(["cat", "[cat]"])]] += 3
    graphs = [scene(("dog", 0.9), ("cat", 0.2), ("oar", 0.8)), scene(("cat", 0.1), ("hat", 0.9))]
    evidence = [Evidence(LEXICON, graph.objects, 0.3) for graph in graphs]
    pools = roll_out(network, VOCABULARY, network.encode(graphs), graphs, evidence, 20)
    named = [{name.text for one in pool for name in one.said().names} for pool in pools]
    assert named == [{"dog", "oar"}, {"hat"}]
    for rollout in pools[0]:
        caption, said = rollout.encoded(), rollout.said()
        assert "cat" not in said.words
        assert caption.names[:, 1].tolist() == [{"dog": 1, "oar": 3}[n.text] for n in said.names]
        assert caption.members.argmax(1).tolist() == caption.names[:, 1].tolist()


@pytest.mark.parametrize("seed", range(12))
def test_no_noun_without_evidence(scene, seed):
    rng = np.random.default_rng(seed)
    drawn = [(name, rng.random()) for name in rng.choice(["dog", "hat", "oar"], 5)]
    graph, network = scene(("dog", 0.9), ("cat", 0.2), *drawn), network_of(seed)
    network.token_bias.data[VOCABULARY.encode(["cat", "[cat]"])] += 3
    captions = describe(network, LEXICON, graph, 4, replace(DECODING, top_k=seed % 3 * 2), seed)
    assert len({caption.text for caption in captions}) == len(captions) > 0
    for caption in captions:
        assert "cat" not in caption.text.lower()
        members = [node for grounding in caption.groundings for node in grounding.members]
        assert len(set(members)) == len(members) > 0
        assert set(members) <= set(caption.nodes)
        for grounding in caption.groundings:
            word, own = grounding.word.lower(), graph.objects[list(grounding.members)]
            assert caption.text[slice(*grounding.span)] == grounding.word
            assert {LABELS.names[label] for label in own.labels} == {noun_lemma(word)}
            assert own.scores[0] >= (0.1 if word.startswith("hat") else 0.3)  # Worn things.
            assert (len(own) > 1) == word.endswith("s")
            assert grounding.box == enclosing_box(own.boxes.tolist())


def test_nothing_is_said_without_any_evidence(scene):
    assert describe(network_of(), LEXICON, scene(("dog", 0.2), ("cat", 0.1)), 5, DECODING, 0) == []


@pytest.mark.parametrize(("label", "text"), [("oar", "An oar."), ("tongs", "Tongs.")])
def test_a_label_that_no_caption_used_is_copied_with_its_article(scene, label, text):
    network, decoding = network_of(), replace(DECODING, max_words=2, word_bonus=9.0)
    network.token_bias.data[[NAME, *VOCABULARY.encode(["a"]), FIRST + COPY_SINGULAR]] += 9
    graph = scene((label, 0.9), ("dog", 0.1))
    assert text in [caption.text for caption in describe(network, LEXICON, graph, 2, decoding, 0)]
    assert describe(network, LEXICON, graph, 2, replace(decoding, copy_labels=False), 0) == []


def test_a_pointed_node_is_named_however_unsure_and_keeps_its_low_score(scene):
    graph = scene(("dog", 0.9), ("hat", 0.05))
    (caption,) = describe(network_of(), LEXICON, graph, 1, DECODING, 0, [1])
    assert [g.score for g in caption.groundings if g.node == 1] == [pytest.approx(0.05)]


def test_later_captions_go_to_new_kinds_of_thing_first(scene):
    objects = scene(("dog", 0.9), ("dog", 0.8), ("oar", 0.4), ("cat", 0.2)).objects
    evidence = Evidence(LEXICON, objects, 0.3)
    assert [next_proposal(evidence, done) for done in ([0], [0, 2], [0, 1, 2])] == [[2], [1], []]


def test_int8_steps_follow_the_network(scene):
    network, graph = network_of(), scene(("dog", 0.9), ("hat", 0.5), ("cat", 0.4))
    network.token_bias.data[NAME] = 0
    network.tokens.data *= 4
    rng = np.random.default_rng(0)
    marks = (rng.random((3, 4, 4)) < 0.4).astype(np.float32)
    memory = tuple(rng.uniform(-1, 1, (2, 3, 16)).astype(np.float32))
    exact, quick = TorchSteps(network, graph), Int8Steps(Int8Network(network), graph)
    for before in (None, memory):
        expected, found = (s.step(np.array([0, 3, FIRST]), marks, before) for s in (exact, quick))
        for ours, theirs in zip(found, expected, strict=True):
            assert np.abs(ours - theirs).max() < 0.04 * np.ptp(theirs)
    expected, found = (s.names(expected.states, np.array([1, 3, 0])) for s in (exact, quick))
    assert np.abs(found - expected).max() < 0.04 * np.ptp(expected)


def encoded(sentence, slots, *names):
    """`names` are (position, slots, target)."""
    members = np.array([np.isin(np.arange(slots), own) for _, own, _ in names])
    rows = np.array([(position, own[0], target) for position, own, target in names])
    return EncodedCaption(np.array([*VOCABULARY.encode(sentence.split()), END]), rows, members)


def test_a_sample_is_scored_among_the_choices_that_were_open(scene):
    # It wants to name something at every step, and has one thing to name.
    network, graph = network_of(), scene(("dog", 0.9), ("cat", 0.1))
    network.token_bias.data[NAME] = 40
    scenes, evidence = network.encode([graph]), Evidence(LEXICON, graph.objects, 0.3)
    ((sample,),) = roll_out(network, VOCABULARY, scenes, [graph], [evidence], 1)
    both = [
        ForcedCaption(0, sample.encoded(), np.zeros(2, bool), own) for own in (None, sample.masks())
    ]
    found = caption_losses(network, scenes, [graph], both)
    assert found.words[0] > 30 * (len(sample.tokens) - 1) > 0
    assert found.words[1] < 5 * len(sample.tokens)
    assert found.slots[0] > 0.01
    assert found.slots[1].item() == pytest.approx(0, abs=1e-5)


def test_marks_follow_the_sentence(scene):
    graph = scene(("dog", 0.9), ("dog", 0.9), ("hat", 0.9))
    caption = encoded("[dogs] with [hat]", 4, (0, [1, 2], COPY_PLURAL), (2, [3], COPY_SINGULAR))
    marks = caption_marks(caption, graph, np.array([False, False, True]), 4)[:, 1:].astype(int)
    assert marks[..., JUST_NAMED].tolist() == [[0, 0, 0], [1, 1, 0], [0, 0, 0], [0, 0, 1]]
    assert marks[..., NAMED].tolist() == [[0, 0, 0], [1, 1, 0], [1, 1, 0], [1, 1, 1]]
    assert marks[:, 2, WANTED].tolist() == [1, 1, 1, 0]
    assert marks[0, :, NEAR].tolist() == [1, 0, 1]


def losses(network, *scenes):
    examples = Examples(
        [(i, Example((caption,), None)) for i, (_, caption) in enumerate(scenes)], []
    )
    objective = PointerObjective(network, TrainConfig(), examples, lambda key: scenes[key][0])
    return objective.eval()(range(len(scenes)), np.random.default_rng(0), 0).loss.item()


def test_a_batch_gives_what_its_photos_give_alone(scene):
    network = network_of()
    short = scene(("dog", 0.9), ("cat", 0.5), ("hat", 0.5)), encoded("a [dog]", 4, (1, [1], 0))
    long = (
        scene(("hat", 0.9), ("dog", 0.5)),
        encoded("a [dog] with [hat]", 3, (1, [2], 0), (3, [1], 0)),
    )
    alone = (3 * losses(network, short) + 5 * losses(network, long)) / 8
    assert losses(network, short, long) == pytest.approx(alone, abs=1e-5)


def test_the_search_gives_a_sentence_the_probability_that_training_does(scene):
    # A copied word has only one way to be said, so nothing is summed over.
    network, graph = network_of(), scene(("oar", 0.9))
    evidence = Evidence(LEXICON, graph.objects, 0.3)
    decoding = replace(DECODING, word_bonus=9.0, max_words=3)
    search = Search(TorchSteps(network, graph), VOCABULARY, graph, evidence, decoding, 0)
    (hypothesis,) = search.sentences([()])
    tokens = np.array([*hypothesis.tokens, END]).clip(max=FIRST + COPY_SINGULAR)
    caption = EncodedCaption(
        tokens, np.array([[tokens.argmax(), 1, COPY_SINGULAR]]), np.array([[0, 1]]) > 0
    )
    assert len(tokens) == 4
    assert hypothesis.log_prob == pytest.approx(-4 * losses(network, (graph, caption)), abs=1e-4)
