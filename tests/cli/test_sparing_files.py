"""No command destroys an input or earlier results."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from scenecap import DataError

pytestmark = pytest.mark.usefixtures("saved")
SCORE = "evaluate saved.jsonl --references truth --only accuracy"


def files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.fixture(autouse=True)
def others(saved, captioner, monkeypatch):
    monkeypatch.setattr(type(captioner), "from_pretrained", lambda *_, **__: captioner)
    truth = {
        "images": [{"id": 1, "file_name": "a.jpg"}],
        "annotations": [{"image_id": 1, "caption": "A cup."}],
    }
    Path("truth").mkdir()
    Path("model").mkdir()
    for name in ("truth/captions_val.json", "reference.json", "ids", "model/config.json"):
        Path(name).write_text(json.dumps(truth))
    os.link("photos/a.jpg", "hard")
    Path("soft").symlink_to("photos/a.jpg")


@pytest.mark.parametrize(
    "command",
    [
        "caption photos/a.jpg --out photos/a.jpg --overwrite",
        "caption photos --out hard --overwrite",
        "caption photos --out soft --resume",
        "caption photos/a.jpg --format coco --coco-images ids --out ids --overwrite",
        "caption photos --model model --out model/config.json --overwrite",
        "caption saved.jsonl --from-graph --out saved.jsonl --overwrite",
        "caption saved.jsonl --from-graph --out hard --overwrite",
        "graph photos --out truth/../photos/b.jpg --overwrite",
        "export saved.jsonl --out saved.jsonl --overwrite",
        "export saved.jsonl --out photos/b.jpg --overwrite",
        "ground photos --text cup --out soft --overwrite",
        "ground photos --captions truth --out truth/captions_val.json --overwrite",
        "evaluate saved.jsonl --images photos --per-photo hard",
        f"{SCORE} --per-photo truth/captions_val.json",
        f"{SCORE} --training reference.json --per-photo reference.json",
        f"{SCORE} --frequencies reference.json --write-gvd .",
        "evaluate --references truth --model fast --images photos --per-photo hard",
    ],
)
def test_an_output_that_is_an_input_is_refused(run, command):
    before = files()
    done = run(command)
    assert (done.exit_code, files() == before) == (2, True)
    assert "would overwrite an input" in done.stderr


def test_a_sidecar_or_a_picture_that_is_an_input_is_refused(run):
    Path("photos/b.txt").symlink_to("a.jpg")
    os.link("photos/b.jpg", "a.captions.png")
    before = files()
    assert run("caption photos --format txt --overwrite").exit_code == 2
    assert run("caption photos --draw . --overwrite").exit_code == 2
    assert files() == before


def test_scores_may_be_written_again_beside_the_references_but_not_over_each_other(run):
    for _ in range(2):
        assert run(f"{SCORE} --per-photo truth/scores.jsonl").exit_code == 0
    assert "two outputs" in run(f"{SCORE} --per-photo x --write-region-sets ./x").stderr


@pytest.mark.parametrize("command", ["caption phtos/", "graph phtos/", "export gone.jsonl"])
@pytest.mark.parametrize("out", ["saved.jsonl", "reference.json", "old.html"])
def test_old_results_stay_if_there_is_no_new_one(run, caplog, command, out):
    Path("old.html").write_text("old")
    Path("saved.jsonl.settings").write_text('{"settings": {"model": "abc"}}')
    before = files()
    assert run(f"{command} --out {out} --overwrite").exit_code == 1
    assert files() == before
    assert f"{out} is left as it was" in caplog.text


@pytest.mark.parametrize("chosen", ["jsonl", "coco"])
def test_new_results_keep_the_files_link_and_permissions(run, chosen):
    Path("real").write_text("old\n" * 9999)
    Path("real").chmod(0o600)
    Path("link").symlink_to("real")
    Path("link.settings").write_text('{"settings": {"model": "of the old results"}}')
    command = f"export gone.jsonl saved.jsonl --format {chosen}"
    run(f"{command} --out link --overwrite")
    assert Path("real").read_text() == run(command).stdout
    assert (Path("link").is_symlink(), Path("real").stat().st_mode & 0o777) == (True, 0o600)
    assert not Path("link.settings").exists()


def test_a_run_has_its_file_while_its_model_loads(run, captioner, monkeypatch):
    def load(*_, **__):
        with pytest.raises(DataError, match="another run"):
            run("export saved.jsonl --out ./new.jsonl")
        return captioner

    monkeypatch.setattr(type(captioner), "from_pretrained", load)
    assert run("caption photos/a.jpg -n 1 --out new.jsonl").exit_code == 0
    assert "add --overwrite" in run("export saved.jsonl --out new.jsonl").stderr
    assert len(Path("new.jsonl").read_text().splitlines()) == 1
    assert not list(Path().glob(".*"))


def test_a_killed_run_leaves_no_half_of_a_list(run):
    """The same code writes COCO's list, Label Studio's and the gallery."""
    program = """if True:
        import os, signal
        from scenecap.cli.app import main
        from scenecap.outputs.streams import Stream
        add = Stream.add
        Stream.add = lambda *entry: (add(*entry), os.kill(os.getpid(), signal.SIGKILL))
        main()
    """
    command = "export saved.jsonl --format coco --out new.json"
    assert subprocess.run([sys.executable, "-c", program, *command.split()]).returncode == -9
    assert not Path("new.json").exists()
    assert run(command).exit_code == 0
    assert len(json.loads(Path("new.json").read_text())) == 2
    assert not list(Path().glob(".*"))


def test_ctrl_c_leaves_a_whole_list_of_what_was_done(run, monkeypatch):
    def one_then_stop(jobs, *_):
        yield next(iter(jobs))
        raise KeyboardInterrupt

    monkeypatch.setattr("scenecap.cli.folder_run.progress", one_then_stop)
    assert run("export saved.jsonl --format coco --out new.json").exit_code == 130
    assert len(json.loads(Path("new.json").read_text())) == 1
