"""Replay a large model's descriptions as the `--writer`, and count what becomes of them.

    python -m experiments.strong_writer DATA [--split val] [--count 100]

Prints JSON: for each figure, how many of how many, and that share.
"""

import argparse
import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from scenecap import Caption, Captioner
from scenecap.language.wordnet import noun_lemma
from scenecap.models.loading import find_model, load_family
from scenecap.runtime.progress import progress
from scenecap.vision.seen import Seen
from scripts.writer.sources import Sources, shuffled


@dataclass
class Replay:
    """A `Chat` that is handed its reply in place of a picture."""

    at_once: int = 1

    def ask(self, picture: bytes, *_: object) -> str:
        return picture.decode()


def _boxed(noun: str, caption: Caption) -> bool:
    """By any word of the noun, as the box of "tennis player" is on "player"."""
    words = {noun_lemma(word) for word in noun.lower().split()}
    boxed = (word for own in caption.groundings for word in re.findall(r"[\w-]+", own.word.lower()))
    return any(noun_lemma(word) in words for word in boxed)


def outcomes(
    captioner: Captioner, seen: Seen, row: dict, caution: float | None
) -> Iterator[tuple[str, bool]]:
    def captions(sentences: Sequence[str]) -> list[Caption]:
        replayed = replace(seen, picture="\n".join(sentences).encode())
        return list(captioner.caption(replayed, len(sentences), caution=caution).captions)

    true = [row["caption"], *(part["text"] for part in row["parts"]), row["setting"]]
    true = list(filter(None, true))
    kept = {caption.text: caption for caption in captions(true)}
    for text in true:
        yield "true sentences kept", text in kept
        yield "true sentences dropped or flagged", text not in kept or bool(kept[text].unsupported)
    for part in row["parts"]:
        yield (
            "parts' nouns boxed",
            part["text"] in kept and _boxed(part["noun"], kept[part["text"]]),
        )
    # Each is replayed alone, so that only the verifier can drop it.
    for edit in (edit for edit in row["edits"] if edit["kind"] == "thing"):
        said = captions([edit["false"]])
        yield "false things dropped", not said
        yield "false things dropped or flagged", not said or bool(said[0].unsupported)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", default="default")
    parser.add_argument("--split", default="test")
    parser.add_argument("--count", type=int, help="only the first photos, by their names' digests")
    parser.add_argument("--caution", type=float)
    arguments = parser.parse_args()
    sources, found = Sources(arguments.data), defaultdict(list)
    rows = sources.rows("described", arguments.split)
    captioner = Captioner(load_family(find_model(arguments.model), threads=1, chat=Replay()))
    names = shuffled(rows)[: arguments.count]
    for name in progress(names, len(names), "Photos"):
        seen = sources.cache.seen(arguments.data / name)
        for figure, outcome in outcomes(captioner, seen, rows[name], arguments.caution):
            found[figure].append(outcome)
    figures = {
        figure: {"count": sum(own), "of": len(own), "share": round(sum(own) / len(own), 3)}
        for figure, own in found.items()
    }
    print(json.dumps({"photos": len(names), **figures}, indent=1))


if __name__ == "__main__":
    main()
