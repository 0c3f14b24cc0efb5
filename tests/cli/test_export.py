import json
import os
import shutil
import threading
import tracemalloc
from pathlib import Path

import pytest

from scenecap.cluster.plan import Plan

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
    edited["graph"]["nodes"][0]["box"] = [9, 9, 1, 1]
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
    causes = ["line 1: the box", "is empty", "gone.jpg: no such photo", "line 4: has no path"]
    causes += ["graph lacks", "newer scenecap", "line 7: not a record", "line 9: a second record"]
    errors = [own.getMessage() for own in caplog.records if own.levelname == "ERROR"]
    for message, cause in zip(errors, [*causes, "line 10: cut off", "9 of 10"], strict=True):
        assert cause in message


def test_a_batch_folder_is_exported_and_other_files_are_named(run, saved, caplog):
    Path("batch").mkdir()
    shutil.copy(saved, "batch/part-000000.jsonl")
    Path("list.json").write_text("[\n1\n]")
    done = run("export batch photos list.json gone.jsonl --format coco")
    assert (done.exit_code, len(json.loads(done.stdout))) == (1, 2)
    for cause in ("photos: holds no part", "list.json: holds no records", "gone.jsonl: No such"):
        assert cause in caplog.text


def test_an_unfinished_batch_is_an_error(run, saved, caplog):
    Plan(Path("batch"), {}, [["photos/a.jpg", "photos/b.jpg"], ["c.jpg"]]).save()
    shutil.copy(saved, "batch/part-000000.jsonl")
    assert run("export batch").exit_code == 1
    assert "1 of its 2 parts" in caplog.text
    shutil.copy(saved, "batch/part-000001.jsonl")
    assert run("export batch").exit_code == 0


def test_a_run_counts_the_photos_to_review_and_names_them_beside_sidecars(run, saved, caplog):
    caplog.set_level("INFO", "scenecap")
    first, second = map(json.loads, saved.read_text().splitlines())
    saved.write_text(lines_of([first | {"review": []}, second | {"review": ["not a photo"]}]))
    run("export saved.jsonl --format csv")
    assert "1 of 2 (not a photo: 1)" in caplog.text and "b.jpg" not in caplog.text
    run("export saved.jsonl --format txt")
    assert "b.jpg: review: not a photo" in caplog.text and "a.jpg" not in caplog.text


def lines_of(records, **options):
    return "".join(json.dumps(record, **options) + "\n" for record in records)


@pytest.mark.parametrize(
    "resaved",
    [
        lambda records: lines_of(records).encode() + bytes(4096),
        lambda records: lines_of(records).encode()[:-1] + bytes(9),
        lambda records: lines_of(records, ensure_ascii=False).encode("utf-8-sig"),
        lambda records: lines_of(records, ensure_ascii=False).encode("cp1252"),
        lambda records: lines_of(records, indent=2).encode(),
        lambda records: json.dumps(records).encode(),
        lambda records: json.dumps(records, indent=2).encode("utf-16"),
        lambda records: json.dumps(
            [r | {"error": None, "not_found": None} for r in records]
        ).encode(),
    ],
)
def test_records_export_alike_however_they_were_saved(run, saved, record, resaved):
    records = [record | {"path": path} for path in ("café.jpg", "[b],.jpg")]
    saved.write_text(lines_of(records))
    Path("other.json").write_bytes(resaved(records))
    done = run("export other.json --format jsonl")
    assert (done.exit_code, done.stdout) == (0, saved.read_text())


def test_a_cut_array_gives_its_whole_records(run, record, caplog):
    Path("cut.json").write_text(json.dumps([record, record])[:-50])
    done = run("export cut.json --format coco")
    assert (done.exit_code, len(json.loads(done.stdout))) == (1, 1)
    assert "cut.json, record 2: cut off" in caplog.text


def test_a_pipe_is_exported(run, saved):
    os.mkfifo("pipe")
    threading.Thread(target=Path("pipe").write_text, args=[saved.read_text()], daemon=True).start()
    assert run("export pipe --format jsonl").stdout == saved.read_text()


def test_memory_does_not_hold_the_records(run, saved, record):
    assert run("export saved.jsonl --out first.csv").exit_code == 0  # Imports are not counted.
    saved.write_text(
        lines_of(record | {"path": f"{n}.jpg", "notes": " " * 10**5} for n in range(60))
    )
    tracemalloc.start()
    done, peak = run("export saved.jsonl --out all.csv"), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (done.exit_code, peak < saved.stat().st_size / 3) == (0, True)


def test_redirected_output_is_utf8_under_any_code_page(scenecap, saved, record):
    saved.write_text(lines_of([record | {"path": "é猫.jpg"}]))
    windows = os.environ | {"PYTHONIOENCODING": "cp1252"}
    assert (
        "é猫.jpg" in scenecap("export", saved, "--format=csv", env=windows, encoding="utf-8").stdout
    )


def caption_of(text, score, unsupported=""):
    def marked(word):
        return {"word": word, "span": [text.index(word), text.index(word) + len(word)]}

    box = {"node": 0, "box": [1, 1, 9, 9], "score": score}
    return {
        "text": text,
        "score": score,
        "nodes": [0],
        "groundings": [marked(text.split()[1]) | box],
        "unsupported": list(map(marked, unsupported.split())),
    }


@pytest.mark.parametrize("chosen", ["txt", "tags", "xmp", "metadata", "grounded"])
def test_unsupported_captions_are_written_only_on_request(run, saved, record, caplog, chosen):
    captions = [caption_of("A basket and a rabbit.", 0.9, "rabbit"), caption_of("A cup here.", 0.5)]
    saved.write_text(lines_of([record | {"path": "photos/a.jpg", "captions": captions}]))

    def written(flags=""):
        printed = run(f"export saved.jsonl --format {chosen} --overwrite {flags}").stdout
        return printed + "".join(
            path.read_text() for path in Path("photos").glob("a*.[tx][xm][tp]")
        )

    assert "cup" in (safe := written()) and "basket" not in safe and "rabbit" not in safe
    assert "unsupported words: 1" in caplog.text
    assert "basket" in written("--keep-unsupported")
    assert "A basket and a rabbit." in run("export saved.jsonl --format csv").stdout


def test_weak_captions_are_left_out_and_counted(run, saved, record, caplog):
    captions = [caption_of(f"A {noun} here.", s) for noun, s in (("cup", 0.5), ("hat", 0.49))]
    given = {"photos/a.jpg": captions, "photos/b.jpg": captions[1:]}
    saved.write_text(lines_of(record | {"path": p, "captions": own} for p, own in given.items()))
    assert run("export saved.jsonl --format txt --min-score 0.5").exit_code == 0
    assert [path.read_text() for path in Path("photos").glob("*.txt")] == ["A cup here.\n"]
    assert "below 0.5: 2" in caplog.text


def test_a_corrected_caption_exports_with_the_boxes_that_are_left(run, saved, record):
    caption = caption_of("A cup and a rabbit.", 0.5, "rabbit") | {"text": "My own cup."}
    saved.write_text(lines_of([record | {"captions": [caption]}]))
    done = run("export saved.jsonl --format grounded")
    assert json.loads(done.stdout)["text"].startswith("<grounding>My own<phrase> cup</phrase>")
