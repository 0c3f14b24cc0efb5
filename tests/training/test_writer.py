"""The writer's and the verifier's examples and losses."""

import json
import math

import numpy as np
import pytest
import torch

from scenecap.datasets.load import read_dataset
from scenecap.datasets.scenes import Instance, Reference, Scene
from scenecap.language.support import Labels
from scenecap.training.writer.examples import (
    Example,
    _named_boxes,
    caption_examples,
    fixed_opening,
    own_nouns,
)
from scenecap.training.writer.objective import likelihood, preference, unlikelihood
from scenecap.training.writer.run import _shortened
from scenecap.vlm.protocol import WHOLE, Part
from scenecap.vlm.smolvlm.pretrained import encode
from scenecap.vlm.smolvlm.search import NAME, prompt_for
from scripts.writer.fit_verifier import truth_loss


def log_probs(*rows):
    return [torch.tensor(row).log().requires_grad_() for row in rows]


def test_likelihood_is_a_weighted_mean_over_tokens():
    examples = [
        Example(NAME, "a dog"),
        Example(NAME, "cat", weight=2),
        Example(NAME, "x", weight=0),
    ]
    loss = likelihood(examples, log_probs([0.5, 0.5], [0.25], [0.01]))
    assert loss.item() == pytest.approx((2 * math.log(2) + 2 * math.log(4)) / 4)


def test_unlikelihood_is_of_the_first_token_of_each_false_span():
    example = Example(NAME, "A red dog runs", false=((2, 9),))
    loss = unlikelihood([example], log_probs([0.9, 0.75, 0.5, 0.5]))
    assert loss.item() == pytest.approx(math.log(4))


def test_the_better_sample_is_preferred_and_a_true_name_gets_no_blame():
    good = Example(NAME, "A bird", reward=1.0, reference=math.log(0.25))
    false = Example(NAME, "A red dog", exact=((6, 9),), reward=0.0, reference=-4 + math.log(0.125))
    read = log_probs([0.5, 0.5], [0.5, 0.5, 0.5], [0.1])
    loss = preference([good, false, Example(NAME, "cat")], read)
    assert loss.item() == pytest.approx(math.log(1 + math.e))  # The margin is 0.25 · (0 − 4).
    loss.backward()
    assert read[0].grad.sign().tolist() == [-1, -1]
    assert read[1].grad.sign().tolist() == [1, 1, 0]


def test_a_false_span_needs_only_one_false_word():
    logits = torch.tensor([[[0.8, 0.5, 0.6, 0.123]]]).logit()
    mask = torch.tensor([[1.0, 1, 1, 0]])
    false = truth_loss(logits, torch.tensor([[0, 1, 1, 0]]), mask)
    assert false.item() == pytest.approx(-math.log(0.8 * (1 - 0.3) * (1 - 0.24)))
    true = truth_loss(logits, torch.tensor([[0, 0, 0, 0]]), mask)
    assert true.item() == pytest.approx(-2 * math.log(0.24))


def test_a_caption_without_spaces_is_cut_by_its_tokens():
    assert 100 < len(encode(" " + _shortened("猫坐在垫子上" * 550))) <= 128
    assert _shortened("A cat  on a mat.") == "A cat on a mat."


def test_a_records_later_captions_teach_sentences_about_parts(evidence_of, coffee, tmp_path):
    texts = ["A cup of espresso stands on a table.", "The spoon is steel."]
    record = {"path": str(coffee), "captions": [{"text": text} for text in texts], "graph": {}}
    (tmp_path / "said.jsonl").write_text(json.dumps(record))
    ((scene,),) = read_dataset(tmp_path / "said.jsonl", ("train",)).values()
    examples = caption_examples(scene, texts, evidence_of(coffee), np.random.default_rng(0))
    found = {(own.prompt, own.answer) for own in examples if not own.boxes}
    assert found == {(prompt_for(WHOLE), texts[0]), (prompt_for(Part(("spoon",))), texts[1])}


def scene_of(*labels):
    texts = ("A girl with a kite.", "A girl flies a kite.", "A child outside.")
    boxes = [Instance(label, (0, 0, 0.1 * n, 0.5)) for n, label in enumerate(labels, 1)]
    return Scene("1", "1.jpg", tuple(map(Reference, texts)), instances=tuple(boxes))


def test_a_lone_person_is_named_as_most_captions_name_them():
    assert [name for name, _ in _named_boxes(scene_of("person", "kite"))] == ["girl", "kite"]


def test_one_of_several_people_gets_no_name():
    assert [name for name, _ in _named_boxes(scene_of("person", "person", "kite"))] == ["kite"]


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
