"""The folder `stored/`: what release c2fcd9c wrote, and the commands that wrote it.

Files that are mostly or wholly a shipped file are too large to commit again. `borrowed.json` gives
each as slices of the shipped one, with the SHA-256 of what the release wrote.
"""

import hashlib
import json
import shutil
from functools import cache
from pathlib import Path

import scenecap

STORED = Path(__file__).with_name("stored")
WORKING_FOLDER = b"<working folder>"
"""Stands for the absolute path that resumable runs note."""

_DATA = "captions.csv --val val.csv --device cpu"
MODELS = {
    "default": f"train {_DATA} --preset presets/default.toml",
    "sub-gc": f"train {_DATA} --preset presets/sub-gc.toml",
    "full-gc": f"train {_DATA} --preset presets/full-gc.toml",
    "cgrl": f"train {_DATA} --preset presets/cgrl.toml",
    # Five times over, as a new noun needs five photos to become a label of the detector.
    "fine-tuned": f"train {'style.csv ' * 5} --val style-val.csv --device cpu "
    "--from models/default --preset presets/fine-tune.toml",
}
BEGUN = {
    "no-preset": f"train {_DATA} --epochs 1",
    "from-default": f"train {_DATA} --epochs 1 --from default",
}
"""Stopped before their first save: at the shipped width a saved state is over 50 MB."""
FOLDER_RUNS = {
    "captions.jsonl": "caption photos --out captions.jsonl --resume",
    "metadata.jsonl": "caption photos --out metadata.jsonl --resume",
}
BATCH = "batch photos --out batch --workers 1 --resume"
FEATURES = "batch photos --out features --workers 1 --features --format parquet --resume"
EVALUATE = "evaluate finished.jsonl --references val.csv --json"


def sha256(data):
    return hashlib.sha256(data).hexdigest()


def in_json(folder):
    return json.dumps(str(folder))[1:-1].encode()


@cache
def shipped():
    """The package's model files by their SHA-256, wherever it keeps them."""
    files = Path(scenecap.__file__).parent.rglob("*")
    return {sha256(f.read_bytes()): f for f in files if f.suffix in (".json", ".safetensors")}


def unpack(folder):
    """Put everything into `folder` as the release left it."""
    shutil.copytree(STORED, folder, dirs_exist_ok=True)
    for path in [*folder.glob("*.settings"), *folder.glob("*/_plan")]:
        path.write_bytes(path.read_bytes().replace(WORKING_FOLDER, in_json(folder)))
    for name, recipe in json.loads((STORED / "borrowed.json").read_bytes()).items():
        assert recipe["source"] in shipped(), f"the release's {Path(name).name} no longer ships"
        source = shipped()[recipe["source"]].read_bytes()
        data = b"".join(
            bytes.fromhex(piece) if isinstance(piece, str) else source[slice(*piece)]
            for piece in recipe["pieces"]
        )
        assert sha256(data) == recipe["sha256"], name
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(data)
