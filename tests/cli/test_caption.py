import json
import logging
import shutil

import pytest
from PIL import Image

from scenecap import DataError

FAST = "--model=fast"


def test_bad_files_get_error_records_and_the_rest_is_done(scenecap, captioner, coffee, tmp_path):
    (tmp_path / "a.jpg").write_bytes(b"")
    (tmp_path / "b.jpg").write_bytes(coffee.read_bytes()[:5000])
    (tmp_path / "c.jpg").write_text("hello")
    shutil.copy(coffee, tmp_path / "d [red]\n☕.jpg")
    done = scenecap("caption", FAST, tmp_path / "gone.jpg", tmp_path, "--format", "jsonl")
    *bad, good = map(json.loads, done.stdout.splitlines())
    assert done.returncode == 1
    for record, cause in zip(
        bad, ["no such file", "empty", "cut off", "not an image"], strict=True
    ):
        assert set(record) == {"path", "error"}
        assert cause in record["error"]
    assert good == captioner.caption(tmp_path / "d [red]\n☕.jpg").to_dict()
    assert good["format_version"] == 1


def test_text_and_drawings_of_photos_with_one_name(invoke, astronaut, coffee, tmp_path):
    shutil.copy(coffee, tmp_path / "a.jpg")
    Image.open(astronaut).save(tmp_path / "a.png")
    for _ in range(2):  # The second run must not caption the first one's drawings.
        done = invoke("caption", FAST, tmp_path, "-n", 2, "--draw", tmp_path)
        assert done.exit_code == 0
        assert len([line for line in done.stdout.splitlines() if line.endswith(".")]) == 4
    names = sorted(path.name for path in tmp_path.iterdir())
    assert names == ["a-2.captions.png", "a.captions.png", "a.jpg", "a.png"]


def test_a_region_outside_one_photo_fails_only_that_photo(invoke, astronaut, coffee, tmp_path):
    out = tmp_path / "out.jsonl"
    done = invoke("caption", FAST, coffee, astronaut, "--region", "20,15,365,500", "--out", out)
    first, second = map(json.loads, out.read_text().splitlines())
    assert (done.exit_code, done.stdout) == (1, "")
    assert "outside the 600 × 400 photo" in first["error"]
    assert second["captions"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--region", "9,9,1,1"], "inverted"),
        (["--region", "1,2,3"], "four numbers"),
        (["-n", "0"], "'-n'"),
        (["--about", " "], "not a noun"),
        (["--caution", "nan"], "--caution"),
        (["--out", "kept.txt"], "--overwrite"),
    ],
)
def test_wrong_usage(invoke, coffee, tmp_path, monkeypatch, arguments, cause):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "kept.txt").write_text("mine")
    done = invoke("caption", FAST, coffee, *arguments)
    assert done.exit_code == 2
    assert cause in done.stderr
    assert (tmp_path / "kept.txt").read_text() == "mine"


def test_evaluating_a_model_equals_scoring_its_output(invoke, tiny_data, tmp_path):
    photos = [tiny_data / "images" / f"{number}.jpg" for number in (6, 7)]
    invoke("caption", FAST, *photos, "--out", tmp_path / "said.jsonl")
    common = ["--references", tiny_data, "--split", "val", "--json", "--tuple-f1"]
    from_file = json.loads(invoke("evaluate", tmp_path / "said.jsonl", *common).stdout)
    direct = json.loads(invoke("evaluate", FAST, "--pointing", *common).stdout)
    assert direct.pop("pointing") in (0, 50, 100)
    assert direct == pytest.approx(from_file)
    assert direct["tuple_f1"] > 0
    controlled = json.loads(invoke("evaluate", FAST, "--control", *common).stdout)
    assert "region_sets:4" in controlled["signature"]
    assert controlled["noun_iou"] > 0


def test_a_resumed_run_equals_an_unbroken_one(invoke, astronaut, coffee, tmp_path, caplog):
    caplog.set_level(logging.INFO, "scenecap")
    out = tmp_path / "out.jsonl"
    arguments = ["caption", FAST, astronaut, coffee, "-n", 2, "--out", out, "--resume"]
    assert invoke(*arguments).exit_code == 0
    whole = out.read_bytes()
    out.write_bytes(whole[:-50])
    assert invoke(*arguments).exit_code == 0
    assert "already has 1" in caplog.text
    assert out.read_bytes() == whole
    with pytest.raises(DataError, match="another seed"):
        invoke(*arguments, "--seed", 1)


def test_about_an_absent_noun_is_an_answer(invoke, coffee):
    done = invoke("caption", FAST, coffee, "--about", "Zebra", "--format", "jsonl")
    record = json.loads(done.stdout)
    assert (done.exit_code, record["captions"], record["not_found"]) == (0, [], ["Zebra"])
