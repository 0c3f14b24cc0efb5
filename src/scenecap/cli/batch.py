"""`scenecap batch`."""

import math
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from scenecap.errors import require
from scenecap.graph.user_input import clean_nouns
from scenecap.photos.reading import MAX_MEGAPIXELS


class PartFormat(StrEnum):
    JSONL = "jsonl"
    PARQUET = "parquet"


class WorkerDevice(StrEnum):
    CPU = "cpu"
    CUDA = "cuda"


_CAPTIONING = ("n", "about", "label", "caution", "seed", "max_megapixels")


def _check_out(out: Path, resume: bool) -> None:
    from scenecap.cluster.plan import PLAN_FILE

    if (out / PLAN_FILE).exists():
        if not resume:
            raise typer.BadParameter(
                f"{out} holds a run; add --resume, or choose another folder", param_hint="--out"
            )
    elif any(not path.name.startswith(".") for path in out.glob("*")):
        raise typer.BadParameter(f"{out} is not empty and holds no run", param_hint="--out")


def batch(
    context: typer.Context,
    paths: Annotated[
        list[str], typer.Argument(metavar="PATH...", help="Photos, tar shards, or folders of them.")
    ],
    out: Annotated[
        Path, typer.Option(metavar="DIR", file_okay=False, help="The folder for the result files.")
    ],
    output_format: Annotated[
        PartFormat, typer.Option("--format", help="Of the result files.")
    ] = PartFormat.JSONL,
    features: Annotated[
        bool, typer.Option("--features", help="Fill training's feature cache; write no captions.")
    ] = False,
    resume: Annotated[
        bool, typer.Option("--resume", help="Do the photos that --out does not have yet.")
    ] = False,
    address: Annotated[
        str | None,
        typer.Option(metavar="HOST:PORT", help="A running Ray cluster, instead of this machine."),
    ] = None,
    workers: Annotated[
        int | None, typer.Option(min=1, help="By default, one for each core or GPU.")
    ] = None,
    device: Annotated[WorkerDevice, typer.Option(help="What the workers use.")] = WorkerDevice.CPU,
    model: Annotated[
        str, typer.Option(metavar="NAME_OR_DIR", help="A model folder or hub id.")
    ] = "default",
    n: Annotated[int, typer.Option("-n", min=1, max=100, help="Captions for each photo.")] = 5,
    about: Annotated[
        list[str] | None,
        typer.Option(metavar="NOUN", help="Describe this object, or say that it was not found."),
    ] = None,
    label: Annotated[
        list[str] | None, typer.Option(metavar="NOUN", help="Look for this kind of object too.")
    ] = None,
    caution: Annotated[
        float | None,
        typer.Option(min=0, max=1, help="The least score at which a thing may be named."),
    ] = None,
    seed: Annotated[int, typer.Option(min=0, max=2**32, help="For sampling.")] = 0,
    max_megapixels: Annotated[
        float, typer.Option(min=0.001, help="Refuse larger photos.")
    ] = MAX_MEGAPIXELS,
) -> None:
    """Caption many photos, or extract their features, on all cores or on a Ray cluster."""
    from scenecap.cluster.connection import host_and_port

    for option in context.command.params if features else ():
        if option.name in _CAPTIONING and context.params[option.name] not in (option.default, ()):
            raise typer.BadParameter("does not apply to --features", param_hint=option.opts[0])
    if math.isnan(max_megapixels + (caution or 0)):
        raise typer.BadParameter("--caution and --max-megapixels have to be numbers")
    checks: list[tuple[str, Any, Any]] = [("--address", host_and_port, address)]
    checks += [("--about", clean_nouns, about), ("--label", clean_nouns, label)]
    for flag, check, value in checks:
        try:
            if value is not None:
                check(value)
        except ValueError as error:
            raise typer.BadParameter(str(error), param_hint=flag) from error
    _check_out(out, resume)
    require("ray", "scenecap batch", "ray", "pyarrow")

    from scenecap.cluster.run import run_batch
    from scenecap.cluster.worker import Job

    options = {"n": n, "about": about, "labels": label, "caution": caution, "seed": seed}
    job = Job(out, output_format.value, model, device.value, features, max_megapixels, options)
    if run_batch(job, paths, address, workers):
        raise typer.Exit(1)
