"""The peak memory and the time of `scenecap evaluate` on many of our own records.

    python benchmarks/evaluate_memory.py [--photos 100000] [OPTIONS OF EVALUATE]

The records are made up, at the size of real ones: five captions and a graph of 36 nodes. Each photo
has five references. Prints one JSON line. Needs Linux, and 11 kB of temporary space a photo.
"""

import argparse
import json
import random
import resource
import subprocess
import sys
import tempfile
from itertools import accumulate
from pathlib import Path

from scenecap.results import Caption, Edge, Graph, Grounding, Node, Result

BOX = (10.5, 20.5, 300.5, 400.5)
WORDS = [
    f"{a}{b}{c}{d}" for a in "bdfgklmnprst" for b in "aeiou" for c in "bdlmnrst" for d in "aeo"
]
WORDS += [f"{word}{ending}" for ending in ("n", "s", "ng", "ld", "st", "r") for word in WORDS]
ZIPF = list(accumulate(1 / rank for rank in range(1, len(WORDS) + 1)))
GRAPH = Graph(
    tuple(Node(index, "fire hydrant", BOX, 0.512, ("small", "red")) for index in range(36)),
    tuple(Edge(index % 36, "in front of", index // 2, 0.512) for index in range(64)),
)


def sentence() -> str:
    return " ".join(random.choices(WORDS, cum_weights=ZIPF, k=12)) + "."


def caption() -> Caption:
    text = sentence()
    nouns = [(word, text.index(word)) for word in text.split()[1:10:3]]
    boxed = (Grounding(word, (at, at + len(word)), 0, BOX, 0.512) for word, at in nouns)
    return Caption(text, 0.512, (0, 1, 2), tuple(boxed))


def write_files(said: Path, references: Path, photos: int) -> None:
    record = Result(None, 640, 480, (), GRAPH).to_dict()
    with said.open("w") as records, references.open("w") as table:
        table.write("file_name,caption\n")
        for number in range(photos):
            path = f"photos/{number // 1000}/{number}.jpg"
            record |= {"path": path, "captions": [caption() for _ in range(5)]}
            records.write(json.dumps(record, default=vars) + "\n")
            table.writelines(f"{path},{sentence()}\n" for _ in range(5))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--photos", type=int, default=100_000)
    arguments, options = parser.parse_known_args()
    random.seed(0)
    with tempfile.TemporaryDirectory() as folder:
        said, references = Path(folder, "said.jsonl"), Path(folder, "references.csv")
        write_files(said, references, arguments.photos)
        command = ["scenecap", "evaluate", said, "--references", references, "--json", *options]
        scores = json.loads(subprocess.check_output([sys.executable, "-m", *command]))
        size = said.stat().st_size
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    figures = {"photos": scores["photos"], "file_mb": round(size / 1e6)}
    figures["peak_mb"] = round(usage.ru_maxrss * 1024 / 1e6)
    figures["cpu_seconds"] = round(usage.ru_utime + usage.ru_stime)
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
