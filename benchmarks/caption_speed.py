"""Time five grounded captions against the bare detector pass, in one run.

python benchmarks/caption_speed.py PHOTO_FOLDER
"""

import argparse
import time
from itertools import islice
from pathlib import Path
from statistics import median

from scenecap import Captioner
from scenecap.vision.backbone import BackboneSettings
from scenecap.vision.photo_files import find_photos
from scenecap.vision.photos import read_photo


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path)
    parser.add_argument("--count", type=int, default=30)
    arguments = parser.parse_args()
    captioner, backbone = Captioner.from_pretrained(device="cpu"), BackboneSettings().load()
    jobs = {"detector": lambda path: backbone(read_photo(path)), "captions": captioner.caption}
    seconds: dict[str, list[float]] = {name: [] for name in jobs}
    for path in islice(find_photos(arguments.photos), arguments.count):
        for name, job in jobs.items():
            started = time.perf_counter()
            job(path)
            seconds[name].append(time.perf_counter() - started)
    detector, captions = (median(times) for times in seconds.values())
    print(f"detector {detector:.3f} s, five captions {captions:.3f} s: {captions / detector:.2f}×")


if __name__ == "__main__":
    main()
