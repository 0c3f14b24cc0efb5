"""Write `stored/` with the code of release c2fcd9c.

    git worktree add ../release c2fcd9c
    PYTHONPATH=../release/src python -m tests.released.make

Never run it with newer code to make a test pass: users cannot make their files again.
"""

import io
import json
import logging
import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import chdir, redirect_stdout
from pathlib import Path

from PIL import Image
from safetensors.numpy import load_file

import scenecap
from scenecap.cli.app import app
from tests.released import stored

EXAMPLES = Path(__file__).parents[2] / "examples"
RELEASE = "6c94c438cbe10a5e3d6669dabe98ac187f8873a49f27fe9175f1aa25bc584661"
"""SHA-256 of the release's Python files, in order of path."""
CROPS = {
    "cup-1": ("coffee", (0, 0, 600, 400)),
    "cup-2": ("coffee", (30, 0, 570, 400)),
    "woman-1": ("astronaut", (0, 0, 512, 512)),
    "woman-2": ("astronaut", (0, 0, 480, 490)),
}
CAPTIONS = {"cup": "A cup sits on a table.", "woman": "The woman smiles."}
STYLE = {"cup": "Behold a ristretto on a table.", "woman": "Behold the woman."}
TINY = """[model]
node_size = 8
word_size = 8
lstm_size = 8
attention_size = 4
dropout = 0

[training]
batch = 1
epochs = 40
learning_rate = 0.03
"""
STOPPED = {"default": ("Stage: self-critical", "Epoch 2 of"), "cgrl": ("Epoch 31 of",)}
"""The lines of the log after which each run is interrupted."""


class Interrupt(logging.Handler):
    """Presses Ctrl-C once the log has had each of these lines, in order."""

    def __init__(self, lines):
        super().__init__()
        self.lines = list(lines)

    def emit(self, record):
        if self.lines and record.getMessage().startswith(self.lines[0]):
            del self.lines[0]
            if not self.lines:
                raise KeyboardInterrupt


def run(command, stop_at=()):
    log, handler = logging.getLogger("scenecap"), Interrupt(stop_at)
    log.setLevel(logging.INFO)
    log.addHandler(handler)
    with redirect_stdout(io.StringIO()) as printed:
        status = app(command.split(), standalone_mode=False)
    log.removeHandler(handler)
    assert status == (130 if stop_at else None), (command, status)
    return printed.getvalue()


def write_json(path, value):
    Path(path).write_text(json.dumps(value, indent=1) + "\n")


def write_inputs():
    for folder in ("photos", "presets"):
        Path(folder).mkdir()
    for name, (example, box) in CROPS.items():
        photo = Image.open(EXAMPLES / f"{example}.jpg").crop(box)
        photo.thumbnail((256, 256))
        photo.save(f"photos/{name}.jpg", quality=80)
    tables = {"captions": (1, CAPTIONS), "val": (2, CAPTIONS)}
    for name, (number, texts) in (tables | {"style": (1, STYLE), "style-val": (2, STYLE)}).items():
        rows = "".join(f"photos/{thing}-{number}.jpg,{text}\n" for thing, text in texts.items())
        Path(f"{name}.csv").write_text(f"file_name,caption\n{rows}")
    for name in ("default", "sub-gc", "full-gc", "cgrl"):
        Path(f"presets/{name}.toml").write_text(f'extends = "{name}"\n\n{TINY}')
    Path("presets/fine-tune.toml").write_text(
        'extends = "fine-tune"\n\n[training]\nepochs = 24\nbatch = 2\nlearning_rate = 0.03\n'
    )


def first_caption(folder, photo):
    """Checked to outlast noise in the photo, so that it outlasts a processor's rounding too."""
    captioner = scenecap.Captioner.from_pretrained(folder, device="cpu")
    caption = captioner.caption(photo).to_dict()["captions"][0]
    for quality in (70, 90):
        Image.open(photo).save(noisy := io.BytesIO(), "JPEG", quality=quality)
        text = captioner.caption(noisy.getvalue()).captions[0].text
        assert text == caption["text"], (folder, photo, text, caption["text"])
    return caption


