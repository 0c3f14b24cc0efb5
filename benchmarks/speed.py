"""Time default, fast, the bare vision encoders and the peer in one run. Prints JSON.

    python -m benchmarks.speed PHOTO_FOLDER [--parts warm cold …] [--llama-server PROGRAM]

The contenders take turns on each photo, so that a slow spell of the machine slows them all.
"""

import argparse
import compileall
import json
import os
import platform
import re
import subprocess
import sys
import tempfile
import time
import venv
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from itertools import cycle, islice
from pathlib import Path
from statistics import median

import numpy as np
from PIL import Image

import scenecap
from scenecap.photos.finding import find_photos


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


def _middle(size: tuple[int, int]) -> list[list[float]]:
    return [[share * side for share in (0.25, 0.75) for side in size]]


def warm(photos: Sequence[Path], scratch: Path, llama: Callable | None) -> dict[str, object]:
    from benchmarks.peer import Peer
    from scenecap import Captioner

    default, fast = (Captioner.from_pretrained(name, device="cpu") for name in ("default", "fast"))
    peer, watch, family = Peer(), Watch(), default.family
    default.caption(photos[0]), fast.caption(photos[0]), peer.caption(photos[0])

    if llama:
        print("llama.cpp says:", *llama(photos[0]), file=sys.stderr)

    def afresh(path: Path, n: int) -> None:
        family.forget()
        default.caption(default.see(default.read(path)), n)

    for path in photos[1:]:
        watch("five captions", afresh, path, 5)
        watch("one caption", afresh, path, 1)
        photo = default.read(path)
        seen = watch("vision encoders", default.see, photo)
        watch("another region", default.caption, seen, 1, regions=_middle(photo.size))
        watch("detector", fast.family.detector.backbone, photo.image)
        family.forget()
        watch("reading the photo's tokens", family.tree, seen.image_tokens)
        watch("fast", fast.caption, path)
        watch("peer", peer.caption, path)
        for stage, seconds in peer.seconds.items():
            watch.seconds[f"peer's {stage}"].append(seconds)
        if llama:
            watch("llama.cpp", llama, path)
        for name, size in (("48 MP JPEG", (8000, 6000)), ("small JPEG", (640, 480))):
            watch(f"fast, {name}", fast.caption, _jpeg(path, size, scratch / "photo.jpg"))
    seconds = watch.medians()
    pairs = [
        ("peer", "five captions"),
        ("five captions", "vision encoders"),
        ("one caption", "vision encoders"),
        ("another region", "one caption"),
        ("peer", "fast"),
        ("fast, 48 MP JPEG", "fast, small JPEG"),
        *[("llama.cpp", "five captions")] * bool(llama),
    ]
    return {"seconds": seconds, "ratios": {f"{a} / {b}": seconds[a] / seconds[b] for a, b in pairs}}


def _process(*arguments: object, **environment: str) -> tuple[float, float]:
    """The seconds and the peak megabytes of a new Python process."""
    started = time.perf_counter()
    command = [sys.executable, "-m", *map(str, arguments)]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, env=os.environ | environment)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise subprocess.CalledProcessError(status, command)
    unit = 1 if sys.platform == "darwin" else 1024
    return time.perf_counter() - started, usage.ru_maxrss * unit / 1e6


def cold(photo: Path, runs: int) -> dict[str, object]:
    # pip compiles what it installs, but a checkout may have no bytecode.
    compileall.compile_dir(Path(scenecap.__file__).parent, quiet=2)
    commands = {
        name: ("scenecap", "caption", photo, "--model", name) for name in ("default", "fast")
    }
    commands["peer"] = ("benchmarks.peer", photo)
    medians = np.median([[_process(*c) for c in commands.values()] for _ in range(runs)], axis=0)
    found = {n: {"seconds": s, "megabytes": m} for n, (s, m) in zip(commands, medians, strict=True)}
    return found | {"peer / default": medians[2, 0] / medians[0, 0]}


def conversion(photo: Path, scratch: Path) -> dict[str, float]:
    """The first run, with the pretrained models downloaded but not yet converted."""
    cache = str(scratch / "cache")
    seconds, megabytes = _process("scenecap", "caption", photo, SCENECAP_CACHE=cache)
    return {"seconds": seconds, "megabytes": megabytes}


def folder(
    photos: Sequence[Path], model: str, counts: Sequence[int], scratch: Path
) -> dict[str, object]:
    found = {}
    for count in counts:
        (own := scratch / str(count)).mkdir()
        for number, path in enumerate(islice(cycle(photos), count)):
            (own / f"{number}{path.suffix}").write_bytes(path.read_bytes())
        out = scratch / f"{count}.jsonl"
        seconds, megabytes = _process("scenecap", "caption", own, "--model", model, "--out", out)
        found[f"{count} photos"] = {"seconds a photo": seconds / count, "megabytes": megabytes}
    return found


def install(scratch: Path) -> dict[str, float]:
    """The files of a new environment after `pip install .`, with pip's own and all bytecode."""
    venv.create(home := scratch / "venv", symlinks=True, with_pip=True)
    command = [home / "bin" / "pip", "install", "-c", "constraints.txt", "."]
    subprocess.run(command, cwd=Path(__file__).parent.parent, stdout=sys.stderr, check=True)
    return {"megabytes": sum(path.lstat().st_size for path in home.rglob("*")) / 1e6}


def processor() -> str:
    if not (path := Path("/proc/cpuinfo")).exists():
        return platform.processor()
    name = re.search(r"model name\s*: (.*)", about := path.read_text())
    return f"{name[1] if name else platform.machine()}, {'' if 'vnni' in about else 'no '}VNNI"


def main() -> None:
    parts = ("install", "cold", "conversion", "folder", "warm", "batching")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path)
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument("--count", type=int, default=10, help="photos for warm and batching")
    parser.add_argument("--cold-runs", type=int, default=3)
    parser.add_argument("--folder-model", default="default")
    parser.add_argument("--folders", type=int, nargs="+", default=(100, 300), help="their sizes")
    parser.add_argument("--llama-server", type=Path, help="llama.cpp's; needs the package gguf")
    arguments = parser.parse_args()
    photos, found = list(islice(find_photos(arguments.photos), 300)), {"processor": processor()}
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as running:
        if "install" in arguments.parts:
            found["install"] = install(Path(scratch))
        # Child processes first: a child's peak memory starts from its parent's.
        if "cold" in arguments.parts:
            found["cold"] = cold(photos[0], arguments.cold_runs)
        if "conversion" in arguments.parts:
            found["conversion"] = conversion(photos[0], Path(scratch))
        if "folder" in arguments.parts:
            found["folder"] = folder(
                photos, arguments.folder_model, arguments.folders, Path(scratch)
            )
        if "warm" in arguments.parts:
            llama = None
            if arguments.llama_server:
                from benchmarks.llama_peer import llama_peer

                llama = running.enter_context(llama_peer(arguments.llama_server, Path(scratch)))
            found["warm"] = warm(photos[: arguments.count + 1], Path(scratch), llama)
            encoders = found["warm"]["seconds"]["vision encoders"]
            for row in found.get("folder", {}).values():
                row["a photo / vision encoders"] = row["seconds a photo"] / encoders
        if "batching" in arguments.parts:  # Last, as it holds the process to one thread.
            from benchmarks.batching import batching

            found["batching"] = batching(photos[: arguments.count + 1])
    print(
        json.dumps(
            json.loads(json.dumps(found), parse_float=lambda x: round(float(x), 3)), indent=1
        )
    )


if __name__ == "__main__":
    main()
