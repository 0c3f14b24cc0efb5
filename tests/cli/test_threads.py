"""`--threads` and `--device` reach the model in every command that runs one."""

from pathlib import Path

import pytest

from scenecap import ModelError, captioner
from scenecap.evaluation import generation


@pytest.mark.parametrize(
    "command",
    [
        "caption a.jpg",
        "ground a.jpg --text cup",
        "graph a.jpg",
        "serve --port 0",
        "evaluate said.csv --images .",
        "evaluate --references said.csv",
    ],
)
def test_the_model_is_loaded_with_what_was_asked(run, tmp_path, monkeypatch, command):
    def load(folder, device, threads, **_):
        raise ModelError(f"{device} with {threads}")

    monkeypatch.chdir(tmp_path)
    Path("a.jpg").touch()
    Path("said.csv").write_text("a.jpg,A cup")
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    for module in (captioner, generation):
        monkeypatch.setattr(module, "load_family", load)
        monkeypatch.setattr(module, "find_device", str.upper)
    with pytest.raises(ModelError, match="CPU with 1"):
        run(f"{command} --model fast --device cpu --threads 1")
