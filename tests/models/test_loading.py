"""Saving a model, and finding and loading one."""

import json

import pytest
from PIL import Image

from scenecap import Captioner, ModelError, PhotoError
from scenecap.models.loading import find_model


def test_a_saved_model_captions_alike_and_replaces_none_unasked(captioner, coffee, tmp_path):
    folder = tmp_path / "new" / "model"
    captioner.save_pretrained(folder)
    (folder / "reranking.json").write_text("another model's")
    (folder / "notes.md").write_text("mine")
    with pytest.raises(ModelError, match="overwrite=True"):
        captioner.save_pretrained(folder)
    captioner.save_pretrained(folder, overwrite=True)
    assert {file.stem for file in folder.iterdir()} == {"config", "model", "heads", "notes"}
    loaded = Captioner.from_pretrained(folder, device="cpu", max_megapixels=0.25)
    assert loaded.caption(coffee) == captioner.caption(coffee)
    Image.new("L", (600, 600)).save(tmp_path / "big.png")
    with pytest.raises(PhotoError, match=r"big.png: .* limit of 0.25 megapixels"):
        loaded.caption(tmp_path / "big.png")


def test_a_saved_model_names_its_parts_and_is_refused_with_others(captioner, tmp_path):
    captioner.save_pretrained(tmp_path)
    path = tmp_path / "config.json"
    config = json.loads(path.read_text())
    assert config["architecture"] == "pointer"
    assert config["backbones"] == {"detector": "google/owlvit-base-patch32"}
    assert config["widths"] == {"features": 768, "words": 512}
    for part, other in {
        "architecture": "oracle",
        "backbones": {"detector": "a/b"},
        "widths": {"features": 1024, "words": 512},
    }.items():
        path.write_text(json.dumps(config | {part: other}))
        with pytest.raises(ModelError, match=part):
            Captioner.from_pretrained(tmp_path)


@pytest.mark.parametrize("revision", [None, "v1.2", "refs/pr/3"])
def test_a_hub_id_may_name_its_revision(monkeypatch, tmp_path, revision):
    def download(repo_id, revision, **_):
        (folder := tmp_path / repo_id / str(revision)).mkdir(parents=True, exist_ok=True)
        (folder / "config.json").write_text('{"format_version": 1}')
        return folder

    monkeypatch.setattr("huggingface_hub.snapshot_download", download)
    name = f"owner/name@{revision}" if revision else "owner/name"
    assert find_model(name) == tmp_path / "owner/name" / str(revision)


def test_a_foreign_model_is_known_by_its_config_alone(monkeypatch, tmp_path):
    (tmp_path / "config.json").write_text('{"model_type": "idefics3"}')
    fetched = []

    def download(_, allow_patterns, **__):
        fetched.extend(allow_patterns)
        return tmp_path

    monkeypatch.setattr("huggingface_hub.snapshot_download", download)
    for name in ("owner/name", tmp_path):
        with pytest.raises(ModelError, match="--writer"):
            find_model(name)
    assert fetched == ["config.json"]
