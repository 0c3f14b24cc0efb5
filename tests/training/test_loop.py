from dataclasses import replace
from pathlib import Path

import pytest
import torch

from scenecap.errors import DataError
from scenecap.training import loop
from scenecap.training.config import TrainConfig, load_preset

CONFIG = TrainConfig(epochs=3, batch=2, learning_rate=0.1, schedule="one-cycle")
EXPERIMENTS = Path(__file__).parents[2] / "experiments"


class Line(torch.nn.Module):
    def __init__(self, steps_to_live=99):
        super().__init__()
        self.slope, self.steps_to_live = torch.nn.Parameter(torch.zeros(())), steps_to_live

    def forward(self, batch, rng, epoch):
        self.steps_to_live -= 1
        if self.steps_to_live < 0:
            raise KeyboardInterrupt
        step, noise = loop.Step(), torch.rand(()) + rng.random()
        step.add("error", (self.slope - sum(batch) - noise) ** 2, 1)
        return step


@pytest.mark.parametrize("killed_after", [1, 4, 6])
def test_a_resumed_run_equals_an_unbroken_one(tmp_path, monkeypatch, killed_after):
    monkeypatch.setattr(loop, "_SAVE_EVERY", -1)
    whole = Line()
    history = loop.fit(whole, range(7), CONFIG, tmp_path / "whole")
    with pytest.raises(KeyboardInterrupt):
        loop.fit(Line(killed_after), range(7), CONFIG, tmp_path / "broken")
    resumed = Line(12 - killed_after)
    assert loop.fit(resumed, range(7), CONFIG, tmp_path / "broken") == history
    assert resumed.slope == whole.slope != 0


def test_the_plateau_schedule_halves_the_rate_for_each_epoch_without_a_gain():
    config = replace(CONFIG, schedule="plateau")
    history = [{"val_cider": score} for score in (10, 9, 12, 12, 13)]
    rates = [loop.learning_rate(config, 300, 100, history[:epochs]) for epochs in range(6)]
    assert rates == pytest.approx([0.1, 0.1, 0.05, 0.05, 0.025, 0.025])


@pytest.mark.parametrize("killed_after", [6, 22])
def test_it_stops_after_three_in_a_row_and_stays_stopped(tmp_path, killed_after):
    config, scores = replace(CONFIG, schedule="plateau", epochs=9), [1, 0, 0, 2, 1, 2, 0, 5, 6]

    def validate(history, trace):
        history[-1]["val_cider"] = scores[len(history) - 1]

    whole, resumed = Line(), Line()
    done = loop.fit(whole, range(7), config, tmp_path / "whole", validate)
    assert len(done.history) == 7
    assert loop.fit(Line(0), range(7), config, tmp_path / "whole", validate) == done
    with pytest.raises(KeyboardInterrupt):
        loop.fit(Line(killed_after), range(7), config, tmp_path / "broken", validate)
    assert loop.fit(resumed, range(7), config, tmp_path / "broken", validate) == done
    assert resumed.slope == whole.slope


def test_the_papers_schedule():
    rates = [loop.learning_rate(TrainConfig(), step, 1000) for step in (149, 2999, 3000, 6000)]
    assert rates == pytest.approx([2.5e-4, 5e-4, 4e-4, 3.2e-4])


def test_the_full_size_configuration_is_the_papers():
    preset = load_preset(str(EXPERIMENTS / "full-size" / "sub-gc-flickr30k.toml"))
    assert (preset.model.node_size, preset.model.lstm_size, preset.model.gcn_layers) == (
        1024,
        1000,
        2,
    )
    assert (preset.training.epochs, preset.training.batch) == (36, 64)


def test_every_experiment_differs_and_comparable_ones_have_the_same_budget():
    presets = [load_preset(str(path)) for path in EXPERIMENTS.glob("flickr8k/*.toml")]
    assert len(set(presets)) == len(presets) == 14
    assert len({(p.model.lstm_size, p.training.batch) for p in presets}) == 1
    budgets = {(t.pretrain_decoder, t.epochs, t.schedule) for t in (p.training for p in presets)}
    assert sorted(pretrained for pretrained, *_ in budgets) == [False, True]


def test_a_file_overrides_what_it_extends(tmp_path):
    (tmp_path / "mine.toml").write_text('extends = "cgrl"\n[model]\ndropout = 0.1')
    base = load_preset("cgrl")
    assert load_preset(str(tmp_path / "mine.toml")) == replace(
        base, model=replace(base.model, dropout=0.1)
    )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[model]\nwidth = 3", "unknown setting 'model.width'; known: node_size"),
        ("[model]\nsubgraphs = 'false'", "model.subgraphs is 'false', but .* boolean"),
        ("[model]\nconsensus = 'yes'", "should be 'none', 'aligned'"),
        ("[model]\nnode_size = true", "integer"),
        ("[model]\ndropout = -0.1", "dropout is -0.1, but .* or equal to 0"),
        ("[model]\ndropout = 2020-01-01", "number"),
        ("[training]\nbatch = 0", "batch"),
        ("extends = 'mine.toml'", "extends itself"),
        ("[model", "line 1|end of document"),
    ],
)
def test_a_bad_preset_names_its_file_and_cause(tmp_path, text, cause):
    (tmp_path / "mine.toml").write_text(text)
    with pytest.raises(DataError, match=f"mine.toml.*({cause})"):
        load_preset(str(tmp_path / "mine.toml"))
