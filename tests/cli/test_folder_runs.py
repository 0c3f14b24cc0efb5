"""`caption` and `graph` over folders, in this process where no signal is needed."""

import json
import resource
import shutil
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest
from PIL import Image
from typer.testing import CliRunner

from scenecap import DataError, ModelError
from scenecap.cli.app import app
from scenecap.cli.folder_run import list_photos, photo_jobs
from scenecap.errors import UnavailableError
from scenecap.photos.reading import load_photo


def run(command):
    return CliRunner().invoke(app, f"{command} --model fast", catch_exceptions=False)


def records(path):
    return [json.loads(line) for line in Path(path).read_text().splitlines()]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, coffee):
    monkeypatch.chdir(tmp_path)
    Path("photos/sub").mkdir(parents=True)
    for name in ("a.jpg", "sub/b.jpg"):
        shutil.copy(coffee, f"photos/{name}")


def test_a_graph_is_written_edited_and_captioned():
    assert run("graph photos/a.jpg --out g.json --draw photos").exit_code == 0
    (record,) = json.loads(Path("g.json").read_text())
    assert len(record["graph"]["nodes"]) == 36
    record["graph"]["nodes"] = [record["graph"]["nodes"][3] | {"label": "cat", "score": 1}]
    Path("g.json").write_text(json.dumps([record, {"width": 1}]))
    done = run("caption g.json photos/a.jpg --from-graph -n 1 --out said.jsonl --draw photos")
    good, bad, photo = records("said.jsonl")
    assert done.exit_code == 1
    assert good["path"] == "photos/a.jpg"
    assert {g["node"] for g in good["captions"][0]["groundings"]} == {3}
    assert bad["error"].startswith("g.json, graph 2: no ")
    assert "a photo, not a graph" in photo["error"]
    assert {path.name for path in Path("photos").glob("*.png")} == {"a.graph.png", "a.captions.png"}
    assert list_photos(["photos"]) == ["photos/a.jpg", "photos/sub/b.jpg"]


def test_a_printed_graph_has_only_the_sure_nodes():
    lines = run("graph photos/a.jpg --min-score 0.5").stdout.splitlines()
    assert min(float(line.split()[0]) for line in lines if "[" in line) >= 0.5


def test_sidecars_skip_the_photos_that_have_one():
    Path("photos/a.txt").write_text("Mine")
    done = run("caption photos --format txt -n 2")
    assert (done.exit_code, done.stdout, Path("photos/a.txt").read_text()) == (0, "", "Mine")
    assert len(Path("photos/sub/b.txt").read_text().splitlines()) == 2


def test_a_metadata_file_is_resumed_and_failures_are_tried_again():
    command = "caption photos -n 1 --out photos/metadata.jsonl --resume"
    Path("photos/0.jpg").touch()
    assert run(command).exit_code == 1
    shutil.copy("photos/a.jpg", "photos/0.jpg")
    assert run(command).exit_code == 0
    names = [record["file_name"] for record in records("photos/metadata.jsonl")]
    assert names == ["a.jpg", "sub/b.jpg", "0.jpg"]


def test_a_resumed_run_does_failed_and_changed_photos_again(astronaut):
    command = "caption photos -n 1 --out out.jsonl --resume"
    Path("photos/0.jpg").touch()
    assert run(command).exit_code == 1
    _, old, unchanged = records("out.jsonl")
    for name in ("0.jpg", "a.jpg"):
        shutil.copy(astronaut, f"photos/{name}")
    for _ in range(2):
        assert run(command).exit_code == 0
        first, *new = records("out.jsonl")
        assert [(r["path"], r["width"]) for r in new] == [("photos/0.jpg", 512), (old["path"], 512)]
        assert (first, records("out.jsonl.replaced")) == (unchanged, [old])


@pytest.mark.parametrize("away", ["drive", "server"])
def test_a_passing_cause_stops_the_run_and_fails_no_photo(captioner, monkeypatch, caplog, away):
    command, read = "caption photos -n 1 --out out.jsonl --resume", captioner.read
    monkeypatch.setattr(type(captioner), "from_pretrained", lambda *_, **__: captioner)

    def failing(path):
        if path.endswith("b.jpg"):
            if away == "server":
                raise UnavailableError("cannot reach the server")
            Path("photos").rename("away")
        return read(path)

    with monkeypatch.context() as patch, pytest.raises(UnavailableError, match="cannot reach"):
        patch.setattr(captioner, "read", failing)
        run(command)
    assert "--resume" in caplog.text
    assert [record["path"] for record in records("out.jsonl")] == ["photos/a.jpg"]
    if away == "drive":
        assert run(command).exit_code == 1
        Path("away").rename("photos")
    assert run(command).exit_code == 0
    assert [r["path"] for r in records("out.jsonl")] == ["photos/a.jpg", "photos/sub/b.jpg"]


