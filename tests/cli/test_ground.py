"""`scenecap ground`."""

import json
import shutil
from pathlib import Path

import pytest

from scenecap import DataError
from scenecap.evaluation.given_captions import pair_with_photos
from tests.cli.two_captions import COCO, FALSE, TABLE, TRUE


@pytest.fixture(autouse=True)
def one_model(saved, captioner, monkeypatch):
    monkeypatch.setattr(type(captioner), "from_pretrained", lambda *_, **__: captioner)


def records(done):
    return [json.loads(line) for line in done.stdout.splitlines()]


def test_a_typed_caption_gives_the_librarys_record(run, captioner):
    done = run(["ground", "photos/a.jpg", "--text", FALSE, "--format", "jsonl", "--draw", "."])
    (record,) = records(done)
    assert (done.exit_code, Path("a.captions.png").exists()) == (0, True)
    assert record == captioner.ground("photos/a.jpg", FALSE).to_dict()
    assert [noun["word"] for noun in record["captions"][0]["unsupported"]] == ["zebra"]


@pytest.mark.parametrize(
    ("source", "files"),
    [
        ("said.csv", {"said.csv": TABLE}),
        ("said.json", {"said.json": json.dumps({"a": TRUE, "old\\b.jpg": [FALSE]})}),
        ("coco.json", {"coco.json": json.dumps(COCO)}),
        ("said.token", {"said.token": f"a.jpg#0\t{TRUE}\nb.jpg#0\t{FALSE}\n"}),
        ("photos", {"photos/a.txt": TRUE, "photos/b.caption": FALSE}),
        ("photos", {"photos/metadata.csv": TABLE}),
    ],
)
def test_captions_come_as_predictions_or_as_references(run, source, files):
    for name, text in files.items():
        Path(name).write_text(text)
    done = run(f"ground photos --captions {source} --format jsonl")
    said = {r["path"]: [caption["text"] for caption in r["captions"]] for r in records(done)}
    assert (done.exit_code, said) == (0, {"photos/a.jpg": [TRUE], "photos/b.jpg": [FALSE]})


def test_bad_captions_get_errors_and_the_rest_is_done(run, caplog):
    shutil.copy("photos/a.jpg", "photos/c.jpg")
    said = {"gone.jpg": TRUE, "a.jpg": [" ", TRUE], "b.jpg": "cup " * 9999}
    Path("said.json").write_text(json.dumps(said))
    done = run("ground photos --captions said.json --format jsonl")
    *bad, good = records(done)
    assert (done.exit_code, [caption["text"] for caption in good["captions"]]) == (1, [TRUE])
    for record, cause in zip(bad, ["no such photo", "is empty", "the most is"], strict=True):
        assert record["error"].startswith(record["path"])
        assert cause in record["error"] and len(record["error"]) < 200
    assert "no caption in said.json: photos/c.jpg" in caplog.text


def test_a_resumed_run_checks_only_what_is_new_or_reworded(run, captioner, monkeypatch):
    command, checked, ground = (
        "ground photos --captions said.csv --out out --resume",
        [],
        captioner.ground,
    )
    monkeypatch.setattr(captioner, "ground", lambda seen, t: checked.extend(t) or ground(seen, t))
    for table in (TABLE.partition("b.jpg")[0], TABLE, TABLE.replace(TRUE, "A cup.")):
        Path("said.csv").write_text(table)
        assert run(command).exit_code == 0
    assert checked == [TRUE, FALSE, "A cup."]
    lines = map(json.loads, Path("out").read_text().splitlines())
    assert [record["captions"][0]["text"] for record in lines] == [FALSE, "A cup."]
    with pytest.raises(DataError, match="another command"):
        run("caption photos --out out --resume")


def test_a_corrected_record_is_boxed_anew(run, saved, record):
    corrected = record["captions"][0] | {"text": TRUE.rjust(40, "-")}
    saved.write_text(json.dumps(record | {"path": "photos/a.jpg", "captions": [corrected]}))
    (new,) = records(run("ground photos --captions saved.jsonl --format jsonl"))
    assert new["captions"][0]["text"] == corrected["text"]


def test_an_unsupported_caption_gets_no_sidecar(run):
    Path("said.csv").write_text(TABLE)
    assert run("ground photos --captions said.csv --format txt").exit_code == 0
    assert [path.name for path in Path("photos").glob("*.txt")] == ["a.txt"]


def test_photos_that_are_named_choose_among_the_captions(run, caplog):
    Path("said.csv").write_text(TABLE)
    assert run("ground photos/a.jpg --captions said.csv").exit_code == 0
    assert "other photos: b.jpg" in caplog.text
    assert run("ground photos/a.jpg typo.jpg --captions said.csv").exit_code == 1
    assert "typo.jpg: has no caption" in caplog.text


def test_a_caption_is_never_given_to_a_namesake_of_its_photo():
    photos = ["x/1.jpg", "x/sub/1.jpg", "y/dogs/2.jpg", "z/a/3.jpg", "z/b/3.jpg"]
    names = ["1.jpg", "sub/1.jpg", "cats/2.jpg", "old/dogs/2.jpg", "3.jpg"]
    pairing = pair_with_photos(names, photos, [Path("x")])
    assert pairing.photos == dict(zip([*names[:2], names[3]], photos, strict=False))
    assert (pairing.missing, list(pairing.unclear)) == (["cats/2.jpg"], ["3.jpg"])
