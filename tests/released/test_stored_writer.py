"""What release 89b3232 stored for a writer opens.

`stored_writer/tuned` is from TRAIN, and `captions.jsonl` from `caption --model tuned -n 2`. `begun`
is from BEGUN, stopped before its first save. The heads are the shipped ones, and so are left out.
"""

import json
import logging
import shutil
from pathlib import Path

import pytest
from typer.testing import CliRunner

from scenecap import Captioner
from scenecap.cli.app import app
from scenecap.models.loading import SHIPPED

HERE = Path(__file__).parent
DATA = "style.csv --val style-val.csv --device cpu"
TRAIN = f"train {DATA} --preset small.toml --out tuned"
BEGUN = f"train {DATA} --from default --epochs 1 --out begun"


@pytest.fixture(autouse=True)
def as_the_release_left_it(tmp_path, monkeypatch):
    shutil.copytree(HERE / "stored_writer", tmp_path, dirs_exist_ok=True)
    shutil.copytree(HERE / "stored" / "photos", tmp_path / "photos")
    for heads in SHIPPED.glob("heads.*"):
        for folder in ("tuned", "begun"):
            shutil.copy(heads, tmp_path / folder)
    monkeypatch.chdir(tmp_path)


def run(command):
    done = CliRunner().invoke(app, command.split(), catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.stdout


def assert_writes_in_its_style(folder):
    captioner = Captioner.from_pretrained(folder, device="cpu")
    first, *later = captioner.caption("photos/cup-2.jpg", 2).captions
    assert first.text.startswith("ohwx style, ")
    assert {g.word for g in first.groundings} & {"cup", "teacup", "coffee", "espresso", "saucer"}
    assert all(caption.text.startswith("ohwx style,") for caption in later)
    assert not [own for own in first.unsupported if own.span[0] < len("ohwx style,")]
    return captioner


def test_a_tuned_folder_writes_in_its_own_style_and_is_left_as_it_is():
    before = {path: path.read_bytes() for path in Path("tuned").iterdir()}
    captioner = assert_writes_in_its_style("tuned")
    (paragraph,) = captioner.caption("photos/cup-2.jpg", detail=True).captions
    assert paragraph.text.rfind("ohwx") == 0
    assert {path: path.read_bytes() for path in Path("tuned").iterdir()} == before


def test_a_run_goes_on_from_its_last_step(caplog):
    caplog.set_level(logging.INFO, "scenecap")
    run(f"{TRAIN} --epochs 4")
    assert "Resuming after step 6 of 8" in caplog.text
    assert len(json.loads(Path("tuned/training.json").read_bytes())["epochs"]) == 4


def test_a_run_begun_from_that_releases_default_goes_on_and_learns_the_opening():
    run(BEGUN)
    assert_writes_in_its_style("begun")


def test_its_records_export():
    said = [json.loads(line) for line in Path("captions.jsonl").read_text().splitlines()]
    table = run("export captions.jsonl --format csv --keep-outdated")
    assert len(said) == 2
    assert all(caption["text"] in table for record in said for caption in record["captions"])
