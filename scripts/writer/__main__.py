"""Build the shipped adapter and verifier. Every stage resumes, or is skipped once it is done.

    python -m scripts.writer DATA WORK              from the marks in scripts/writer/marks
    python -m scripts.writer DATA WORK --sample     lay out a further round for its readers
    python -m scripts.writer DATA WORK --collect    add that round's marks to the others

Delete weights/localiser.safetensors to have it fitted again too.
"""

import argparse
import json
import logging
from collections import deque
from itertools import chain
from pathlib import Path

from scenecap.captioning import verifier
from scenecap.datasets.features import in_parallel
from scenecap.files.versioned import save_weights
from scenecap.models.loading import SHIPPED, writer_family
from scenecap.models.writer_config import WriterConfig, load_adapter, save_writer
from scenecap.models.writer_family import WriterFamily
from scenecap.vision import localiser
from scripts.writer.fit_verifier import fit_verifier
from scripts.writer.localiser import fit_localiser
from scripts.writer.sampling import read_batch, sample, write_batch
from scripts.writer.sources import HERE, Sources, read_rows, rng_for, shuffled
from scripts.writer.tuning import adapter_file, correct, imitate
from scripts.writer.verifier import Reader, training_sentences, validation_sentences

CONFIG = WriterConfig(strength=0.6, shipped=True)
_PHOTOS, _BATCH = 1000, 100
_POOLS = (1, 0, 2)
"""The rounds' pools, in turn. Imitation used pool 0."""


def marks_file(number: int) -> Path:
    return HERE / "marks" / f"round-{number}.jsonl"


def family_of(sources: Sources, work: Path, stage: int) -> WriterFamily:
    return writer_family(CONFIG, load_adapter(adapter_file(work, stage)), sources.heads, threads=1)


def round_batches(sources: Sources, number: int) -> list[list[str]]:
    names = shuffled(sources.pools[_POOLS[(number - 1) % len(_POOLS)]][-_PHOTOS:])
    return [names[start : start + _BATCH] for start in range(0, len(names), _BATCH)]


def sample_round(sources: Sources, work: Path, number: int) -> None:
    family = family_of(sources, work, number - 1)

    def row(name: str) -> dict:
        pipeline = family.pipeline(sources.cache.seen(sources.data / name))
        sentences = sample(sources, name, pipeline, rng_for(name, number))
        return {"file_name": name, "labels": "model-labelled", "sentences": sentences}

    for index, names in enumerate(round_batches(sources, number)):
        if not ((folder := work / f"round-{number}" / f"batch-{index}") / "rows.json").exists():
            write_batch(sources.data, list(in_parallel(row, names, "Sampling")), folder)


def collect_round(work: Path, number: int) -> None:
    rows = chain(*map(read_batch, sorted((work / f"round-{number}").glob("batch-*"))))
    lines = (json.dumps(row, separators=(",", ":")) + "\n" for row in rows)
    marks_file(number).write_text("".join(lines), "utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path, help="for the stages' adapters and the features")
    parser.add_argument("--sample", action="store_true")
    parser.add_argument("--collect", action="store_true")
    arguments = parser.parse_args()
    logging.basicConfig(format="%(asctime)s %(message)s")
    logging.getLogger("scenecap").setLevel(logging.INFO)
    sources, work = Sources(arguments.data), arguments.work
    count = len([*marks_file(1).parent.glob("round-*.jsonl")])
    if arguments.collect:
        return collect_round(work, count + 1)

    if not (SHIPPED / localiser.FILE).exists():
        version = str(localiser.FORMAT_VERSION)
        save_weights(fit_localiser(sources), SHIPPED / localiser.FILE, format_version=version)
    paths = sorted({sources.data / name for pool in sources.pools for name in pool[-_PHOTOS:]})
    # Now, on every core: training would do it on one.
    deque(in_parallel(sources.cache.image_tokens, paths, "Encoding the photos"), 0)
    rounds = [read_rows(marks_file(number)) for number in range(1, count + 1)]
    if not adapter_file(work, 0).exists():
        imitate(sources, work)
    for number, rows in enumerate(rounds, 1):
        if not adapter_file(work, number).exists():
            correct(sources, rows, work, number)
    if arguments.sample:
        return sample_round(sources, work, count + 1)

    reader = Reader(sources, family := family_of(sources, work, count), work / "features")
    # The first round's sentences are the least like the shipped adapter's.
    fitted = fit_verifier(training_sentences(reader, rounds[1:]), validation_sentences(reader))
    save_weights(fitted, SHIPPED / verifier.FILE)
    save_writer(SHIPPED / "default", CONFIG, family.adapter)


if __name__ == "__main__":
    main()
