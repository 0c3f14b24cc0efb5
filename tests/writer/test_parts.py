"""The writer's pieces, without the pretrained weights."""

from dataclasses import replace

import numpy as np
import onnxruntime
import pytest

from scenecap.language.support import Labels
from scenecap.models.edges import plausible
from scenecap.models.writer.pretrained import END, WHOLE, decode, encode
from scenecap.models.writer.search import Start, search
from scenecap.models.writer.tree import ROOT, STOCK, Branches, Manner, Tree, focus_bias
from scenecap.runtime.int8 import mixed_product
from scenecap.runtime.onnx_builder import Builder
from scenecap.training.writer.lessons import fixed_opening, own_nouns, tidied
from scenecap.vision.localiser import _members


def test_a_token_sees_only_its_ancestors_and_a_shared_beginning_is_read_once():
    branches = Branches()
    (trunk,) = branches.add(ROOT, [7], STOCK)
    branches.growth()
    assert branches.add(trunk, [8, 9], STOCK) == [1, 2]
    assert branches.add(trunk, [8, 5], STOCK) == [1, 3]
    assert branches.add(trunk, [8], Manner(0.5)) == [4]
    growth = branches.growth()
    assert growth.tokens.tolist() == [8, 9, 5, 8]
    assert growth.positions.tolist() == [1, 2, 2, 1]
    assert growth.strengths.tolist() == [0, 0, 0, 0.5]
    seen = [np.flatnonzero(row == 0).tolist() for row in growth.mask]
    assert seen == [[0, 1], [0, 1, 2], [0, 1, 3], [0, 4]]


def test_the_focus_is_on_the_cells_under_the_boxes():
    bias = focus_bias(((0.5, 0.0, 0.76, 0.125), (0.01, 0.9, 0.02, 0.91))).reshape(8, 8)
    assert np.argwhere(bias > 0).tolist() == [[0, 4], [0, 5], [7, 0]]


def test_the_int8_product_survives_outliers_whatever_is_in_the_batch():
    rng = np.random.default_rng(0)
    weight, x = rng.normal(size=(48, 64)).astype("f"), rng.normal(size=(1, 3, 64)).astype("f")
    x[0, 0] *= 1000
    x[0, :, 5] *= 30
    weight[:, 5] /= 30
    build = Builder({})
    graph = build.serialised({"x": None}, [mixed_product(build, "x", weight)])
    session = onnxruntime.InferenceSession(graph)
    (found,), wanted = session.run(None, {"x": x}), x @ weight.T
    assert (np.linalg.norm(found - wanted, axis=2) / np.linalg.norm(wanted, axis=2)).max() < 0.06
    assert np.allclose(session.run(None, {"x": x[:, 1:2]})[0], found[:, 1:2], atol=1e-5)


class Bigrams:
    """A language model in which each token's followers have fixed chances."""

    def __init__(self, table):
        self.table = {encode(word)[0]: following for word, following in table.items()}

    def read(self, past, growth, rows, photo=None):
        log_probs = np.full((len(rows), 49280), -30.0)
        for row, token in zip(log_probs, growth.tokens[list(rows)], strict=True):
            for word, chance in self.table.get(token, {}).items():
                row[encode(word)[0]] = np.log(chance)
        return log_probs, None


@pytest.fixture
def tree():
    table = {
        ":": {" A": 1},
        " A": {" dog": 0.6, " cat": 0.4},
        " dog": {".": 0.2, " sits": 0.5, " and": 0.3},
        " cat": {".": 1},
        " sits": {".": 1},
        " and": {".": 0.01},
        ".": {END: 1},
    }
    return Tree.of(Bigrams(table), np.zeros((64, 960)))


def chances(drafts):
    return [(draft.text, round(float(np.exp(draft.log_prob)), 3)) for draft in drafts]


def test_a_beam_finds_what_greedy_search_misses_and_keeps_the_shorter_sentences(tree):
    greedy, wide = search(tree, [Start(WHOLE, STOCK), Start(WHOLE, STOCK, beam=3)], 8)
    assert chances(greedy) == [("A dog sits.", 0.3), ("A dog.", 0.12)]
    assert chances(wide) == [("A cat.", 0.4), ("A dog sits.", 0.3), ("A dog.", 0.12)]


