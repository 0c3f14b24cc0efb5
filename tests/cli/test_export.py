import json
import shutil
from pathlib import Path

import pytest

pytestmark = pytest.mark.usefixtures("saved")
RELEASED = Path(__file__).parents[1] / "released/stored/finished.jsonl"


def sidecars():
    return {path.name: path.read_bytes() for path in Path("photos").iterdir()}


@pytest.mark.parametrize(
    "chosen", ["text", "jsonl", "csv", "coco", "metadata", "grounded", "txt", "tags", "xmp"]
)
def test_an_export_equals_captioning_in_that_format(run, captioner, monkeypatch, chosen):
    monkeypatch.setattr(type(captioner), "from_pretrained", lambda *_, **__: captioner)
    before = sidecars()
    direct, beside = (
        run(f"caption photos -n 2 --prefix ' Ohwx, ' --format {chosen}").stdout,
        sidecars(),
    )
    assert " Ohwx, " in direct or b" Ohwx, " in beside.get("a.txt", beside.get("a.jpg.xmp"))
    for name in beside.keys() - before:
        Path("photos", name).unlink()
    monkeypatch.delattr(type(captioner), "from_pretrained")
    done = run(f"export saved.jsonl --prefix ' Ohwx, ' --format {chosen}")
    assert (done.exit_code, done.stdout, sidecars()) == (0, direct, beside)


@pytest.mark.parametrize("chosen", ["csv", "html", "coco", "label-studio", "grounded"])
def test_the_releases_records_export_without_their_photos(run, chosen):
    done = run(["export", str(RELEASED), "--format", chosen])
    assert done.exit_code == 0
    for line in RELEASED.read_text().splitlines():
        assert Path(json.loads(line)["path"]).stem in done.stdout


def test_bad_lines_are_named_and_the_rest_is_done(run, saved, record, caplog):
    first, second = saved.read_text().splitlines()
    edited = json.loads(first)
    edited["captions"][0]["text"] = "Mine. " + edited["captions"][0]["text"]
    lines = [
        json.dumps(edited),
        json.dumps({"path": "bad.jpg", "error": "bad.jpg: the file is empty"}),
        json.dumps(record | {"path": "photos/gone.jpg"}),
        json.dumps(record | {"path": None}),
        json.dumps(record | {"graph": {"nodes": [], "edges": []}}),
        json.dumps(record | {"format_version": 2}),
        json.dumps({"path": "photos/a.jpg", "text": "A cup."}),
        second,
        second,
        first[:-40],
    ]
    saved.write_text("\r\n".join(lines), "utf-16")
    assert run("export saved.jsonl --format txt --extension .caption").exit_code == 1
    assert sidecars().keys() == {"a.jpg", "b.jpg", "b.caption"}
    causes = ["line 1: the span", "is empty", "gone.jpg: no such photo", "line 4: has no path"]
    causes += ["graph lacks", "newer scenecap", "line 7: not a record", "line 9: a second record"]
    for message, cause in zip(
        caplog.messages, [*causes, "line 10: cut off", "9 of 10"], strict=True
    ):
        assert cause in message


def test_a_batch_folder_is_exported_and_other_files_are_named(run, saved, caplog):
    Path("batch").mkdir()
    shutil.copy(saved, "batch/part-000000.jsonl")
    Path("list.json").write_text("[\n1\n]")
    done = run("export batch photos list.json gone.jsonl --format coco")
    assert (done.exit_code, len(json.loads(done.stdout))) == (1, 2)
    for cause in ("photos: holds no part", "list.json: holds no records", "gone.jsonl: No such"):
        assert cause in caplog.text
