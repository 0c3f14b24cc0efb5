"""`scenecap evaluate` on a tiny Entities folder, and the same scoring from Python."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
import typer
from typer.testing import CliRunner

from scenecap.cli.evaluate import evaluate
from scenecap.datasets.load import read_dataset
from scenecap.datasets.scenes import Reference, Scene
from scenecap.errors import DataError
from scenecap.evaluation.gvd import place_words
from scenecap.evaluation.options import Options
from scenecap.evaluation.predictions import Prediction
from scenecap.evaluation.scoring import score
from scenecap.metrics.rouge import rouge_l
from scenecap.results import Caption, Graph, Grounding, Result

SENTENCES = """[/EN#1/people A tall man] , walks [/EN#2/animals two dogs] .
[/EN#2/animals Dogs] pull [/EN#1/people a man] along .
[/EN#1/people The man] is in [/EN#3/scene a park] .
"""
BOXES = [("1", 1, 1, 100, 100), ("2", 201, 1, 250, 100), ("2", 351, 1, 400, 100)]
OBJECT = (
    "<object><name>{}</name><bndbox><xmin>{}</xmin><ymin>{}</ymin><xmax>{}</xmax><ymax>{}</ymax>"
    "</bndbox></object>"
)
# In a copy of the 400 × 100 photo that is squashed to 40 × 40.
MAN, DOGS = (0, 0, 10, 40), (20, 0, 40, 40)


@pytest.fixture(autouse=True)
def dataset(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    size = "<size><width>400</width><height>100</height></size>"
    xml = f"<annotation>{size}{''.join(OBJECT.format(*box) for box in BOXES)}</annotation>"
    for part, suffix, text in (("Sentences", "txt", SENTENCES), ("Annotations", "xml", xml)):
        (tmp_path / "data" / part).mkdir(parents=True)
        for photo in range(1, 6):
            (tmp_path / "data" / part / f"{photo}.{suffix}").write_text(text)
    for split, ids in (("train", "1"), ("val", "2"), ("test", "3\n4\n5")):
        (tmp_path / "data" / f"{split}.txt").write_text(ids)


@pytest.fixture
def save(tmp_path):
    def write(name, *records):
        rows = (record.to_dict() if isinstance(record, Result) else record for record in records)
        (tmp_path / name).write_text("\n".join(map(json.dumps, rows)))

    return write


def scenes_of_test():
    return read_dataset(Path("data"))["test"]


def result(photo, dogs=DOGS):
    groundings = Grounding("man", (2, 5), 0, MAN, 1), Grounding("dogs", (16, 20), 1, dogs, 1)
    first = Caption("A man walks two dogs by a car.", 1, (), groundings)
    second = Caption("The man is in a park.", 0, (), ())
    return Result(f"images/{photo}.webp", 40, 40, (first, second), Graph((), ()))


def run(arguments):
    app = typer.Typer()
    app.command()(evaluate)
    return CliRunner().invoke(app, f"{arguments} --references data", catch_exceptions=False)


def flat(arguments):
    return json.loads(run(f"{arguments} --json").stdout)


def test_every_family_from_our_own_records(save):
    results = result(3), result(4, dogs=(20, 0, 25, 40)), result(5)
    save("out", *results)
    scores = flat("out --training data")
    expected = {"bleu1": 62.5, "oracle_bleu4": 100, "distinct": 100, "novel": 3, "photos": 3}
    expected |= {"boxes_right": 500 / 6, "f1_loc": 500 / 6, "caption_length": 8, "missing": 0}
    expected |= {"chair_i": 100 / 3, "chair_s": 100, "object_recall": 200 / 3}
    assert {name: scores[name] for name in expected} == pytest.approx(expected)
    assert "idf:stored" in scores["signature"]
    assert "classes:derived" in scores["signature"]
    in_memory = score([Prediction.from_result(r) for r in results], scenes_of_test()).scores
    assert in_memory == {name: scores[name] for name in in_memory}


def test_leftovers_are_named_counted_and_optionally_scored(save, tmp_path):
    save("out", result(3), result(3), {"path": "4.jpg", "error": "empty"}, result("[red]x"))
    done = run("out --json --per-photo each")
    scores = json.loads(done.stdout)
    assert [scores[key] for key in ("photos", "missing", "extra", "duplicate")] == [2, 1, 1, 1]
    assert all(text in done.stderr for text in ("zero): 5", "[red]x.webp", "3.webp", "1 failed"))
    each = [json.loads(line) for line in (tmp_path / "each").read_text().splitlines()]
    assert (each[1]["image_id"], each[1]["cider"], each[1]["chair_i"]) == ("4", 0, None)
    assert each[2] == {"format_version": 1, "image_id": "5", "unmatched": "missing"}
    assert flat("out --count-missing")["cider"] == pytest.approx(scores["cider"] * 2 / 3)


def test_the_split_is_never_guessed(save):
    save("train", result(1))
    assert flat("train")["missing"] == 0
    save("both", result(1), result(3))
    with pytest.raises(DataError, match="1 in test, 1 in train"):
        run("both")
    assert flat("both --split test")["extra"] == 1
    save("none", result(99))
    with pytest.raises(DataError, match=r"none of .*99"):
        run("none")


def test_comparison(save):
    save("good", *(result(photo) for photo in (3, 4, 5)))
    save("bad", *(result(photo, dogs=MAN) for photo in (5, 4, 3)))
    scores = flat("good --compare bad --intervals")
    keys = ("", "_low", "_other", "_diff", "_diff_low")
    assert [scores[f"boxes_right{key}"] for key in keys] == pytest.approx([100, 100, 50, 50, 50])
    assert scores["cider_p"] == 1
    assert "+50.00 to +50.00" in run("good --compare bad").stdout
    save("short", result(3))
    with pytest.raises(DataError, match="only one system has 4, 5"):
        run("good --compare short")


def test_gvd_files_round_trip(save, tmp_path):
    save("out", result(3), result(4, dogs=MAN), result(5))
    ours = flat("out --write-gvd gvd")
    theirs = flat("gvd/submission.json")
    assert "cider" not in theirs
    assert all(theirs[key] == ours[key] for key in ("f1_all", "f1_loc", "boxes_right"))
    caption = json.loads((tmp_path / "gvd/reference.json").read_text())["annotations"][0]
    assert caption["captions"][0] == {
        "tokens": ["A", "tall", "man", ",", "walks", "two", "dogs", "."],
        "process_clss": ["man", "dog"],
        "process_idx": [2, 6],
        "process_bnd_box": [[1, 1, 100, 100], [201, 1, 400, 100]],
    }


def test_att_from_a_file_and_from_tokens(save):
    entries = [{"clss": ["dog"], "idx_in_sent": [6], "bbox": [[201, 1, 400, 100]]}] * 3
    save("att", {"results": {"3": entries}})
    save("out", result(3))
    assert flat("out --att att")["att"] == flat("--grd att")["grd"] == 25
    scenes = scenes_of_test()
    # The comma is a word of the sentence but not a token.
    placed = place_words(scenes[0], [[None] * 5 + [(0.5, 0, 1, 1)], [], []])
    assert score([Prediction("3", att=placed)], scenes).scores == {"att": 25}
    with pytest.raises(DataError, match="3 reference captions"):
        score([Prediction("3", att=placed[:2])], scenes)


def test_region_sets_go_out_and_come_back(save, tmp_path):
    run("--split val --write-region-sets sets")
    both, man = map(json.loads, (tmp_path / "sets").read_text().splitlines())
    assert man["regions"] == [[0, 0, 100, 100]]
    both |= {"regions": both["regions"][::-1], "caption": "Dogs pull a man along."}
    stray = man | {"regions": [[0, 0, 200, 100]], "caption": "A man."}
    save("out", man | {"caption": "A park."}, both, stray)
    (tmp_path / "vectors").write_text("man 1 0 0\ndogs 0 1 0\npark 0 0 1\n")
    scores = flat("out --glove vectors --intervals")
    assert (scores["noun_iou"], scores["photos"], scores["extra"]) == (75, 1, 1)
    assert "embedding:vectors|region_sets:2" in scores["signature"]


def test_official_lists_and_instances(save, tmp_path):
    save("out", {"image_id": 3, "caption": "A man on a sofa with a cat."})
    (tmp_path / "classes").write_text("man\r\ncat\r\n")
    assert flat("out --classes classes")["chair_i"] == 50
    (tmp_path / "synonyms").write_text("person, man\ncouch,  sofa \ncat\n")
    images = [{"id": 3, "width": 9, "height": 9}]
    boxes = [{"image_id": 3, "category_id": 1, "bbox": [0, 0, 1, 1]}]
    save(
        "boxes", {"images": images, "annotations": boxes, "categories": [{"id": 1, "name": "cat"}]}
    )
    scores = flat("out --synonyms synonyms --instances boxes")
    assert scores["chair_i"] == pytest.approx(100 / 3)
    assert "synonyms:given" in scores["signature"]


def test_without_java_the_rest_is_still_given(save, monkeypatch):
    monkeypatch.setenv("PATH", "")
    save("out", result(3))
    done = run("out --meteor --json")
    assert done.exit_code == 1
    assert "METEOR needs" in done.stderr
    assert {"cider", "meteor"} & set(json.loads(done.stdout)) == {"cider"}


@pytest.mark.parametrize(
    "arguments", ["", "out --only speed", "data/val.txt --per-photo data/val.txt"]
)
def test_wrong_usage(arguments):
    assert run(arguments).exit_code == 2


def test_a_family_that_cannot_apply_says_what_it_needs():
    with pytest.raises(DataError, match="several captions"):
        score([Prediction("3", ("a man",))], scenes_of_test(), Options(["diversity"]))


def scored(said, references):
    scenes = [Scene(key, key, tuple(map(Reference, texts))) for key, texts in references.items()]
    return score([Prediction(key, (text,)) for key, text in said.items()], scenes)


def test_blank_references_are_left_out_and_named():
    said = {"x/a.jpg": "two zebras", "y/a.jpg": "a pizza on a plate"}
    clean = scored(said, {"y/a.jpg": [said["y/a.jpg"]], "x/a.jpg": []})
    report = scored(said, {"x/a.jpg": ["", " - "], "y/a.jpg": [" ", said["y/a.jpg"]]})
    assert (report.scores, report.scores["rouge_l"]) == (clean.scores, 100)
    assert (report.photos, report.unmatched["extra"]) == (("y/a.jpg",), ("x/a.jpg",))
    assert any("blank" in note and "y/a.jpg" in note for note in report.notes)


@pytest.mark.parametrize(
    "words",
    ["两只 斑马 站在 草地 上 。", "犬 が スケートボード に 乗る", "สุนัข สีน้ำตาล วิ่ง บน สนามหญ้า"],
    ids=["Chinese", "Japanese", "Thai"],
)
def test_text_without_spaces_is_refused_until_it_is_split(words):
    joined = words.replace(" ", "")
    for said, reference in ((joined, words), (words, joined)):
        with pytest.raises(DataError, match="not split into words"):
            scored({"a": said}, {"a": [reference]})
        with pytest.raises(ValueError, match="not split into words"):
            rouge_l([said], [[reference]])
    assert scored({"a": words}, {"a": [words]}).scores["rouge_l"] == 100


def test_a_stray_caption_without_spaces_is_only_named():
    said = {"a": "a sign that says 北京烤鸭店", "b": "a dog", "c": "盘子里有披萨。"}
    notes = scored(said, {key: ["a sign"] for key in said}).notes
    assert [note.rpartition(": ")[2] for note in notes if "not split" in note] == ["c"]


def test_scoring_does_not_import_torch():
    code = "import sys, scenecap.cli.evaluate, scenecap.evaluation.references\n"
    code += "import scenecap.evaluation.scoring; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