def test_overwrite_replaces_the_whole_file_and_the_limit_is_named():
    Path("out.csv").write_text("old\n" * 999)
    Image.open("photos/a.jpg").reduce(4).save("photos/sub/b.jpg")
    assert run("caption photos -n 1 --out out.csv --overwrite --max-megapixels 0.1").exit_code == 1
    _, row, _ = Path("out.csv").read_text().splitlines()
    assert "over the limit of 0.1 megapixels" in row


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("caption photos --out kept.csv", "add --overwrite"),
        ("graph photos --out kept.csv", "add --overwrite"),
        ("caption photos --out kept.csv --resume", "jsonl or metadata"),
        ("caption photos --format txt --out new", "beside each photo"),
        ("caption photos --append", "needs --format txt"),
        ("caption photos --out photos/sub/metadata.jsonl", "lies outside"),
        ("caption photos --format coco --coco-images kept.csv", "not valid JSON"),
        ("caption g.json --from-graph --format txt", "text, jsonl"),
        ("caption photos --max-megapixels nan", "above 0"),
        ("caption photos --extension .caption", "txt or tags"),
        ("caption photos --lightroom", "needs --format xmp"),
        (f"caption photos --prefix {'a' * 501}", "the most is 500"),
        ("ground photos", "either --text or --captions"),
        ("ground photos --text ' '", "is empty"),
        ("graph photos --label 7", "not a noun"),
    ],
)
def test_wrong_usage_changes_nothing(command, cause):
    Path("kept.csv").write_text("mine")
    before = set(Path().rglob("*"))
    done = run(command)
    assert (done.exit_code, Path("kept.csv").read_text()) == (2, "mine")
    assert cause in done.stderr
    assert set(Path().rglob("*")) == before


def test_a_prefix_is_part_of_a_runs_settings_and_fast_refuses_detail():
    command = "caption photos/a.jpg -n 1 --format grounded --out out.jsonl --resume"
    with pytest.raises(ModelError, match="detail"):
        run(f"{command} --detail")
    assert not Path("out.jsonl").exists()
    for _ in range(2):
        assert run(f"{command} --prefix 'ohwx, '").exit_code == 0
    (record,) = records("out.jsonl")
    assert record["text"].startswith("<grounding>ohwx, ")
    with pytest.raises(DataError, match="another prefix"):
        run(command)


def test_overlapping_paths_give_each_photo_once():
    listed = list_photos(["photos/sub", "photos", "./photos/a.jpg", "x" * 300])
    assert listed == ["photos/sub/b.jpg", "photos/a.jpg", "x" * 300]


def test_reading_runs_ahead_but_not_far():
    taken, second_read = [], threading.Event()

    def paths():
        for number in range(100):
            taken.append(number)
            yield str(number)

    def load(path):
        if path == "1":
            second_read.set()
        return load_photo("photos/a.jpg")

    jobs = photo_jobs(paths(), load, lambda photo: second_read.wait(60))
    name, work = next(jobs)
    assert (name, work()[0], len(taken)) == ("0", True, 3)
    jobs.close()


def test_a_model_that_takes_several_photos_gets_them_at_once():
    three = threading.Barrier(3, timeout=60)
    jobs = photo_jobs(["photos/a.jpg"] * 3, load_photo, lambda photo: three.wait(), at_once=3)
    assert sorted(work()[0] for _, work in jobs) == [0, 1, 2]


def test_every_photo_comes_once_after_a_full_disk_ctrl_c_and_a_kill(captioner, coffee):
    for number in range(10):
        shutil.copy(coffee, f"photos/{number}.jpg")
    arguments, out = "caption photos -n 1 --out out.jsonl --resume", Path("out.jsonl")

    def start(size=resource.RLIM_INFINITY):
        def prepare():
            resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))
            signal.signal(signal.SIGINT, signal.default_int_handler)

        # -B, or the limit could cut a bytecode file short.
        command = [sys.executable, "-B", "-m", "scenecap", *arguments.split(), "--model=fast"]
        return subprocess.Popen(command, stderr=subprocess.PIPE, text=True, preexec_fn=prepare)

    full = start(size=len(json.dumps(captioner.caption(coffee, 1).to_dict())) * 3 // 2)
    assert full.communicate()[1].splitlines()[-1] == "error: out.jsonl: File too large"
    assert (full.returncode, out.read_bytes().endswith(b"\n")) == (1, False)
    for stop in (signal.SIGINT, signal.SIGKILL):
        lines, process = out.read_bytes().count(b"\n"), start()
        while process.poll() is None and out.read_bytes().count(b"\n") == lines:
            time.sleep(0.01)
        process.send_signal(stop)
        said = process.communicate()[1]
        assert process.returncode != 0
        assert "Traceback" not in said
        assert ("--resume" in said) == (stop == signal.SIGINT)
    assert run(arguments).exit_code == 0
    assert [record["path"] for record in records(out)] == list_photos(["photos"])
