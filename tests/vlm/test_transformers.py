"""A real model through transformers."""

import json
from pathlib import Path

import pytest
from huggingface_hub import snapshot_download

from scenecap import Captioner
from scenecap.errors import ModelError
from scenecap.models.chats import find_chat
from scenecap.vlm.protocol import NoAnswerError

SMALL = "HuggingFaceTB/SmolVLM-256M-Instruct"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """SmolVLM-256M, set to look at a photo whole and not in 17 tiles."""
    folder = tmp_path_factory.mktemp("writer")
    source = snapshot_download(SMALL, allow_patterns=["*.json", "*.txt", "*.safetensors"])
    for file in Path(source).iterdir():
        if file.name == "preprocessor_config.json":
            settings = json.loads(file.read_bytes()) | {"do_image_splitting": False}
            (folder / file.name).write_text(json.dumps(settings))
        else:
            (folder / file.name).symlink_to(file)
    return folder


def test_smolvlm_writes_and_its_nouns_get_boxes(folder, coffee, picture, monkeypatch):
    captioner = Captioner.from_pretrained(writer=folder, device="cpu")
    (caption,) = captioner.caption(coffee, 1, caution=0).captions
    assert "coffee" in caption.text and caption.groundings
    monkeypatch.setattr("scenecap.vlm.transformers._TOKENS", 2)
    with pytest.raises(NoAnswerError):
        captioner.family.chat.ask(picture, "Describe this picture at length.", None)


def test_a_hub_model_is_sized_from_its_config():
    chat = find_chat(SMALL)
    assert chat.settings == {"writer": SMALL}
    assert chat.memory == pytest.approx(4 * 256e6, rel=0.05)


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        ({"model_type": "gpt2"}, "pictures"),
        ({"model_type": "own", "auto_map": {"AutoConfig": "own.Config"}}, "never runs"),
        ({}, "cannot be loaded"),
    ],
)
def test_a_folder_that_cannot_write_says_why(tmp_path, config, cause):
    (tmp_path / "config.json").write_text(json.dumps(config))
    with pytest.raises(ModelError, match=cause):
        find_chat(tmp_path)
