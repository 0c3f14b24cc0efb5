import json
import shutil
from pathlib import Path

import pytest
from typer.testing import CliRunner

from scenecap.cli.app import app


@pytest.fixture
def run():
    """The program, in this process."""
    return lambda command: CliRunner().invoke(app, command, catch_exceptions=False)


@pytest.fixture(scope="session")
def record(captioner, coffee):
    return captioner.caption(coffee, 2).to_dict()


@pytest.fixture
def saved(tmp_path, monkeypatch, coffee, record):
    """A working folder with photos/a.jpg, photos/b.jpg and their records in saved.jsonl."""
    monkeypatch.chdir(tmp_path)
    Path("photos").mkdir()
    lines = []
    for path in ("photos/a.jpg", "photos/b.jpg"):
        shutil.copy(coffee, path)
        lines.append(json.dumps(record | {"path": path}) + "\n")
    Path("saved.jsonl").write_text("".join(lines))
    return Path("saved.jsonl")
