"""`scenecap evaluate`."""

import json
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from scenecap.cli.models import guarded_model
from scenecap.cli.options import Device, Threads, given_options, refusing_overwrites
from scenecap.errors import DataError, one_line
from scenecap.files.guard import Guard, check_distinct
from scenecap.files.writing import rewrite
from scenecap.graph.user_input import MOST_CAPTIONS

if TYPE_CHECKING:
    from scenecap.evaluation.predictions import Prediction
    from scenecap.evaluation.report import Report
    from scenecap.evaluation.unsupported import NounCheck

_MODEL, _METRICS, _OUTPUT = "Instead of PREDICTIONS", "Metrics", "Output"
_WITHOUT_REFERENCES = (
    "predictions", "images", "model", "device", "seed", "as_json", "intervals", "compare",
    "per_photo", "threads",
)  # fmt: skip
_GVD_FILES = ("submission", "att", "grd", "reference", "split_ids")


def _file(panel: str | None, text: str, metavar: str = "FILE") -> typer.models.OptionInfo:
    return typer.Option(help=text, metavar=metavar, rich_help_panel=panel, show_default=False)


def _flag(panel: str, name: str, text: str) -> typer.models.OptionInfo:
    return typer.Option(name, help=text, rich_help_panel=panel)


def _write_lines(path: Path, lines: Iterable[str]) -> None:
    try:
        rewrite(path, "".join(f"{line}\n" for line in lines).encode())
    except OSError as error:
        raise DataError(f"cannot write {path}: {error.strerror}") from error


def _noun_check(
    model: str, device: str, threads: int | None, images: Path, guard: Guard
) -> "NounCheck":
    from scenecap.evaluation.unsupported import NounCheck
    from scenecap.photos.finding import find_photos

    guard.check(find_photos(images))
    return NounCheck(guarded_model(model, guard), device, images, threads)


def _show(
    ours: "Report",
    theirs: "Report | None",
    *,
    compare: Path | None,
    seed: int,
    intervals: bool,
    as_json: bool,
) -> None:
    from scenecap.evaluation import rendering, report

    for note in ours.notes:
        typer.echo(one_line(f"Note: {note}"), err=True)
    for note in theirs.notes if theirs else ():
        if note not in ours.notes:
            typer.echo(one_line(f"Note on {compare}: {note}"), err=True)
    if not ours.tallies:
        return
    differences = report.compare(ours, theirs, seed=seed) if theirs else {}
    columns = ours, ours.intervals(seed=seed) if intervals else {}, differences
    if as_json:
        typer.echo(json.dumps(rendering.flat_scores(*columns)))
    else:
        typer.echo(rendering.score_table(*columns))


