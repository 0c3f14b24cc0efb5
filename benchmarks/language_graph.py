"""Measure noun finding, the caption parser and the tuple F1 metric against people's labels.

python benchmarks/language_graph.py --entities FOLDER --factual test.csv --flickr8k FOLDER
"""

import argparse
import time
from collections import Counter, defaultdict
from itertools import accumulate
from pathlib import Path
from statistics import fmean

from scipy.stats import kendalltau

from scenecap.datasets.load import read_dataset
from scenecap.files.text import read_text
from scenecap.language.factual import lemmatised, read_factual
from scenecap.language.nouns import find_nouns
from scenecap.language.parser import Fact, parse_caption
from scenecap.language.tokens import tokenize
from scenecap.metrics.cider import Cider
from scenecap.metrics.tuples import tuple_f1_each


def measure_nouns(folder: Path, split: str) -> None:
    """A noun is right if its head is the last word of a phrase that is not marked "notvisual"."""
    scenes = read_dataset(folder, (split,))[split]
    references = [reference for scene in scenes for reference in scene.references]
    words = [[tokenize(word) for word in reference.text.split()] for reference in references]
    captions = [[token for word in caption for token in word] for caption in words]
    start = time.process_time()
    found = [{noun.head for noun in find_nouns(tokens)} for tokens in captions]
    middle = time.process_time()
    for reference in references:
        parse_caption(reference.text)
    end = time.process_time()
    counts: Counter[str] = Counter()
    for reference, caption, heads in zip(references, words, found, strict=True):
        ends = [0, *accumulate(map(len, caption))]
        visual = {ends[p.end] - 1 for p in reference.phrases if p.kind != "notvisual"}
        boxed = {ends[p.end] - 1 for p in reference.phrases if p.boxes}
        counts.update(found=len(heads), right=len(heads & visual))
        counts.update(boxed=len(boxed), recalled=len(heads & boxed))
    print(f"Entities {split}, {len(captions)} captions")
    print(f"  noun precision           {100 * counts['right'] / counts['found']:.1f}")
    print(f"  recall of boxed phrases  {100 * counts['recalled'] / counts['boxed']:.1f}")
    print(f"  find_nouns               {len(captions) / (middle - start):.0f} captions/s")
    print(f"  parse_caption            {len(captions) / (end - middle):.0f} captions/s")


def f1(ours: set[Fact], theirs: set[Fact]) -> float:
    return 200 * len(ours & theirs) / (len(ours) + len(theirs) or 1)


def measure_parser(table: Path) -> None:
    rows = read_factual(read_text(table))
    pairs = [(parse_caption(caption).facts(), lemmatised(facts)) for caption, facts in rows]
    print(f"FACTUAL {table.name}, {len(rows)} captions")
    print(f"  tuple F1                 {fmean(f1(*pair) for pair in pairs):.1f}")
    print(f"  whole graph right        {fmean(100 * (a == b) for a, b in pairs):.1f}")
    for size, kind in enumerate(("objects", "attributes", "relations"), 1):
        ours, theirs = (
            {(str(n), *fact) for n, facts in enumerate(side) for fact in facts if len(fact) == size}
            for side in zip(*pairs, strict=True)
        )
        print(f"  {kind + ', pooled F1':25}{f1(ours, theirs):.1f}")


def measure_agreement(folder: Path) -> None:
    """Kendall's tau-c, each rating a point, without candidates that are their own reference."""
    lines = read_text(folder / "Flickr8k.token.txt").splitlines()
    captions = dict(line.split("\t") for line in lines if line)
    by_photo = defaultdict(list)
    for key, caption in captions.items():
        by_photo[key.partition("#")[0]].append(caption)
    rows = [line.split() for line in read_text(folder / "ExpertAnnotations.txt").splitlines()]
    rows = [row for row in rows if row and row[1].partition("#")[0] != row[0]]
    candidates = [captions[row[1]] for row in rows]
    references = {row[0]: [tokenize(text) for text in by_photo[row[0]]] for row in rows}
    cider = Cider.from_corpus(references.values())
    scores = {
        "tuple F1": list(tuple_f1_each(candidates, [by_photo[row[0]] for row in rows])),
        "CIDEr": [cider.score(tokenize(captions[row[1]]), references[row[0]]) for row in rows],
    }
    ratings = [int(rating) for row in rows for rating in row[2:]]
    print(f"Flickr8k expert ratings, {len(rows)} pairs, {len(ratings)} ratings")
    for name, values in scores.items():
        repeated = [value for value, row in zip(values, rows, strict=True) for _ in row[2:]]
        tau = kendalltau(repeated, ratings, variant="c").statistic
        print(f"  {name + ', tau-c':25}{100 * tau:.1f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--entities", type=Path, help="a folder in the Entities layout")
    parser.add_argument("--split", default="test", help="the Entities split (default: test)")
    parser.add_argument("--factual", type=Path, help="one of FACTUAL's CSV files")
    parser.add_argument("--flickr8k", type=Path, help="the folder with ExpertAnnotations.txt")
    arguments = parser.parse_args()
    if not (arguments.entities or arguments.factual or arguments.flickr8k):
        parser.error("give at least one of --entities, --factual and --flickr8k")
    if arguments.entities:
        measure_nouns(arguments.entities, arguments.split)
    if arguments.factual:
        measure_parser(arguments.factual)
    if arguments.flickr8k:
        measure_agreement(arguments.flickr8k)


if __name__ == "__main__":
    main()
