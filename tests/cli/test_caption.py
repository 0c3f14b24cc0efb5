import json
import shutil

import pytest
from PIL import Image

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


def test_text_and_drawings_of_photos_with_one_name(scenecap, astronaut, coffee, tmp_path):
    shutil.copy(coffee, tmp_path / "a.jpg")
    Image.open(astronaut).save(tmp_path / "a.png")
    for _ in range(2):  # The second run must not caption the first one's drawings.
        done = scenecap("caption", FAST, tmp_path, "-n", 2, "--draw", tmp_path)
        assert done.returncode == 0
        assert len([line for line in done.stdout.splitlines() if line.endswith(".")]) == 4
    names = sorted(path.name for path in tmp_path.iterdir())
    assert names == ["a-2.captions.png", "a.captions.png", "a.jpg", "a.png"]


def test_a_region_outside_one_photo_fails_only_that_photo(scenecap, astronaut, coffee, tmp_path):
    out = tmp_path / "out.jsonl"
    done = scenecap("caption", FAST, coffee, astronaut, "--region", "20,15,365,500", "--out", out)
    first, second = map(json.loads, out.read_text().splitlines())
    assert (done.returncode, done.stdout) == (1, "")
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
def test_wrong_usage(scenecap, coffee, tmp_path, arguments, cause):
    (tmp_path / "kept.txt").write_text("mine")
    done = scenecap("caption", FAST, coffee, *arguments, cwd=tmp_path)
    assert done.returncode == 2
    assert cause in done.stderr
    assert (tmp_path / "kept.txt").read_text() == "mine"


def test_evaluating_a_model_equals_scoring_its_output(scenecap, tiny_data, tmp_path):
    photos = [tiny_data / "images" / f"{number}.jpg" for number in (6, 7)]
    scenecap("caption", FAST, *photos, "--out", tmp_path / "said.jsonl")
    common = ["--references", tiny_data, "--split", "val", "--json", "--tuple-f1"]
    from_file = json.loads(scenecap("evaluate", tmp_path / "said.jsonl", *common).stdout)
    direct = json.loads(scenecap("evaluate", FAST, "--pointing", *common).stdout)
    assert direct.pop("pointing") in (0, 50, 100)
    assert direct == pytest.approx(from_file)
    assert direct["tuple_f1"] > 0
    controlled = json.loads(scenecap("evaluate", FAST, "--control", *common).stdout)
    assert "region_sets:4" in controlled["signature"]
    assert controlled["noun_iou"] > 0


def test_a_resumed_run_equals_an_unbroken_one(scenecap, astronaut, coffee, tmp_path):
    out = tmp_path / "out.jsonl"
    arguments = ["caption", FAST, astronaut, coffee, "-n", 2, "--out", out, "--resume"]
    assert scenecap(*arguments).returncode == 0
    whole = out.read_bytes()
    out.write_bytes(whole[:-50])
    assert "already has 1 photos" in scenecap(*arguments).stderr
    assert out.read_bytes() == whole
    assert "another seed" in scenecap(*arguments, "--seed", 1).stderr


def test_about_an_absent_noun_is_an_answer(scenecap, coffee):
    done = scenecap("caption", FAST, coffee, "--about", "Zebra", "--format", "jsonl")
    record = json.loads(done.stdout)
    assert (done.returncode, record["captions"], record["not_found"]) == (0, [], ["Zebra"])