def write_models():
    captions = {}
    for name, command in stored.MODELS.items():
        run(f"{command} --out models/{name}")
        for state in Path("models", name).glob("*.state"):  # The stopped runs have these.
            state.unlink()
        photos = [f"photos/{thing}-1.jpg" for thing in CAPTIONS]
        captions[name] = {photo: first_caption(f"models/{name}", photo) for photo in photos}
        assert len({caption["text"] for caption in captions[name].values()}) == 2, captions[name]
    assert "ristretto" in Path("models/fine-tuned/heads.json").read_text()
    for name, lines in STOPPED.items():
        run(f"{stored.MODELS[name]} --out stopped/{name}", lines)
    for name, command in stored.BEGUN.items():
        run(f"{command} --out begun/{name}", ["Stage: captions"])
    scenecap.Captioner.from_pretrained(device="cpu").save_pretrained("models/saved")
    return captions


def write_results():
    for name, command in stored.FOLDER_RUNS.items():
        run(command)
        lines = Path(name).read_bytes().splitlines(keepends=True)
        if name == "captions.jsonl":
            shutil.copy(name, "finished.jsonl")
        Path(name).write_bytes(b"".join(lines[:2]) + lines[2][:40])  # As a kill leaves it.
    for command in (stored.BATCH, stored.FEATURES):
        subprocess.run([sys.executable, "-m", "scenecap", *command.split()], check=True)
    for number in (2, 3):
        Path(f"batch/part-{number:06d}.jsonl").unlink()
    run("graph photos/cup-1.jpg --out graph.json")
    return {
        "graph": json.loads(run("caption graph.json --from-graph --format jsonl")),
        "scores": json.loads(run(stored.EVALUATE)),
    }


def pieces_of(data, source):
    """`data` as slices of the tensors in `source`, with hexadecimal bytes between them."""
    whole = source.read_bytes()
    if data == whole:
        return [[0, len(whole)]]
    tensors = [array.tobytes() for array in load_file(source).values() if array.nbytes > 256]
    pieces, done = [], 0
    for start, tensor in sorted((data.find(tensor), tensor) for tensor in tensors):
        if start >= done:
            found = whole.find(tensor)
            pieces += [data[done:start].hex(), [found, found + len(tensor)]]
            done = start + len(tensor)
    return [piece for piece in (*pieces, data[done:].hex()) if piece]


def pack(folder):
    """The reverse of `stored.unpack`."""
    # TensorBoard names its files after the host, and scenecap never reads them.
    for path in [
        *folder.rglob("tensorboard"),
        folder / "cache/detectors",
        folder / "cache/decoders",
    ]:
        shutil.rmtree(path)
    for path in list(folder.rglob("*.lock")):
        path.unlink()
    for path in [*folder.glob("*.settings"), *folder.glob("*/_plan")]:
        path.write_bytes(path.read_bytes().replace(stored.in_json(folder), stored.WORKING_FOLDER))
    digests = {path.name: digest for digest, path in stored.shipped().items()}
    borrowed = {}
    for path in sorted(path for path in folder.rglob("*") if path.name in digests):
        data, source = path.read_bytes(), digests[path.name]
        if stored.sha256(data) == source or path.name == "heads.safetensors":
            pieces = pieces_of(data, stored.shipped()[source])
            recipe = {"sha256": stored.sha256(data), "source": source, "pieces": pieces}
            borrowed[path.relative_to(folder).as_posix()] = recipe
            path.unlink()
    write_json(folder / "borrowed.json", borrowed)
    (folder / ".gitattributes").write_text("* -text -diff\n")
    shutil.rmtree(stored.STORED, ignore_errors=True)
    shutil.copytree(folder, stored.STORED)


def main():
    sources = sorted(Path(scenecap.__file__).parent.rglob("*.py"))
    if stored.sha256(b"".join(path.read_bytes() for path in sources)) != RELEASE:
        sys.exit(f"{scenecap.__file__} is not the release's; set PYTHONPATH")
    with tempfile.TemporaryDirectory() as name, chdir(name):
        os.environ["SCENECAP_CACHE"] = str(Path.cwd() / "cache")
        write_inputs()
        write_json("expected.json", {"captions": write_models(), **write_results()})
        pack(Path.cwd())


if __name__ == "__main__":
    main()
