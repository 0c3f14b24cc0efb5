"""The default model on real photos. Processors round int8 differently, so no wording is pinned."""

import json
import os

import numpy as np
import pytest

from scenecap import Captioner, ModelError
from scenecap.captioning.request import Request
from scenecap.captioning.selection import best
from scenecap.language.tokens import tokenize
from scenecap.metrics.objects import CocoSynonyms
from scenecap.vlm.protocol import WHOLE
from tests.captioning.boxes import ASTRONAUT, CUP, assert_grounded, named_at


@pytest.fixture(scope="module")
def results(writer, astronaut, coffee):
    return writer.caption(astronaut), writer.caption(coffee)


def test_the_first_caption_names_and_boxes_the_subject(results):
    assert named_at(results[0].captions[:1], ASTRONAUT) & {"woman", "astronaut"}
    assert named_at(results[1].captions[:1], CUP) & {"cup", "mug"}


def test_every_thing_is_boxed_and_the_later_captions_differ_and_come_best_first(results):
    assert sum(len(result.captions) for result in results) > 2
    for result in results:
        assert_grounded(result)
        assert len({caption.text for caption in result.captions}) == len(result.captions)
        scores = [caption.score for caption in result.captions[1:]]
        assert scores == sorted(scores, reverse=True)


def test_the_astronaut_is_never_a_man(results):
    words = {g.word.lower() for c in results[0].captions for g in c.groundings}
    assert words & {"woman", "astronaut"}
    assert words.isdisjoint({"man", "men", "guy", "boy"})


def test_asking_again_gives_the_same_and_fewer_gives_the_same_first(writer, coffee, results):
    writer.caption(coffee, 1, about=["spoon"])
    assert writer.caption(coffee) == results[1]
    assert writer.caption(coffee, 1).captions == results[1].captions[:1]


@pytest.mark.parametrize("kind", ["noise", (255, 255, 255), (0, 0, 0), (200, 0, 0)])
def test_a_picture_of_nothing_is_given_no_object(writer, kind):
    noise = np.random.default_rng(0).integers(0, 256, (300, 400, 3), np.uint8)
    result = writer.caption(noise if kind == "noise" else np.full_like(noise, kind), 1)
    words = tokenize(" ".join(caption.text for caption in result.captions))
    assert not CocoSynonyms.derived().mentions(words)


def test_a_part_that_is_not_there_is_not_written_about(writer, coffee, monkeypatch):
    pipeline = writer.family.pipeline(writer.see(coffee))
    first = best(pipeline.candidates({WHOLE: ()}, Request()))
    monkeypatch.setattr(pipeline.writer, "parts", lambda: {"giraffe": 0.9, "table": 0.5})
    nouns = {c: [p.nouns[0] for p in pipeline.parts(first, Request(), 4, c)] for c in (0, 0.35)}
    assert nouns[0][:2] == ["giraffe", "table"]
    assert nouns[0.35][0] == "table" and "giraffe" not in nouns[0.35]
    assert not pipeline.checker.presences([]).size


def test_sampling_follows_the_seed(writer, coffee):
    first, again, other = (writer.caption(coffee, 1, top_k=20, seed=seed) for seed in (1, 1, 2))
    assert first == again
    assert first.captions != other.captions


def test_a_graph_without_its_photo_is_fasts_to_describe(writer, captioner, coffee):
    record = captioner.graph(coffee).to_dict()
    assert writer.caption_graph(record) == captioner.caption_graph(record)
    assert writer.caption_graph(writer.graph(coffee)).captions


def test_a_photo_that_fast_saw_is_refused(writer, captioner, coffee):
    with pytest.raises(ModelError, match="seen by another model"):
        writer.caption(captioner.see(coffee))


def test_a_saved_copy_says_the_same(writer, coffee, results, tmp_path):
    writer.save_pretrained(tmp_path)
    copy = Captioner.from_pretrained(tmp_path, device="cpu")
    assert copy.caption(coffee, 1).captions == results[1].captions[:1]


def test_more_caution_gives_fewer_and_surer_whole_sentences(writer, astronaut):
    said = {caution: writer.caption(astronaut, caution=caution).captions for caution in (0, 0.6)}
    assert len(said[0]) >= max(len(said[0.6]), 3)
    assert not writer.caption(astronaut, 1, caution=1).captions
    for caution, captions in said.items():
        for caption in captions:
            assert caption.score >= caution and caption.text.endswith(".")
            assert caption.text[:-1].split()[-1] not in ("a", "the", "and", "with", "of")


def test_detail_is_one_paragraph_with_its_nouns_boxed(writer, astronaut):
    result = writer.caption(astronaut, detail=True, prefix="ohwx, ", caution=0.1)
    (caption,) = result.captions
    sentences = caption.text.removeprefix("ohwx, ").split(". ")
    assert 3 <= len(set(sentences)) == len(sentences) <= 6
    assert all(caption.text[slice(*g.span)] == g.word for g in caption.groundings)
    assert len({grounding.node for grounding in caption.groundings}) >= 3


def test_a_warm_run_of_two_photos_at_once_keeps_their_order_and_converts_nothing(
    scenecap, astronaut, coffee, results, tmp_path
):
    for number, photo in enumerate([astronaut, coffee, coffee, astronaut]):
        (tmp_path / f"{number}.jpg").write_bytes(photo.read_bytes())
    (tmp_path / "2b.jpg").write_text("no photo")
    out = tmp_path / "out.jsonl"
    variables = os.environ | {"OMP_NUM_THREADS": "2", "PYTHONPROFILEIMPORTTIME": "1"}
    done = scenecap("caption", tmp_path, "-n", 1, "--device", "cpu", "--out", out, env=variables)
    assert done.returncode == 1 and "2b.jpg" in done.stderr
    records = [json.loads(line) for line in out.read_text().splitlines()]
    said = [[c["text"] for c in record["captions"]] for record in records if "error" not in record]
    assert said == [[results[index].captions[0].text] for index in (0, 1, 1, 0)]
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert imported & {"onnxruntime", "onnx", "transformers"} == {"onnxruntime"}
