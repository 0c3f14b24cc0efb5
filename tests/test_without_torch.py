"""What a plain `pip install .` can do, in processes that cannot find the extras' large packages."""

import json
import os
import subprocess
import sys
import tomllib
from pathlib import Path

import httpx
import pytest

from scripts.running_server import running_server
from tests.conftest import EXAMPLES
from tests.vlm.serving import chat_server

HIDE = """
import sys
from importlib.machinery import PathFinder

class Finder(PathFinder):
    @classmethod
    def find_spec(cls, name, path=None, target=None):
        if name not in ("scipy", "torch", "transformers"):
            return PathFinder.find_spec(name, path, target)

sys.meta_path[sys.meta_path.index(PathFinder)] = Finder
"""


@pytest.fixture(scope="module", autouse=True)
def hidden(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    (folder / "sitecustomize.py").write_text(HIDE)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(folder), prepend=os.pathsep)
        yield


@pytest.fixture(scope="module")
def succeed(scenecap):
    def run(*arguments):
        done = scenecap(*arguments)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


@pytest.fixture(scope="module")
def records(succeed, coffee, tmp_path_factory):
    out = tmp_path_factory.mktemp("records") / "captions.jsonl"
    succeed("caption", coffee, "-n", 2, "--label", "ristretto", "--caution", 0, "--out", out)
    return out


def test_they_are_neither_required_nor_found():
    project = tomllib.loads((Path(__file__).parent.parent / "pyproject.toml").read_text())[
        "project"
    ]
    for name in ("scipy", "torch", "transformers"):
        assert not any(own.startswith(name) for own in project["dependencies"])
        done = subprocess.run([sys.executable, "-c", f"import {name}"], capture_output=True)
        assert f"No module named '{name}'" in done.stderr.decode()


def test_caption_and_export(succeed, records):
    first = json.loads(records.read_text())["captions"][0]
    assert first["groundings"]
    assert first["text"] in succeed("export", records, "--format", "csv")


def test_ground(succeed, coffee):
    said = succeed("ground", coffee, "--text", "A cup and a spoon.", "--format", "jsonl")
    assert "cup" in [own["word"] for own in json.loads(said)["captions"][0]["groundings"]]


def test_graph(succeed, coffee):
    graph = json.loads(succeed("graph", coffee, "--format", "jsonl"))["graph"]
    assert graph["nodes"] and graph["edges"]


def test_evaluate(succeed, tmp_path):
    (references := tmp_path / "captions.csv").write_text("file_name,caption\ncoffee.jpg,A cup.\n")
    options = "--model", "default", "--images", EXAMPLES, "-n", 1, "--only", "accuracy", "--json"
    assert json.loads(succeed("evaluate", "--references", references, *options))["bleu1"] > 0


def test_the_word_vectors_of_noun_iou():
    code = "from scenecap.evaluation.embeddings import OWLVIT; print(OWLVIT.embed(['cup']).shape)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "(1, 512)\n"


def test_a_url_as_the_writer(succeed, coffee):
    with chat_server() as server:
        said = succeed("caption", coffee, "--writer", server.url, "-n", 1, "--caution", 0)
    assert "A cup stands on a saucer." in said


def test_serve(coffee):
    with running_server("default") as (url, _), httpx.Client(base_url=url, timeout=None) as client:
        answer = client.post("/v1/photos?n=1&caution=0", files={"photo": coffee.read_bytes()})
    assert answer.json()["captions"]


@pytest.mark.parametrize(
    ("options", "purpose"),
    [
        (["--model", "fast"], "the model fast"),
        (["--model", "cgrl"], "the model cgrl"),
        (["--from-graph"], "--from-graph"),
        (["--writer", "owner/name"], "a writer that is not a URL"),
        (["--device", "cuda"], "device 'cuda'"),
    ],
)
def test_what_needs_the_extra_names_it_in_one_line(scenecap, coffee, options, purpose):
    done = scenecap("caption", coffee, *options)
    advice = f"error: {purpose} needs the torch extra: pip install 'scenecap[torch]'\n"
    assert (done.returncode, done.stderr) == (1, advice)


def test_training_names_its_extra(scenecap, tmp_path):
    done = scenecap("train", EXAMPLES / "captions.csv", "--out", tmp_path)
    advice = "error: scenecap train needs the train extra: pip install 'scenecap[train]'\n"
    assert (done.returncode, done.stderr) == (1, advice)
