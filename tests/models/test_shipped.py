"""The papers' models as they come."""

import json
from dataclasses import asdict

import pytest

from scenecap import Captioner
from scenecap.models.loading import NAMED_MODELS, find_model
from scenecap.training.config import load_preset

PAPERS = pytest.mark.parametrize("name", ["sub-gc", "cgrl"])


@PAPERS
def test_it_names_and_boxes_the_subject(name, astronaut, tmp_path):
    captioner = Captioner.from_pretrained(name, device="cpu")
    result = captioner.caption(astronaut.with_name("cat.jpg"), 3)
    assert len({caption.text for caption in result.captions}) == 3
    (cat, *_) = (g for g in result.captions[0].groundings if g.word == "cat")
    x1, y1, x2, y2 = cat.box
    assert (x2 - x1) * (y2 - y1) > 0.4 * result.width * result.height

    captioner.save_pretrained(tmp_path)
    again = Captioner.from_pretrained(tmp_path, device="cpu")
    assert again.caption(astronaut.with_name("cat.jpg"), 3).captions == result.captions


def test_a_local_folder_of_that_name_needs_its_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "cgrl").mkdir()
    (tmp_path / "cgrl/config.json").touch()
    assert find_model("cgrl") == NAMED_MODELS["cgrl"]
    assert find_model("./cgrl").samefile(tmp_path / "cgrl")


@PAPERS
def test_it_is_its_presets_network_and_holds_no_training_captions(name):
    folder = NAMED_MODELS[name]
    assert {path.name for path in folder.iterdir()} == {"config.json", "model.safetensors"}
    shipped = json.loads((folder / "config.json").read_text())
    assert shipped["model"] == asdict(load_preset(name).model)
