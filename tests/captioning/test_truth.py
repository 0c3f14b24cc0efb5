"""The shipped adapter and verifier on varied photos. The sentences here are model-labelled."""

from pathlib import Path

import numpy as np
import pytest
import torch

from scenecap.vlm.smolvlm.pretrained import encode
from scenecap.vlm.smolvlm.search import NAME, add_answer
from scenecap.vlm.smolvlm.torch_runtime import TorchLanguageModel, TorchVisionEncoder
from scenecap.vlm.smolvlm.tree import Steering, Tree

EXAMPLES = Path(__file__).parents[2] / "examples"
SUBJECTS = {
    "astronaut": ("woman", "astronaut"),
    "cat": ("cat", "kitten"),
    "coffee": ("cup", "coffee"),
    "photographer": ("camera", "photographer"),
    "rocket": ("rocket", "shuttle"),
}
EDITS = [
    ("astronaut", "A woman wears {} suit.", "an orange", "a green", "colour"),
    ("astronaut", "{} in front of a flag.", "A woman poses", "Five women pose", "count"),
    ("astronaut", "A woman is {}.", "smiling", "sleeping", "action"),
    ("cat", "A {} looks at the camera.", "cat", "horse", "thing"),
    ("cat", "A {} cat is seen close up.", "tabby", "blue", "colour"),
    ("coffee", "A cup and a {}.", "spoon", "dragon", "thing"),
    ("coffee", "A cup and a {}.", "saucer", "receipt", "thing"),
    ("coffee", "A cup of coffee stands {}.", "on a table", "on a beach", "place"),
    ("photographer", "A man with a camera stands in a {}.", "field", "kitchen", "place"),
    ("photographer", "A man is {}.", "taking a picture", "swimming", "action"),
    ("rocket", "A {} stands on a launch pad.", "rocket", "bus", "thing"),
]


@pytest.mark.parametrize("photo", SUBJECTS)
def test_the_first_caption_names_the_subject_and_nothing_of_the_other_photos(writer, photo):
    first, *later = writer.caption(EXAMPLES / f"{photo}.jpg", 3).captions
    assert any(word in first.text.lower() for word in SUBJECTS[photo])
    others = {words[0] for name, words in SUBJECTS.items() if name != photo} - {"camera"}
    others -= {"rocket"} if photo == "astronaut" else set()  # A model of one stands behind her.
    assert others.isdisjoint(g.word.lower() for own in (first, *later) for g in own.groundings)


def test_the_adapter_has_learnt_to_list_a_photos_parts(writer, coffee):
    parts = writer.family.pipeline(writer.see(coffee)).writer.parts()
    assert len({"cup", "saucer", "spoon", "table"} & {name.split()[-1] for name in parts}) >= 3


def test_each_kind_of_false_claim_scores_lower_and_most_are_flagged(writer):
    pairs = [
        writer.ground(EXAMPLES / f"{photo}.jpg", [text.format(true), text.format(false)]).captions
        for photo, text, true, false, _ in EDITS
    ]
    assert all(true.score > false.score for true, false in pairs)
    assert sum(bool(true.unsupported) for true, _ in pairs) <= 2
    found = [
        [own.kind for own in false.unsupported if set(own.word.split()) & set(edit[3].split())]
        for (_, false), edit in zip(pairs, EDITS, strict=True)
    ]
    assert sum(map(bool, found)) >= 9
    assert sum(edit[4] in kinds for kinds, edit in zip(found, EDITS, strict=True)) >= 6


@pytest.mark.parametrize("model", ["writer", "captioner"])
def test_an_absent_noun_is_flagged_but_not_a_denied_one_or_a_models_token(request, model, coffee):
    texts = "<start> a cup and a parrot <end>", "A cup without a fork or knife."
    absent, denied = request.getfixturevalue(model).ground(coffee, texts).captions
    assert [(own.word, own.span, own.kind) for own in absent.unsupported] == [
        ("parrot", (20, 26), "thing")
    ]
    assert [[g.word for g in own.groundings] for own in (absent, denied)] == [["cup"], ["cup"]]
    assert not denied.unsupported and absent.score < 0.5 < denied.score


def test_pytorch_agrees_with_the_int8_graphs(writer, coffee):
    ours = torch.from_numpy(writer.see(coffee).image_tokens).float()
    theirs = torch.from_numpy(TorchVisionEncoder("cpu")(writer.read(coffee).image)).float()
    assert ((ours * theirs).sum(1) / ours.norm(dim=1) / theirs.norm(dim=1)).mean() > 0.99
    found, tokens = [], encode(" spoon. A red saucer.")
    for model in (writer.family.language_model, TorchLanguageModel(writer.family.adapter, "cpu")):
        tree = Tree.of(model, ours.numpy())
        tips = add_answer(tree, NAME, Steering(1.0, ((0.5, 0.2, 0.7, 0.8),)), tokens[:-1])
        found.append(np.exp(tree.read(tips, tokens).target_log_probs))
    assert found[0].max() > 0.5
    assert found[0] == pytest.approx(found[1], abs=0.15)
