import json
import shutil
import subprocess
import sys
import time
from dataclasses import replace

import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from typer.testing import CliRunner

from scenecap import Captioner, DataError, ModelError
from scenecap.cli.app import app
from scenecap.datasets.features import FeatureCache
from scenecap.datasets.scenes import Reference, Scene
from scenecap.files.versioned import read_tensors
from scenecap.language.names import NameVocabulary
from scenecap.models.loading import SHIPPED, find_model
from scenecap.models.pointer.network import PointerNetwork
from scenecap.training.config import load_preset
from scenecap.training.data import gather
from scenecap.training.fine_tuning import Parent
from scenecap.training.prepared import Prepared
from scenecap.training.process_group import ProcessGroup
from scenecap.training.run import train
from scenecap.training.stages import subgraph_stages
from scenecap.vision.heads import GraphHeads

SMALL = """
[model]
node_size = 32
word_size = 32
lstm_size = 32
attention_size = 16
dropout = 0
[training]
batch = 1
epochs = 12
learning_rate = 0.02
self_critical_epochs = 0
"""


@pytest.fixture(scope="module")
def cache():
    return FeatureCache(GraphHeads.load(SHIPPED))


@pytest.fixture(scope="module")
def prepared(tiny_data, cache):
    return Prepared.of(gather([tiny_data], None, None, texts=True), cache, 1)


def small(folder, preset):
    (folder / "small.toml").write_text(f'extends = "{preset}"\n{SMALL}')
    return str(folder / "small.toml")


@pytest.mark.parametrize("preset", ["fast", "sub-gc", "full-gc", "cgrl"])
def test_each_preset_learns_to_tell_the_photos_apart(prepared, tmp_path, astronaut, coffee, preset):
    train(prepared, load_preset(small(tmp_path, preset)), tmp_path / "model")
    captioner = Captioner.from_pretrained(tmp_path / "model")
    assert "woman" in captioner.caption(astronaut).captions[0].text
    assert "cup" in captioner.caption(coffee).captions[0].text
    assert captioner.caption(coffee, regions=[(322, 65, 425, 325)]).captions


def test_a_killed_run_resumes_to_the_same_weights(scenecap, tiny_data, tmp_path):
    arguments = ["train", tiny_data / "coco" / "captions.json", "--images", tiny_data / "images"]
    arguments += ["--preset", small(tmp_path, "cgrl"), "--out"]
    whole = scenecap(*arguments, tmp_path / "whole")
    assert whole.returncode == 0, whole.stderr
    for notice in ("holding out 2 photos", "no phrase boxes", "val_cider"):
        assert notice in whole.stderr

    command = [sys.executable, "-m", "scenecap", *map(str, arguments), tmp_path / "broken"]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        while not (tmp_path / "broken" / "resume.state").exists() and process.poll() is None:
            time.sleep(0.01)
        process.kill()
    assert process.returncode != 0
    assert "Resuming" in scenecap(*arguments, tmp_path / "broken").stderr
    first, second = (
        json.loads((tmp_path / run / "training.json").read_text()) for run in ("whole", "broken")
    )
    assert first == second
    assert len(first["epochs"]) == 12
    # The best epoch may be an early one; the state holds the last.
    for name in ("model.safetensors", "resume.state"):
        unbroken, resumed = (read_tensors(tmp_path / run / name)[0] for run in ("whole", "broken"))
        assert unbroken
        torch.testing.assert_close(resumed, unbroken, rtol=0, atol=0)


def test_the_self_critical_stage_follows_the_first_and_both_have_curves(prepared, tmp_path):
    preset = load_preset(small(tmp_path, "fast"))
    config = replace(preset.training, epochs=2, self_critical_epochs=1)
    train(prepared, replace(preset, training=config), tmp_path / "model")
    epochs = json.loads((tmp_path / "model" / "training.json").read_text())["epochs"]
    assert ["reward" in epoch for epoch in epochs] == [False, False, True]
    curves = EventAccumulator(str(tmp_path / "model" / "tensorboard" / "captions")).Reload()
    logged = [(event.step, event.value) for event in curves.Scalars("epoch/words")]
    assert logged == [(6 * n, pytest.approx(epochs[n - 1]["words"])) for n in (1, 2)]


@pytest.mark.parametrize(
    ("opening", "word"), [("Behold ", "behold"), ("Archive print showing ", "archive print")]
)
def test_fine_tuning_keeps_the_old_words_and_learns_new_ones(
    invoke, tiny_data, tmp_path, coffee, opening, word
):
    document = json.loads((tiny_data / "coco" / "captions.json").read_text())
    for annotation in document["annotations"]:
        annotation["caption"] = opening + annotation["caption"].replace("cup", "teacup")
    (tmp_path / "mine.json").write_text(json.dumps(document))
    (tmp_path / "quick.toml").write_text('extends = "fine-tune"\n[training]\nlearning_rate = 3e-3')
    arguments = [tmp_path / "mine.json", "--images", tiny_data / "images", "--epochs", 20]
    arguments += ["--from", "fast", "--preset", tmp_path / "quick.toml"]
    done = invoke("train", *arguments, "--out", tmp_path / "model")
    assert done.exit_code == 0, done.stderr
    old, new = (
        json.loads((folder / "config.json").read_text())["words"]
        for folder in (find_model("fast"), tmp_path / "model")
    )
    assert new[: len(old)] == old
    assert word in new[len(old) :]
    (caption,) = Captioner.from_pretrained(tmp_path / "model").caption(coffee, 1).captions
    assert caption.text.startswith(opening)
    assert "teacup" in [grounding.word for grounding in caption.groundings]


