"""The Python examples of the README and the docs run as they are printed, with `fast`."""

import doctest
import json
import re
from pathlib import Path

import pytest

from scenecap import Captioner

ROOT = Path(__file__).parents[2]
COCO = {
    "images": [{"id": 1, "file_name": "a.jpg"}, {"id": 2, "file_name": "b.jpg"}],
    "annotations": [
        {"image_id": 1, "caption": "A man on a bench."},
        {"image_id": 2, "caption": "Dogs run."},
    ],
}


def examples(page):
    found = re.findall(r"^```python\n(.*?)^```", (ROOT / page).read_text("utf-8"), re.M | re.S)
    assert found
    return found


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("examples").symlink_to(ROOT / "examples")


@pytest.mark.parametrize("page", ["README.md", "docs/usage.md"])
def test_the_first_example_prints_nouns_and_boxes(page, captioner, monkeypatch, capsys):
    monkeypatch.setattr(Captioner, "from_pretrained", lambda *_, **__: captioner)
    exec(examples(page)[0], {})
    assert re.search(r"^\w+ \(\d", capsys.readouterr().out, re.M)


def test_the_scoring_examples_give_scores():
    Path("coco").mkdir()
    Path("coco/captions_val.json").write_text(json.dumps(COCO))
    names = {}
    for example in examples("docs/evaluation.md"):
        exec(example, names)
        for call, value in re.findall(r"^(.+\))  # ([\d.]+)$", example, re.M):
            assert eval(call, names) == pytest.approx(float(value), abs=0.01)
    assert names["report"].scores["rouge_l"] == pytest.approx(50)


def test_the_parsing_example_prints_what_it_shows():
    test = doctest.DocTestParser().get_doctest("".join(examples("docs/language.md")), {}, "", "", 0)
    outcome = doctest.DocTestRunner().run(test)
    assert outcome.attempted and not outcome.failed
