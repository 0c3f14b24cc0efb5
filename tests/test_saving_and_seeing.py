"""What a captioner writes to disk, and what it remembers."""

import json
import os
import pickle

import pytest
from PIL import Image

from scenecap import Captioner, ModelError, PhotoError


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


def test_the_detector_runs_again_only_for_other_content(captioner, tmp_path):
    path, copy = tmp_path / "a.bmp", tmp_path / "b.bmp"
    Image.new("RGB", (9, 9), "red").save(path)
    copy.write_bytes(path.read_bytes())
    first, before = captioner.see(path), path.stat()
    assert captioner.see(copy).tokens is first.tokens
    assert captioner.see(copy).path == str(copy)
    Image.new("RGB", (9, 9), "blue").save(path)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert (captioner.see(path).tokens != first.tokens).any()


def test_a_large_sideways_jpeg_has_boxes_in_upright_full_size_pixels(captioner, coffee, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    large = Image.open(coffee).resize((4800, 3200)).transpose(Image.Transpose.ROTATE_90)
    large.save(tmp_path / "large.jpg", exif=exif, quality=90)
    result = captioner.graph(tmp_path / "large.jpg")
    small = captioner.graph(captioner.read(tmp_path / "large.jpg").image)
    assert (result.width, result.height) == (4800, 3200)
    assert (small.width, small.height) == (1200, 800)
    for node, reduced in zip(result.graph.nodes, small.graph.nodes, strict=True):
        assert node.box == pytest.approx([4 * value for value in reduced.box], abs=0.05)


def test_a_photo_from_memory_shows_in_a_notebook(captioner):
    result = pickle.loads(pickle.dumps(captioner.graph(Image.new("RGB", (50, 50), "blue"))))
    assert max(result.draw().crop((40, 120, 880, 960)).getcolors(1 << 20))[1] == pytest.approx(
        (0, 0, 255), abs=3
    )
    assert "preview" not in result.to_dict()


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
    from scenecap.models.loading import find_model

    def download(repo_id, revision, **_):
        (folder := tmp_path / repo_id / str(revision)).mkdir(parents=True, exist_ok=True)
        (folder / "config.json").write_text('{"format_version": 1}')
        return folder

    monkeypatch.setattr("huggingface_hub.snapshot_download", download)
    name = f"owner/name@{revision}" if revision else "owner/name"
    assert find_model(name) == tmp_path / "owner/name" / str(revision)
