"""Time scenecap, its bare detector and the peer in one run. Prints JSON.

    python -m benchmarks.speed PHOTO_FOLDER [--parts warm cold folder]

The contenders take turns on each photo, so that a slow spell of the machine slows them all.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import cycle, islice
from pathlib import Path
from statistics import median

import numpy as np
from PIL import Image

from scenecap.photos.finding import find_photos

_COLD_RUNS = 3
_FOLDERS = (300, 3000)


class Watch:
    def __init__(self) -> None:
        self.seconds: dict[str, list[float]] = defaultdict(list)

    def __call__(self, name: str, job: Callable, *arguments: object, **options: object):
        started = time.perf_counter()
        result = job(*arguments, **options)
        self.seconds[name].append(time.perf_counter() - started)
        return result

    def medians(self) -> dict[str, float]:
        return {name: median(times) for name, times in self.seconds.items()}


def _jpeg(path: Path, size: tuple[int, int], out: Path) -> Path:
    """Enlarged, with a sensor's noise: without it the file would be too small and too easy."""
    pixels = np.asarray(Image.open(path).convert("RGB").resize(size), np.int16)
    pixels += np.random.default_rng(0).integers(-5, 6, (size[1], size[0], 1), np.int16)
    Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(out, quality=90)
    return out


def warm(photos: Sequence[Path], peer_photos: int, scratch: Path) -> dict[str, object]:
    from benchmarks.peer import Peer
    from scenecap import Captioner

    captioner, peer, watch = Captioner.from_pretrained("fast", device="cpu"), Peer(), Watch()
    model = captioner.family.describer
    captioner.caption(photos[0]), peer.caption(photos[0])
    for number, path in enumerate(photos[1:]):
        result = watch("scenecap", captioner.caption, path)
        middle = [share * side for share in (0.25, 0.75) for side in (result.width, result.height)]
        watch("another region", captioner.caption, path, regions=[middle])
        photo = watch("reading", captioner.read, path)
        tokens = watch("detector", captioner.family.backbone, photo.image)
        graph, _ = watch("scene graph", model.heads.scene_graph, tokens)
        watch("five captions", model.describe, [graph], 5, model.decoding)
        if number < peer_photos:
            watch("peer", peer.caption, path)
            for stage, seconds in peer.seconds.items():
                watch.seconds[f"peer's {stage}"].append(seconds)
            for name, size in (("48 MP JPEG", (8000, 6000)), ("small JPEG", (640, 480))):
                watch(name, captioner.caption, _jpeg(path, size, scratch / "photo.jpg"))
    seconds = watch.medians()
    pairs = [("peer", "scenecap"), ("scenecap", "detector"), ("another region", "scenecap")]
    ratios = {
        f"{a} / {b}": seconds[a] / seconds[b] for a, b in (*pairs, ("48 MP JPEG", "small JPEG"))
    }
    megabytes = _jpeg(photos[1], (8000, 6000), scratch / "photo.jpg").stat().st_size / 1e6
    return {"seconds": seconds, "ratios": ratios, "megabytes of a 48 MP JPEG": megabytes}


def _process(*arguments: object) -> tuple[float, float]:
    """The seconds and the peak megabytes of a new Python process."""
    started = time.perf_counter()
    command = [sys.executable, "-m", *map(str, arguments)]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise subprocess.CalledProcessError(status, command)
    return time.perf_counter() - started, usage.ru_maxrss / (
        1e6 if sys.platform == "darwin" else 1e3
    )


def cold(photo: Path) -> dict[str, object]:
    commands = {"scenecap": ("scenecap", "caption", photo), "peer": ("benchmarks.peer", photo)}
    runs = np.median([[_process(*c) for c in commands.values()] for _ in range(_COLD_RUNS)], axis=0)
    found = {n: {"seconds": s, "megabytes": m} for n, (s, m) in zip(commands, runs, strict=True)}
    return found | {"peer / scenecap": runs[1, 0] / runs[0, 0]}


def folder(photos: Sequence[Path], scratch: Path) -> dict[str, object]:
    found = {}
    for count in _FOLDERS:
        (scratch / str(count)).mkdir()
        for number, path in enumerate(islice(cycle(photos), count)):
            (scratch / str(count) / f"{number}{path.suffix}").write_bytes(path.read_bytes())
        out = scratch / f"{count}.jsonl"
        seconds, megabytes = _process("scenecap", "caption", scratch / str(count), "--out", out)
        found[f"{count} photos"] = {"seconds a photo": seconds / count, "megabytes": megabytes}
    return found


def main() -> None:
    parts = ("cold", "folder", "warm")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, help="at least 300 of them")
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument("--count", type=int, default=40, help="photos for the warm timings")
    parser.add_argument("--peer-count", type=int, default=6)
    arguments = parser.parse_args()
    photos, found = list(islice(find_photos(arguments.photos), _FOLDERS[0])), {}
    with tempfile.TemporaryDirectory() as scratch:
        # Child processes first: a child's peak memory starts from its parent's.
        if "cold" in arguments.parts:
            found["cold"] = cold(photos[0])
        if "folder" in arguments.parts:
            found["folder"] = folder(photos, Path(scratch))
        if "warm" in arguments.parts:
            found["warm"] = warm(photos[: arguments.count + 1], arguments.peer_count, Path(scratch))
    print(
        json.dumps(
            json.loads(json.dumps(found), parse_float=lambda x: round(float(x), 3)), indent=1
        )
    )


if __name__ == "__main__":
    main()
