"""What users stored with release c2fcd9c opens, with the commands that made it.

Processors round int8 products differently, so new numbers are compared loosely. The first captions
of the tiny models are compared exactly: `make.py` has checked that noise does not change them.
"""

import json
import logging
import os
import shutil
from functools import cache
from pathlib import Path

import pytest
from typer.testing import CliRunner

from scenecap import Captioner, DataError, ModelError
from scenecap.cli.app import app
from scenecap.language.tokens import tokenize
from tests.released import stored

EXPECTED = json.loads((stored.STORED / "expected.json").read_bytes())


@pytest.fixture(autouse=True)
def as_the_release_left_it(tmp_path, monkeypatch, caplog):
    stored.unpack(tmp_path)
    shutil.copytree(tmp_path / "cache", os.environ["SCENECAP_CACHE"], dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    preset = Path("presets/default.toml")  # The changelog's upgrade step.
    preset.write_text(preset.read_text().replace('"default"', '"fast"'))
    caplog.set_level(logging.INFO, "scenecap")


def run(command):
    done = CliRunner().invoke(app, command.split(), catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.stdout


def records(*paths):
    return [json.loads(line) for path in paths for line in Path(path).read_bytes().splitlines()]


def texts(record):
    return [c if isinstance(c, str) else c["text"] for c in record["captions"]]


def assert_captions_as(folder, name):
    captioner = Captioner.from_pretrained(folder, device="cpu")
    found = {photo: captioner.caption(photo).captions[0] for photo in EXPECTED["captions"][name]}
    for photo, expected in EXPECTED["captions"][name].items():
        assert found[photo].text == expected["text"]
        assert [g.word for g in found[photo].groundings] == [
            g["word"] for g in expected["groundings"]
        ]


@cache
def fast():
    return Captioner.from_pretrained("fast", device="cpu")


def assert_by_the_released_model(new):
    """On another processor the release itself words all five anew, but from the same few words."""
    for record, released in zip(new, records("finished.jsonl")[-len(new) :], strict=True):
        assert texts(record) == texts(fast().caption(released["path"]).to_dict())
        now, then = (set(tokenize(" ".join(texts(one)))) for one in (record, released))
        assert len(now & then) > len(now | then) / 2, (now, then)


@pytest.mark.parametrize("name", stored.MODELS)
def test_a_model_folder_gives_the_same_captions_and_is_left_as_it_is(name):
    folder = Path("models", name)
    before = {path: path.read_bytes() for path in folder.iterdir()}
    assert_captions_as(folder, name)
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


@pytest.mark.parametrize("name", ["fine-tuned", "cgrl"])
def test_a_model_folder_can_be_saved_again(name):
    Captioner.from_pretrained(f"models/{name}", device="cpu").save_pretrained("again")
    assert_captions_as("again", name)


def test_a_saved_copy_of_the_shipped_model_opens():
    printed = run("caption photos/woman-2.jpg --model models/saved --format jsonl")
    assert_by_the_released_model([json.loads(printed)])


def test_a_model_folder_can_still_be_fine_tuned():
    Path("gentle.toml").write_text('extends = "fine-tune"\n[training]\nlearning_rate = 1e-6')
    data = "style.csv --val style-val.csv"
    run(f"train {data} --from models/fine-tuned --preset gentle.toml --epochs 1 --out tuned")
    assert_captions_as("tuned", "fine-tuned")


def figures(folder):
    return json.loads(Path(folder, "training.json").read_bytes())


@pytest.mark.parametrize(
    ("name", "step", "loss"), [("default", 2, "references"), ("cgrl", 60, "caption")]
)
def test_a_stopped_training_run_goes_on_from_its_last_step(name, step, loss, caplog):
    before, unbroken = figures(f"stopped/{name}")["epochs"], figures(f"models/{name}")["epochs"]
    run(f"{stored.MODELS[name]} --out stopped/{name}")
    assert f"Resuming after step {step} " in caplog.text
    after = figures(f"stopped/{name}")["epochs"]
    saved = len(before) - 1  # The last one's figures were written, but not its state.
    assert after[:saved] == before[:saved]
    assert [epoch.keys() for epoch in after] == [epoch.keys() for epoch in unbroken]
    # Dropout's masks differ between platforms. A model begun again would be far off.
    assert after[saved][loss] == pytest.approx(unbroken[saved][loss], abs=0.3)
    assert_captions_as(f"stopped/{name}", name)


@pytest.mark.parametrize(
    ("name", "flag"), [("no-preset", "--preset fast"), ("from-default", "--from fast")]
)
def test_a_run_begun_under_the_old_default_goes_on_as_fast(name, flag):
    begun = figures(f"begun/{name}")["preset"]
    with pytest.raises(ModelError, match=flag):
        run(f"{stored.BEGUN[name]} --out begun/{name}")
    run(f"{stored.BEGUN[name]} {flag} --out begun/{name}")
    done = figures(f"begun/{name}")
    assert len(done["epochs"]) == 1
    assert begun["training"].items() <= done["preset"]["training"].items()
    assert begun["model"].items() <= done["preset"]["model"].items()


def test_a_preset_file_that_now_extends_fast_still_trains_the_same_model():
    run(f"{stored.MODELS['default']} --epochs 1 --out new")
    released, now = (figures(folder)["preset"] for folder in ("models/default", "new"))
    released["training"] |= {"epochs": 1, "self_critical_epochs": 0}
    for section, settings in released.items():
        assert settings.items() <= now[section].items()


def test_feature_cache_entries_are_used_as_they_are(caplog):
    names = {path.name for path in Path("cache").rglob("*.safetensors")}

    def entries():
        paths = Path(os.environ["SCENECAP_CACHE"]).rglob("*.safetensors")
        return {path: path.stat().st_mtime_ns for path in paths if path.name in names}

    before = entries()
    scores = json.loads(run("evaluate --model models/sub-gc --references captions.csv -n 1 --json"))
    assert scores["rouge_l"] == pytest.approx(100)
    assert len(before) >= 4
    assert entries() == before
    assert "damaged" not in caplog.text


@pytest.mark.parametrize("name", stored.FOLDER_RUNS)
def test_a_stopped_folder_run_goes_on_with_the_model_that_began_it(name):
    whole_lines = Path(name).read_bytes().rpartition(b"\n")[0]
    with pytest.raises(DataError, match="--model fast"):
        run(stored.FOLDER_RUNS[name])
    run(f"{stored.FOLDER_RUNS[name]} --model fast")
    assert Path(name).read_bytes().startswith(whole_lines)
    done = records(name)
    photos = [record.get("file_name") or record["path"] for record in done]
    assert list(map(Path, photos)) == sorted(Path("photos").iterdir())
    assert_by_the_released_model(done[2:])


def test_a_stopped_batch_goes_on_with_the_model_that_began_it(scenecap):
    before = {path: path.read_bytes() for path in Path("batch").glob("part-*")}
    with pytest.raises(DataError, match="--model fast"):
        run(stored.BATCH)
    done = scenecap(*stored.BATCH.split(), "--model=fast")
    assert done.returncode == 0, done.stderr
    assert {path: path.read_bytes() for path in before} == before
    found = records(*sorted(Path("batch").glob("part-*")))
    assert [Path(record["path"]) for record in found] == sorted(Path("photos").iterdir())
    assert_by_the_released_model(found[2:])


def test_a_finished_batch_of_features_has_nothing_left_to_do(tmp_path, monkeypatch, caplog):
    cache = Path(os.environ["SCENECAP_CACHE"])
    for converted in cache.glob("detectors"):
        (tmp_path / "cache/detectors").symlink_to(converted)
    monkeypatch.setenv("SCENECAP_CACHE", str(tmp_path / "cache"))  # Its plan names the cache.
    run(f"{stored.FEATURES} --model fast")
    assert "already has 4 of its 4 parts" in caplog.text


def test_a_graph_file_gives_the_same_graph_and_captions():
    record = json.loads(run("caption graph.json --from-graph --format jsonl"))
    released = EXPECTED["graph"]
    for part in ("nodes", "edges"):
        for new, old in zip(record["graph"][part], released["graph"][part], strict=True):
            assert {key: new[key] for key in old} == old
    assert set(texts(record)) & set(texts(released))


def test_records_get_the_same_scores():
    scores, released = json.loads(run(stored.EVALUATE)), dict(EXPECTED["scores"])
    del released["signature"]  # It holds the version.
    assert {name: scores[name] for name in released} == pytest.approx(released)
