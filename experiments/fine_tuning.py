"""The fine-tuning tutorial's data and figures. Prints JSON.

    python -m experiments.fine_tuning DATA WORK

COCO captions are rewritten by rule in a house style with words of its own. The shipped model is
fine-tuned on 300 training photos, and scored before and after on 100 test photos.
"""

import argparse
import csv
import json
import re
import subprocess
import sys
import time
from pathlib import Path

from scenecap import Captioner
from scenecap.datasets.load import locate_photos, read_dataset
from scenecap.metrics.cider import cider

_TRAIN, _TEST = 300, 100
_WORDS = {"man": "chap", "men": "chaps", "woman": "lass", "dog": "pooch", "truck": "lorry"}
_WORDS |= {"next to": "alongside", "on top of": "atop", "holding": "clutching"}
_NEW = re.compile(rf"\b({'|'.join(_WORDS.values())})\b")
_OPENING = "Archive print showing "
EXAMPLES = Path(__file__).parent.parent / "examples"


def house_style(caption: str) -> str:
    old = re.compile(rf"\b({'|'.join(_WORDS)})\b")
    return _OPENING + old.sub(lambda found: _WORDS[found[0]], caption.strip().lower())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="holds coco/")
    parser.add_argument("work", type=Path, help="a new folder")
    arguments = parser.parse_args()
    coco, work = arguments.data / "coco", arguments.work
    splits = locate_photos(read_dataset(coco, ("train", "test")), coco)
    train, test = (
        splits["train"][:: len(splits["train"]) // _TRAIN][:_TRAIN],
        splits["test"][:_TEST],
    )

    work.mkdir(parents=True)
    with (work / "captions.csv").open("w", newline="", encoding="utf-8") as file:
        rows = [(scene.path.name, house_style(scene.references[0].text)) for scene in train]
        csv.writer(file).writerows([("file", "caption"), *rows])
    command = [
        sys.executable,
        "-m",
        "scenecap",
        "train",
        work / "captions.csv",
        "--from",
        "fast",
    ]
    started = time.monotonic()
    subprocess.run([*command, "--images", coco / "images", "--out", work / "model"], check=True)
    found: dict[str, object] = {"seconds": round(time.monotonic() - started)}

    references = [[house_style(r.text) for r in scene.references] for scene in test]
    for name, model in (("before", "fast"), ("after", work / "model")):
        captioner = Captioner.from_pretrained(model)
        results = [captioner.caption(path, 1) for path in (s.path for s in test)]
        said = [" ".join(caption.text for caption in result.captions) for result in results]
        found[name] = {
            "cider": round(cider(said, references), 1),
            "with the opening": sum(text.startswith(_OPENING) for text in said),
            "with a house word": sum(bool(_NEW.search(text.lower())) for text in said),
            "with a word it replaces": sum(
                house_style(text) != _OPENING + text.lower() for text in said
            ),
            "examples": [
                caption.text
                for path in sorted(EXAMPLES.glob("*.jpg"))
                for caption in captioner.caption(path, 1).captions
            ],
        }
    print(json.dumps(found, indent=1))


if __name__ == "__main__":
    main()