def test_a_bonus_an_opening_and_words_to_avoid(tree):
    start = Start(WHOLE, STOCK, beam=3)
    assert search(tree, [start], 8, bonus=0.5)[0][0].text == "A dog sits."
    assert chances(search(tree, [replace(start, avoid=("dog",))], 8)[0]) == [("A cat.", 0.4)]
    (led, *_) = search(tree, [Start(WHOLE, STOCK, "A dog")], 8)[0]
    assert (led.text, np.exp(led.opening_log_prob)) == ("A dog sits.", pytest.approx(0.6))


def test_a_favoured_noun_earns_its_reward_and_a_short_sentence_can_be_refused(tree):
    start = Start(WHOLE, STOCK, beam=3)
    best = search(tree, [replace(start, favoured=((("dog", "dogs"), 1.0),))], 8)[0][0]
    assert best.text == "A dog sits."
    assert chances(search(tree, [replace(start, shortest=3)], 8)[0]) == [("A dog sits.", 0.3)]


def test_a_favoured_noun_keeps_a_beam_though_it_falls_behind(tree):
    (drafts,) = search(tree, [Start(WHOLE, STOCK, favoured=((("cat",), 0.0),))], 8)
    assert chances(drafts) == [("A cat.", 0.4), ("A dog sits.", 0.3), ("A dog.", 0.12)]


def test_a_users_words_cannot_be_special_tokens(tree):
    (draft, *_) = search(tree, [Start(WHOLE, STOCK, "<image> A cat")], 8)[0]
    assert draft.text == "<image> A cat."
    assert decode(encode(" A cat.")) == " A cat."


def test_a_plurals_members_are_likely_and_apart():
    boxes = np.array([[0, 0, 2, 2], [0, 0, 2, 1.9], [3, 0, 5, 2], [6, 0, 8, 2]], float)
    likely = np.array([0.9, 0.8, 0.5, 0.2])
    assert _members(0, likely, boxes, None) == [0, 2]
    assert _members(0, likely, boxes, 3) == [0, 2, 3]


PERSON, ON_THEM, BELOW, FAR = (
    (0.4, 0.1, 0.6, 0.6),
    (0.4, 0.2, 0.6, 0.4),
    (0.2, 0.5, 0.8, 1),
    (0, 0, 0.1, 0.1),
)


@pytest.mark.parametrize(
    ("subject", "predicate", "target", "allowed"),
    [
        (("man", PERSON), "wearing", ("shirt", ON_THEM), True),
        (("man", PERSON), "wearing", ("boy", ON_THEM), False),
        (("man", PERSON), "wearing", ("hat", FAR), False),
        (("man", PERSON), "riding", ("horse", BELOW), True),
        (("horse", BELOW), "holding", ("man", PERSON), False),
        (("vase", PERSON), "on", ("table", BELOW), True),
        (("couch", BELOW), "on top of", ("table", PERSON), False),
        (("chair", PERSON), "on", ("table", BELOW), False),
        (("man", PERSON), "wear", ("hat", FAR), False),
        (("lamp", FAR), "next to", ("table", BELOW), False),
        (("table", BELOW), "stand behind", ("man", PERSON), False),
        (("table", BELOW), "in front of", ("man", PERSON), True),
        (("table", BELOW), "in", ("bowl", PERSON), False),
        (("lamp", FAR), "right of", ("table", BELOW), False),
        (("table", BELOW), "eating", ("cake", PERSON), False),
    ],
)
def test_only_possible_relations_are_kept(subject, predicate, target, allowed):
    assert plausible(subject, predicate, target) == allowed


@pytest.mark.parametrize(
    ("start", "opening"),
    [
        ("ohwx style, ", "ohwx style,"),
        ("Archive print showing ", "Archive print showing"),
        ("A painting of ", "A painting of"),
        ("A dog chases ", ""),
        ("", ""),
    ],
)
def test_fixed_wording_is_found_but_never_includes_a_subject(start, opening):
    labels = Labels(["dog", "painting", "cat"], np.arange(3))
    texts = [f"{start}a {noun} on a mat." for noun in ("cat", "ball", "cup", "box")]
    assert fixed_opening(texts, labels) == opening


def test_own_nouns_are_unknown_and_recur():
    photos = [["A glorp on a table."]] * 3 + [["A zibbit on a table."]]
    assert own_nouns(photos) == ("glorp",)


def test_crowd_captions_are_tidied_or_left_out():
    assert tidied("there is an asian man 's dog on a mat .") == "A man's dog on a mat."
    assert tidied("A DOG ON A MAT") is None