@refusing_overwrites()
def evaluate(
    context: typer.Context,
    references: Annotated[
        Path | None,
        _file(None, "COCO or Karpathy JSON, a token file, or a dataset's folder.", "PATH"),
    ] = None,
    predictions: Annotated[
        Path | None,
        typer.Argument(help="Our JSON Lines, COCO results, a table or a GVD submission."),
    ] = None,
    split: Annotated[
        str | None,
        _file(None, "The split to score; by default the predictions'.", "NAME"),
    ] = None,
    count_missing: Annotated[
        bool, typer.Option("--count-missing", help="Score photos with no prediction as zero.")
    ] = False,
    seed: Annotated[int, typer.Option(min=0, help="Seeds diversity draws and the bootstrap.")] = 0,
    model: Annotated[
        str | None,
        _file(
            _MODEL,
            "Caption the references' photos with this model, or check nouns with it.",
            "NAME_OR_DIR",
        ),
    ] = None,
    images: Annotated[
        Path | None,
        _file(
            None, "Where the photos are. With PREDICTIONS, report their unsupported nouns.", "DIR"
        ),
    ] = None,
    n: Annotated[
        int,
        typer.Option(
            "-n", min=1, max=MOST_CAPTIONS, help="Captions for each photo.", rich_help_panel=_MODEL
        ),
    ] = 5,
    control: Annotated[
        bool, _flag(_MODEL, "--control", "Caption the region sets instead.")
    ] = False,
    pointing: Annotated[bool, _flag(_MODEL, "--pointing", "Add the pointing test.")] = False,
    device: Device = "auto",
    threads: Threads = None,
    only: Annotated[
        list[str] | None,
        _file(_METRICS, "accuracy, oracle, diversity, grounding, hallucination, control.", "NAMES"),
    ] = None,
    meteor: Annotated[bool, _flag(_METRICS, "--meteor", "Add METEOR. Needs Java.")] = False,
    spice: Annotated[bool, _flag(_METRICS, "--spice", "Add SPICE. Needs Java.")] = False,
    tuple_f1: Annotated[
        bool, _flag(_METRICS, "--tuple-f1", "Add the F1 of parsed tuples.")
    ] = False,
    samples: Annotated[
        int, typer.Option(min=2, help="Captions drawn for diversity.", rich_help_panel=_METRICS)
    ] = 20,
    training: Annotated[
        list[Path] | None, _file(_METRICS, "A training set, to count novel captions.", "PATH")
    ] = None,
    frequencies: Annotated[
        Path | None, _file(_METRICS, "A training set for CIDEr's document frequencies.", "PATH")
    ] = None,
    classes: Annotated[Path | None, _file(_METRICS, "GVD's list of classes.")] = None,
    synonyms: Annotated[Path | None, _file(_METRICS, "CHAIR's synonyms.txt.")] = None,
    instances: Annotated[list[Path] | None, _file(_METRICS, "COCO instances, for CHAIR.")] = None,
    glove: Annotated[Path | None, _file(_METRICS, "GloVe text file, for noun IoU.")] = None,
    att: Annotated[Path | None, _file(_METRICS, "A GVD submission to score as ATT.")] = None,
    grd: Annotated[Path | None, _file(_METRICS, "A GVD submission to score as GRD.")] = None,
    as_json: Annotated[bool, _flag(_OUTPUT, "--json", "Print one flat JSON object.")] = False,
    intervals: Annotated[bool, _flag(_OUTPUT, "--intervals", "Add 95% intervals.")] = False,
    compare: Annotated[Path | None, _file(_OUTPUT, "Another system's predictions.")] = None,
    per_photo: Annotated[Path | None, _file(_OUTPUT, "Write each photo's scores.")] = None,
    write_gvd: Annotated[Path | None, _file(_OUTPUT, "Write GVD's scorer's files.", "DIR")] = None,
    write_region_sets: Annotated[
        Path | None, _file(_OUTPUT, "Write the region sets for a system to caption.")
    ] = None,
) -> None:
    """Score captions: accuracy, diversity, grounding, hallucination and control."""
    from scenecap.datasets.load import locate_photos
    from scenecap.datasets.scenes import UNSPLIT
    from scenecap.evaluation import class_files, embeddings, gvd, rendering
    from scenecap.evaluation.matching import match, merge_forced
    from scenecap.evaluation.options import FAMILIES, Options
    from scenecap.evaluation.prediction_files import read_predictions
    from scenecap.evaluation.references import read_references, read_training, with_instances
    from scenecap.evaluation.region_sets import region_sets
    from scenecap.evaluation.scoring import score
    from scenecap.metrics.objects import EntityClasses

    checking = bool(predictions and images)
    if not (predictions or model or att or grd or write_region_sets):
        raise typer.BadParameter(
            "name a file of predictions, or a --model", param_hint="PREDICTIONS"
        )
    if model and (predictions or att or grd) and not checking:
        raise typer.BadParameter("give predictions or a model, not both", param_hint="--model")
    if (checking or not model) and (control or pointing):
        raise typer.BadParameter("--control and --pointing need --model, and no predictions")
    if images and not (model or checking):
        raise typer.BadParameter("needs predictions or --model", param_hint="--images")
    if not references:
        if not checking:
            raise typer.BadParameter(
                "is needed, unless predictions are checked with --images", param_hint="--references"
            )
        for name, flag in given_options(context):
            if name not in _WITHOUT_REFERENCES:
                raise typer.BadParameter("needs --references", param_hint=flag)
    outputs = [per_photo, write_region_sets]
    outputs += [write_gvd / f"{name}.json" for name in _GVD_FILES] if write_gvd else ()
    check_distinct(outputs)
    guard = Guard(outputs)
    guard.check([predictions, references, compare, att, grd, glove])
    families = [name.strip() for names in only or FAMILIES for name in names.split(",")]
    try:
        options = Options(families, meteor, spice, samples, seed, count_missing)
    except ValueError as error:
        raise typer.BadParameter(str(error), param_hint="--only") from error
    with guard.watching():
        options = replace(
            options,
            tuple_f1=tuple_f1,
            classes=class_files.read_classes(classes) if classes else None,
            synonyms=class_files.read_synonyms(synonyms) if synonyms else None,
            training=[s for path in training for s in read_training(path)] if training else None,
            frequencies=read_training(frequencies) if frequencies else None,
            embedding=embeddings.glove(glove) if glove else embeddings.owlvit(threads),
        )
        said: list[Prediction] = read_predictions(predictions) if predictions else []
        forced = read_predictions(att, "att") if att else []
        forced += read_predictions(grd, "grd") if grd else []
        other = read_predictions(compare) if compare else None
        if references:
            split, scenes = read_references(references, [p.photo for p in said or forced], split)
            scenes = with_instances(scenes, instances or ())
    check = None
    if images and checking:
        check = _noun_check(model or "default", device, threads, images, guard)
    show = partial(_show, compare=compare, seed=seed, intervals=intervals, as_json=as_json)
    if not references:
        assert check and predictions
        ours = check.alone(said, predictions)
        show(ours, check.alone(other, compare) if other and compare else None)
        if per_photo:
            _write_lines(per_photo, rendering.photo_records(ours))
        raise typer.Exit(1 if ours.unavailable else 0)
    if model := None if checking else model:
        guarded_model(model, guard)
        located = locate_photos({UNSPLIT: scenes}, references, images)
        guard.check(scene.path for scene in located[UNSPLIT])
    if write_region_sets:
        if not (sets := region_sets(scenes)):
            raise DataError(f"{references}: no caption has boxes; region sets need Entities")
        _write_lines(write_region_sets, (one.to_json() for one in sets))
        typer.echo(one_line(f"Wrote {len(sets)} region sets to {write_region_sets}"), err=True)
        if not (said or forced or model):
            return
    extra = {}
    if model:
        from scenecap.evaluation.generation import ModelRun

        run = ModelRun(model, device, references, scenes, images, threads)
        said = run.region_sets() if control else run.captions(n, seed)
        if pointing:
            extra["pointing"] = run.pointing(seed)
    said = merge_forced(said, forced, scenes)

    def scored(system: "list[Prediction]") -> "Report":
        report = score(system, scenes, options)
        return check.added_to(report, system, scenes, references) if check else report

    ours = scored(said)
    for name, values in extra.items():
        ours = ours.with_mean(name, values)
    show(ours, scored(other) if other else None)
    if per_photo:
        _write_lines(per_photo, rendering.photo_records(ours))
    if write_gvd:
        if "f1_all" not in ours.tallies and not forced:
            raise DataError("--write-gvd needs boxes in the predictions and Entities references")
        items = match(said, scenes, count_missing).items
        gvd.write_gvd(write_gvd, items, options.classes or EntityClasses.derived(), str(split))
    if ours.unavailable:
        raise typer.Exit(1)
