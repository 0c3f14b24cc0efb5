"""Time the models' passes for five captions on a GPU, beside the peer's. Prints JSON.

    python -m benchmarks.gpu record PHOTO_FOLDER TRACE
    python -m benchmarks.gpu replay TRACE [--device cuda]

The passes are recorded on a CPU, so every device does the same work, whatever it would have
written. The search and the checks between them are not timed.
"""

import argparse
import io
import json
import lzma
import pickle
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import islice
from pathlib import Path
from statistics import median

import numpy as np
from PIL import Image

from benchmarks.peer import Peer
from benchmarks.speed import Watch
from scenecap import Captioner
from scenecap.models.writer_family import WriterFamily
from scenecap.photos.finding import find_photos
from scenecap.vlm.smolvlm.tree import Growth, LanguageModel, Prediction

_ROUNDS = 3


class Recorder:
    """A language model that notes each pass. Of its cache only the shape is kept."""

    def __init__(self, model: LanguageModel) -> None:
        self._model, self.passes = model, list[tuple[Growth, tuple[int, ...]]]()

    def __call__(self, growth: Growth) -> Prediction:
        self.passes.append((replace(growth, past=None), growth.past.shape))
        return self._model(growth)


def record(photos: Sequence[Path]) -> Iterator[tuple]:
    """Each photo's file, the writer's passes, and the peer's captions."""
    captioner, peer = Captioner.from_pretrained("default", device="cpu"), Peer()
    model = captioner.family.language_model
    for path in photos:
        captioner.family.language_model = recorder = Recorder(model)
        captioner.caption(path)
        yield path.read_bytes(), recorder.passes, peer.caption(path)[0]


def _again(family: WriterFamily, file: bytes, passes: Sequence[tuple]) -> None:
    photo = Image.open(io.BytesIO(file)).convert("RGB")
    family.detector.backbone(photo)
    family.vision_encoder(photo)
    for growth, shape in passes:
        family.language_model(replace(growth, past=np.zeros(shape, np.float32)))


def replay(trace: Sequence[tuple], device: str) -> dict[str, float]:
    family, peer = Captioner.from_pretrained("default", device=device).family, Peer(device)
    seconds, at_once = [], family.abilities.at_once
    for _ in range(1 + _ROUNDS):
        watch = Watch()
        for file, passes, captions in trace:
            watch("scenecap", _again, family, file, passes)
            watch("peer", peer.caption, io.BytesIO(file), captions)
        started = time.perf_counter()
        with ThreadPoolExecutor(at_once) as pool:
            done = list(pool.map(lambda one: _again(family, *one[:2]), [*trace] * at_once))
        folder = (time.perf_counter() - started) / len(done)
        seconds.append(watch.medians() | {f"scenecap, {at_once} at once": folder})
    # The first round only warms up.
    return {name: round(median(own[name] for own in seconds[1:]), 3) for name in seconds[0]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    recording, replaying = commands.add_parser("record"), commands.add_parser("replay")
    recording.add_argument("photos", type=Path)
    recording.add_argument("--count", type=int, default=8)
    replaying.add_argument("--device", default="cuda")
    for command in (recording, replaying):
        command.add_argument("trace", type=Path, help="a pickle: replay only your own")
    arguments = parser.parse_args()
    if arguments.command == "record":
        trace = list(record(list(islice(find_photos(arguments.photos), arguments.count))))
        arguments.trace.write_bytes(lzma.compress(pickle.dumps(trace)))
    else:
        trace = pickle.loads(lzma.decompress(arguments.trace.read_bytes()))
        print(json.dumps(replay(trace, arguments.device), indent=1))


if __name__ == "__main__":
    main()
