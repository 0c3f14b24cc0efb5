"""The tree of tokens and the search, with a made-up language model."""

import numpy as np
import pytest

from scenecap.vlm.protocol import WHOLE, Sampling
from scenecap.vlm.smolvlm.pretrained import END, encode, token_spans
from scenecap.vlm.smolvlm.search import Start, prompt_for, search
from scenecap.vlm.smolvlm.tree import UNTUNED, Prediction, Steering, Tree, attention_bias

PROMPT = prompt_for(WHOLE)
FOLLOWERS = {
    ":": {" A": 1},
    " A": {" dog": 0.6, " cat": 0.4},
    " dog": {".": 0.2, " sits": 0.5, " and": 0.3},
    " cat": {".": 1},
    " sits": {".": 1},
    " and": {" and": 0.9, ".": 0.01},
    ".": {END: 1},
    "stop": {'."': 1},
    '."': {" A": 1},
}


def bigrams(growth):
    """Each token's followers have fixed probabilities, and its keys and values are its number."""
    table = {encode(word)[0]: following for word, following in FOLLOWERS.items()}
    log_probs = np.full((len(growth.rows), 49280), -30.0)
    for row, token in zip(log_probs, growth.tokens[growth.rows], strict=True):
        for word, probability in table.get(token, {}).items():
            row[encode(word)[0]] = np.log(probability)
    top = np.argsort(-log_probs, kind="stable")[:, : growth.top]
    targets = log_probs[range(len(log_probs)), growth.targets]
    kept = np.broadcast_to(growth.tokens[:, None], (64, 5, len(growth.tokens), 64)).astype("f")
    return Prediction(top, np.take_along_axis(log_probs, top, 1), targets, kept)


@pytest.fixture
def tree():
    return Tree.of(bigrams, np.zeros((64, 960)))


def test_a_token_sees_only_its_ancestors_and_a_shared_beginning_is_read_once(tree):
    first = tree.root + 1
    assert tree.add(tree.root, [8, 9], UNTUNED) == [first, first + 1]
    assert tree.add(tree.root, [8, 5], UNTUNED) == [first, first + 2]
    assert tree.add(tree.root, [8], Steering(0.5)) == [first + 3]
    growth = tree.growth([first + 2])
    assert growth.tokens.tolist() == [8, 9, 5, 8]
    assert (growth.positions - tree.root).tolist() == [1, 2, 2, 1]
    assert growth.lora_scales.tolist() == [0, 0, 0, 0.5]
    assert growth.rows.tolist() == [2]
    assert not growth.mask[:, :first].any()
    seen = [np.flatnonzero(row == 0).tolist() for row in growth.mask[:, first:]]
    assert seen == [[0], [0, 1], [0, 2], [3]]


def test_the_cache_grows_without_showing_its_spare_room_or_changing_the_trunk(tree):
    fork, tip = tree.fork(), tree.root
    for token in range(100, 250):
        (tip,) = fork.add(tip, [token], UNTUNED)
        growth = fork.growth([tip])
        shown = growth.past[0, 0, growth.mask[0, :-1] == 0, 0]
        assert shown[tree.root + 1 :].tolist() == [*range(100, token)]
        fork.read([tip])
    assert fork.values([tip - 1, tip], [3])[:, 0].tolist() == [248, 249]
    other = fork.fork()
    assert other.growth(other.add(other.root, [7], UNTUNED)).mask.shape == (1, tree.root + 2)


def test_the_bias_is_for_the_cells_under_the_boxes():
    bias = attention_bias(((0.5, 0.0, 0.76, 0.125), (0.01, 0.9, 0.02, 0.91))).reshape(8, 8)
    assert np.argwhere(bias > 0).tolist() == [[0, 4], [0, 5], [7, 0]]


def test_tokens_spans_index_the_answer():
    text = "A café sign."
    assert "".join(text[slice(*span)] for span in token_spans(text)) == text


def probabilities(found):
    return [(own.text, round(float(np.exp(own.log_prob)), 3)) for own in found]


def test_a_beam_finds_what_greedy_search_misses_and_keeps_the_shorter_sentences(tree):
    greedy, wide = search(tree, [Start(PROMPT, UNTUNED), Start(PROMPT, UNTUNED, 3)], 8)
    assert probabilities(greedy) == [("A dog sits.", 0.3), ("A dog.", 0.12)]
    assert probabilities(wide)[:3] == [("A cat.", 0.4), ("A dog sits.", 0.3), ("A dog.", 0.12)]


def test_a_sentence_that_does_not_end_in_time_is_no_hypothesis(tree):
    assert search(tree, [Start(PROMPT, UNTUNED, opening="A dog and")], 2) == [[]]


def test_a_full_stop_within_a_quotation_ends_the_sentence(tree):
    (found,) = search(tree, [Start(PROMPT, UNTUNED, opening='It says "stop')], 8)
    assert probabilities(found) == [('It says "stop."', 1.0)]


def test_samples_come_as_often_as_they_are_likely(tree):
    start = Start(PROMPT, UNTUNED)
    found = search(tree, [start] * 200, 8, Sampling(2, 1.0, 0))
    assert np.mean([own[:1] != [] and own[0].text == "A cat." for own in found]) == pytest.approx(
        0.4, abs=0.1
    )


def test_a_users_words_cannot_be_special_tokens(tree):
    (found,) = search(tree, [Start(PROMPT, UNTUNED, opening="<image> A cat")], 8)
    assert probabilities(found) == [("<image> A cat.", 1.0)]
