"""Have two models' captions read blind beside their photos. The marks are model-labelled.

    python -m experiments.reading DATA OUT --lists WORK OTHER_WORK [--split val] [--count 34]
    python -m experiments.reading DATA OUT --candidates WORK
    python -m experiments.reading DATA OUT

WORK is a folder of `experiments.writer`, with the part `five` or `candidates`. The first two forms
lay out each reader's folder in OUT. Once the readers have written marks.txt there, as
scripts/writer/marking.md tells them to, the third prints the figures.
"""

import argparse
import json
import random
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean

from experiments.reliability import binned
from experiments.writer.figures import auc
from scenecap.captioning.review import LOW_SCORE
from scripts.writer.sampling import read_batch, write_batch
from scripts.writer.sources import Sources, shuffled

DATASETS = ("subjects", "rooms", "coco")


def _photos(sources: Sources, dataset: str, split: str, count: int) -> list[str]:
    by_file = {Path(name).name: name for name in sources.scenes(dataset, split)}
    return [by_file[file] for file in shuffled(by_file)[:count]]


def _said(work: Path, name: str, part: str) -> list[dict]:
    kept = work / name.partition("/")[0] / f"{Path(name).stem}.json"
    return json.loads(kept.read_bytes())[part]


def _lists(works: list[Path], name: str) -> Iterator[dict]:
    for letter, work in zip("AB", random.Random(name).sample(works, 2), strict=True):
        for place, own in enumerate(_said(work, name, "five")):
            about = {"about": ["part"] * bool(place), "list": letter, "model": str(work)}
            yield about | {"text": own["text"], "score": own["score"]}


def _share(sentences: list[dict], marks: str, total: int | None = None) -> float:
    return 100 * sum(own["mark"] in marks for own in sentences) / (total or len(sentences))


def _scores(sentences: list[dict]) -> dict:
    true, false = ([s["score"] for s in sentences if (s["mark"] != "F") == t] for t in (1, 0))
    curve = binned([(own["score"], own["mark"] != "F") for own in sentences], (0.4, 0.6, 0.75, 0.9))
    return {"sentences": len(sentences), "auc": auc(true, false), "true by score": curve}


def figures(rows: list[dict]) -> dict:
    everything = [own for row in rows for own in row["sentences"]]
    found = {}
    for model in sorted({own["model"] for own in everything if "model" in own}):
        said = [own for own in everything if own["model"] == model]
        first, later = ([own for own in said if bool(own["about"]) == part] for part in (0, 1))
        lists = ({own["list"] for own in row["sentences"] if own["model"] == model} for row in rows)
        low = [own for own in first if own["score"] < LOW_SCORE]
        found[model] = _scores(said) | {
            "first true": _share(first, "GD", len(rows)),
            "first good": _share(first, "G", len(rows)),
            "no caption": len(rows) - len(first),
            "low score": len(low),
            "false first": sum(own["mark"] == "F" for own in first),
            "false first with a low score": sum(own["mark"] == "F" for own in low),
            "later true": _share(later, "GD"),
            "later good": _share(later, "G"),
            "later a photo": len(later) / len(rows),
            "good later a photo": _share(later, "G", len(rows)) / 100,
            "preferred": 100
            * fmean(r["preferred"] in own for r, own in zip(rows, lists, strict=True)),
        }
    return {"photos": len(rows)} | (found or _scores(everything))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--lists", type=Path, nargs=2)
    parser.add_argument("--candidates", type=Path)
    parser.add_argument("--split", default="test")
    parser.add_argument("--count", type=int, default=60, help="photos of each dataset")
    arguments = parser.parse_args()
    if not (arguments.lists or arguments.candidates):
        rows = [row for folder in sorted(arguments.out.iterdir()) for row in read_batch(folder)]
        text = json.dumps(figures(rows))
        return print(json.dumps(json.loads(text, parse_float=lambda x: round(float(x), 2))))
    sources = Sources(arguments.data)
    for dataset in DATASETS:
        rows = []
        for name in _photos(sources, dataset, arguments.split, arguments.count):
            lists = arguments.lists and [*_lists(arguments.lists, name)]
            said = lists if arguments.lists else _said(arguments.candidates, name, "candidates")
            rows.append({"file_name": name, "sentences": said})
        write_batch(arguments.data, rows, arguments.out / dataset, across=1)


if __name__ == "__main__":
    main()
