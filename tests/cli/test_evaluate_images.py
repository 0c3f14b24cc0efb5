"""`scenecap evaluate --images`, which counts the nouns that `ground` would flag."""

import json
from pathlib import Path

import pytest

from tests.cli.two_captions import COCO, FALSE, TABLE, TRUE


@pytest.fixture(autouse=True)
def one_model(saved, captioner, monkeypatch):
    monkeypatch.setattr(type(captioner), "from_pretrained", lambda *_, **__: captioner)


@pytest.mark.parametrize("references", ["", "--references coco.json --only accuracy"])
def test_evaluate_counts_unsupported_nouns_with_or_without_references(run, references):
    Path("coco.json").write_text(json.dumps(COCO))
    Path("said.csv").write_text(f"{TABLE}gone.jpg,A dog.\n")
    Path("other.csv").write_text(TABLE.replace(FALSE, TRUE))
    done = run(
        f"evaluate said.csv --images photos --compare other.csv --per-photo one --json {references}"
    )
    scores = json.loads(done.stdout)
    assert (done.exit_code, scores["extra"], "cider" in scores) == (0, 1, bool(references))
    assert (scores["unsupported_nouns"], scores["unsupported_nouns_other"]) == (25, 0)
    each = map(json.loads, Path("one").read_text().splitlines())
    assert [photo.get("unsupported_nouns") for photo in each] == [0, 50, None]


def test_evaluate_says_that_it_checks_only_first_captions(run):
    Path("said.json").write_text(json.dumps({"a.jpg": [TRUE, FALSE]}))
    done = run("evaluate said.json --images photos --json --threads 1")
    assert json.loads(done.stdout)["unsupported_nouns"] == 0
    assert "first captions" in done.stderr


def test_evaluate_names_what_it_cannot_check(run):
    Path("photos/a.jpg").write_text("no photo")
    Path("said.json").write_text(json.dumps({"a.jpg": TRUE, "b.jpg": ""}))
    done = run("evaluate said.json --images photos")
    assert (done.exit_code, done.stdout) == (1, "")
    assert "a.jpg: not an image" in done.stderr and "b.jpg: a caption is empty" in done.stderr
    for flags in ("", "--images photos --meteor", "--images photos --pointing"):
        assert run(f"evaluate said.json {flags}").exit_code == 2
