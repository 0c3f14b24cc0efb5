"""Rerun both papers' experiments, and write results.json and docs/experiments.md.

    python -m experiments DATA WORK [--paper sub-gc]

Models and predictions are kept in WORK, so the same command resumes. Several copies of it can run
at once: each takes the next experiment that is free.
"""

import argparse
import json
import logging
from dataclasses import asdict, replace
from functools import cache
from pathlib import Path

from filelock import FileLock, Timeout

from experiments.claims import REPEATED, runs_of
from experiments.presets import language_state, preset_of
from experiments.protocols import Row, TestSet, rows_of
from scenecap.datasets.features import FeatureCache
from scenecap.datasets.load import locate_photos, read_dataset
from scenecap.evaluation.class_files import read_classes
from scenecap.evaluation.options import Options
from scenecap.evaluation.predictions import Prediction
from scenecap.evaluation.report import Report
from scenecap.evaluation.scoring import score
from scenecap.files.writing import replacing
from scenecap.models.loading import SHIPPED, load_describer
from scenecap.training.config import TrainConfig
from scenecap.training.data import gather
from scenecap.training.prepared import Prepared
from scenecap.training.run import RUN_FILE, best_epoch, check_folder, train
from scenecap.vision.heads import GraphHeads

log = logging.getLogger("scenecap.experiments")
HERE = Path(__file__).parent
EXPERIMENTS = [
    run
    for dataset in ("flickr8k", "coco")
    for path in sorted((HERE / dataset).glob("*.toml"), key=lambda path: path.stem)
    for run in runs_of(f"{dataset}/{path.stem}")
]
PAPERS = {
    "sub-gc": [run for run in EXPERIMENTS if "cgrl" not in run],
    "cgrl": [run for run in EXPERIMENTS if "cgrl" in run and "pretrained" not in run],
    "cgrl-pretrained": [run for run in EXPERIMENTS if "pretrained" in run],
}


@cache
def feature_cache() -> FeatureCache:
    return FeatureCache(GraphHeads.load(SHIPPED))


@cache
def prepared(dataset: Path) -> Prepared:
    corpus = gather([dataset], None, None, texts=dataset.name == "flickr8k")
    return Prepared.of(corpus, feature_cache(), TrainConfig.min_word_count)


@cache
def test_set(dataset: Path) -> TestSet:
    scenes = locate_photos(read_dataset(dataset, ("test",)), dataset)["test"]
    if dataset.name == "coco":
        options = Options(training=read_dataset(dataset, ("train",))["train"])
    else:
        options = Options(classes=read_classes(dataset / "flickr30k_class_name.txt"))
    return TestSet(feature_cache(), scenes, options)


def run(experiment: str, data: Path, work: Path) -> None:
    """Train, then decode the test split into predictions.json."""
    dataset, folder = data / experiment.split("/")[0], work / experiment
    preset = preset_of(experiment)
    train(prepared(dataset), preset, folder, language_state=language_state(work, preset))
    rows = rows_of(experiment, load_describer(folder), test_set(dataset))
    with replacing(folder / "predictions.json") as scratch:
        scratch.write_text(json.dumps({name: asdict(row) for name, row in rows.items()}))


def _frozen(value: object) -> object:
    """Undo what JSON does to a Prediction's tuples and to its word indices."""
    if isinstance(value, dict):
        return {int(key): _frozen(item) for key, item in value.items()}
    return tuple(map(_frozen, value)) if isinstance(value, list) else value


def reports(experiment: str, data: Path, work: Path) -> dict[str, Report]:
    test, found = test_set(data / experiment.split("/")[0]), {}
    for name, saved in json.loads((work / experiment / "predictions.json").read_text()).items():
        row = Row(**saved)
        said = [
            Prediction(**{k: _frozen(v) for k, v in fields.items()})
            for fields in saved["predictions"]
        ]
        options = replace(test.options, families=row.families, samples=row.samples)
        report, key = score(said, test.scenes, options), f"{experiment}:{name.partition('/')[0]}"
        if key in found:
            report = replace(report, tallies={**found[key].tallies, **report.tallies})
        found[key] = report
    return found


def validation(folder: Path) -> dict[str, float]:
    epoch, cider = best_epoch(json.loads((folder / RUN_FILE).read_bytes())["epochs"])
    return {"cider": round(cider, 3), "epoch": epoch}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="holds coco/ and flickr8k/")
    parser.add_argument("work", type=Path)
    parser.add_argument("--paper", choices=PAPERS, help="run these rows and keep the others")
    parser.add_argument("--only", nargs="+", choices=EXPERIMENTS, help="run these; write no page")
    arguments = parser.parse_args()
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    data, work = arguments.data, arguments.work
    chosen = arguments.only or PAPERS.get(arguments.paper, EXPERIMENTS)

    def done(experiment: str) -> bool:
        return (work / experiment / "predictions.json").exists()

    for experiment in filter(done, chosen):  # Or a run with other settings would be reported.
        check_folder(work / experiment, preset_of(experiment))
    for experiment in chosen:
        try:
            with FileLock(work / f"{experiment}.lock", timeout=0):
                if not done(experiment):
                    log.info("Experiment %s", experiment)
                    run(experiment, data, work)
        except Timeout:
            log.info("%s is running in another process", experiment)
    if arguments.only or not all(map(done, chosen)):
        return

    from experiments import page, pictures

    scored = {name: r for one in chosen for name, r in reports(one, data, work).items()}
    results = page.updated(page.load(), scored)
    results["validation"] |= {
        name: [validation(work / one) for one in runs_of(name)]
        for name in REPEATED
        if name in chosen
    }
    if "flickr8k/cgrl" in chosen:
        flickr = test_set(data / "flickr8k")
        results["alignment"] = pictures.draw_all(work, flickr, page.PAGE.parent / "pictures")
    page.save(results)


if __name__ == "__main__":
    main()