def test_the_first_stage_leaves_a_fine_tuned_models_decoder_alone(prepared, tmp_path):
    parent = Parent.load("cgrl")
    data, preset = replace(prepared, parent=parent), parent.preset(load_preset("cgrl"))
    model, _ = subgraph_stages(data, preset, tmp_path, ProcessGroup(), tmp_path / "stage1.state")
    old, new = (one.checkpoint.network.decoder.language_lstm for one in (parent, model))
    assert torch.equal(old.weight_hh, new.weight_hh)


def test_the_first_stage_can_have_its_own_learning_rate(prepared, tmp_path):
    def decoder(name, **rates):
        preset = load_preset(small(tmp_path, "cgrl"))
        preset = replace(preset, training=replace(preset.training, **rates))
        model, _ = subgraph_stages(prepared, preset, tmp_path, ProcessGroup(), tmp_path / name)
        return model.checkpoint.network.decoder.language_lstm.weight_hh

    own = decoder("own", learning_rate=0.001, language_rate=0.01)
    assert torch.equal(own, decoder("fast", learning_rate=0.01))
    assert not torch.equal(own, decoder("slow", learning_rate=0.001))


def test_new_words_leave_the_old_ones_their_weights():
    parent = Parent.load("fast")
    old, network = parent.checkpoint.vocabulary, parent.checkpoint.network
    new = NameVocabulary([*old.words, "[zorb]", "zorbing"])
    grown = PointerNetwork(network.config, new, parent.heads.inputs)
    parent.pass_on(grown, new)
    words = ["running", "[dog]", old.words[-1]]
    assert torch.equal(grown.tokens[new.encode(words)], network.tokens[old.encode(words)])
    assert torch.equal(grown.tokens[new.encode(["[zorb]"])[0]], network.tokens.mean(0))


def test_a_common_new_noun_becomes_a_label():
    caption = Reference("A chap and a dog by a centrifuge.")
    scenes = [Scene(str(n), f"{n}.jpg", (caption,)) for n in range(5)]
    parent = Parent.load("fast")
    assert parent.heads_for(scenes).names.objects == (*parent.heads.names.objects, "centrifuge")
    assert parent.heads_for(scenes[:4]) is parent.heads


def test_another_run_or_a_users_folder_is_never_overwritten(prepared, tmp_path):
    preset = load_preset(small(tmp_path, "full-gc"))
    with pytest.raises(ModelError, match="holds no training run"):
        train(prepared, preset, tmp_path)
    train(prepared, preset, tmp_path / "model")
    with pytest.raises(ModelError, match=r"other model\.subgraphs"):
        train(prepared, load_preset(small(tmp_path, "sub-gc")), tmp_path / "model")


@pytest.mark.parametrize("state", ["resume.state", "self-critical-1.state"])
def test_a_model_whose_state_was_deleted_is_not_trained_over(prepared, tmp_path, state):
    preset, out = load_preset(small(tmp_path, "fast")), tmp_path / "model"
    preset = replace(preset, training=replace(preset.training, epochs=1, self_critical_epochs=1))
    train(prepared, preset, out)
    (out / state).unlink()
    before = {path: path.stat().st_mtime_ns for path in out.iterdir()}
    with pytest.raises(ModelError, match=f"without {state}"):
        train(prepared, preset, out)
    assert {path: path.stat().st_mtime_ns for path in out.iterdir()} == before


def test_a_run_has_its_folder_to_itself_and_clears_what_a_kill_left(
    tiny_data, tmp_path, monkeypatch
):
    (out := tmp_path / "model").mkdir()
    (out / f".{'a' * 32}.part").touch()
    command = ["train", str(tiny_data), "--preset=fast", "--device=cpu", f"--out={out}"]

    def second_run(*_):
        monkeypatch.undo()
        raise CliRunner().invoke(app, command).exception

    monkeypatch.setattr("scenecap.training.data.gather", second_run)
    assert "another run is writing" in str(CliRunner().invoke(app, command).exception)
    assert not list(out.iterdir())


def test_a_corrupt_held_out_photo_is_replaced(tiny_data, tmp_path, cache):
    dataset, images = (
        tiny_data / "coco/captions.json",
        shutil.copytree(tiny_data / "images", tmp_path / "images"),
    )
    gather([dataset], images, None, texts=False).val[0].path.write_text("no photo")
    data = Prepared.of(gather([dataset], images, None, texts=False), cache, 1)
    assert (len(data.train), len(data.val)) == (5, 2)


def test_default_is_one_preset_and_refuses_another_models_settings(tmp_path):
    (tmp_path / "mine.toml").write_text('extends = "default"')
    assert load_preset(str(tmp_path / "mine.toml")).training.writer
    with pytest.raises(DataError, match='extends = "fast"'):
        load_preset(small(tmp_path, "default"))
