from dataclasses import replace

import numpy as np

from scenecap.datasets.entities import parse_sentence
from scenecap.language.nouns import Noun
from scenecap.language.vocabulary import END, Vocabulary
from scenecap.training.mentions import read_mentions
from scenecap.training.papers.examples import encode_caption, match_boxes, match_noun
from scenecap.training.papers.sampling import draw_labelled, reference_subgraphs


def masks(*groups):
    return np.array([np.isin(np.arange(8), group) for group in groups])


def sets(rows):
    return {tuple(np.flatnonzero(row)) for row in rows}


def test_nouns_match_nodes_through_wordnet(make_graph):
    objects, labels = make_graph(7).objects, ["dog", "sofa", "man", "hot dog", "tree"]

    def matched(lemma, plural=False):
        return np.flatnonzero(match_noun(Noun(0, 0, lemma, plural), objects, labels)).tolist()

    assert matched("puppy") == [0]
    assert matched("dog", plural=True) == [0, 5]
    assert matched("couch") == [1]
    assert matched("person") == [2]
    assert matched("zebra") == []


def test_a_phrase_prefers_a_node_around_all_its_boxes(make_graph):
    left, right, both = (0, 0, 0.2, 1), (0.8, 0, 1, 1), (0, 0, 1, 1)
    objects = make_graph(3).objects
    with_group = replace(objects, boxes=np.array([left, right, both]))
    without = replace(objects, boxes=np.array([left, right, (0.4, 0, 0.5, 1)]))
    assert match_boxes([left, right], with_group)[1].tolist() == [False, False, True]
    assert match_boxes([left, right], without)[1].tolist() == [True, True, False]


def test_phrases_stay_with_their_nouns_when_punctuation_is_dropped():
    line = "Outside , [/EN#1/people a tall , old man] pets [/EN#2/animals a girl 's dog] ."
    reference = parse_sentence(line, {"1": [(0, 0, 1, 1)], "2": [(0, 0, 0.5, 0.5)]})
    words, mentions = read_mentions(reference)
    boxed = [(words[m.noun.head], m.phrase.entity) for m in mentions if m.phrase]
    assert boxed == [("man", "1"), ("dog", "2")]


def test_reference_subgraphs_add_neighbours_and_are_never_empty(make_graph):
    found = reference_subgraphs(make_graph(8, [(3, 0, 2)]), masks([2, 5], []))
    assert (found == masks([2, 3, 5], [0])).all()


def test_positives_reach_iou_075_and_negatives_fit_no_caption():
    sampled = masks([0, 1, 2], [0, 1, 2, 3], [0, 1], [6, 7], [5], [4])
    references = masks([0, 1, 2, 3], [6, 7])
    draws = [draw_labelled(sampled, references, np.random.default_rng(seed)) for seed in range(30)]
    positives, negatives = (np.concatenate(part, axis=1) for part in zip(*draws, strict=True))
    assert positives.shape == negatives.shape
    assert sets(positives[0]) == {(0, 1, 2), (0, 1, 2, 3)}
    assert sets(positives[1]) == {(6, 7)}
    assert sets(negatives[0]) == sets(negatives[1]) == {(0, 1), (5,), (4,)}


def test_a_caption_without_positives_uses_its_reference():
    positives, _ = draw_labelled(masks([0]), masks([3, 4]), np.random.default_rng(0))
    assert sets(positives[0]) == {(3, 4)}


def test_only_a_whole_caption_ends():
    vocabulary = Vocabulary(["dog"])
    assert encode_caption(["dog"] * 20, vocabulary)[-1] == END
    assert END not in encode_caption(["dog"] * 21, vocabulary)
