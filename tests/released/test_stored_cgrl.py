"""A run that release 89b3232 began from its `cgrl` goes on, although those weights were replaced.

`stored_cgrl/training.json` is from BEGUN, stopped before its first save: a saved state is 90 MB.
"""

import json
import shutil
from pathlib import Path

import pytest

from scenecap.errors import ModelError
from tests.released.stored import STORED

BEGUN = "train captions.csv --val val.csv --device cpu --from cgrl --preset cgrl --epochs 1"


@pytest.fixture(autouse=True)
def as_the_release_left_it(tmp_path, monkeypatch):
    shutil.copytree(Path(__file__).with_name("stored_cgrl"), tmp_path / "begun")
    shutil.copytree(STORED / "photos", tmp_path / "photos")
    for table in ("captions.csv", "val.csv"):
        shutil.copy(STORED / table, tmp_path)
    monkeypatch.chdir(tmp_path)


def test_it_goes_on(invoke):
    assert invoke(*BEGUN.split(), "--out", "begun").exit_code == 0
    assert len(json.loads(Path("begun/training.json").read_bytes())["epochs"]) == 1


def test_it_still_refuses_other_captions(invoke):
    table = Path("captions.csv")
    table.write_text(table.read_text().replace("cup sits", "mug sits"))
    with pytest.raises(ModelError, match="other photos, captions or --from model"):
        invoke(*BEGUN.split(), "--out", "begun")
