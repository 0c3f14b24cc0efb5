"""`scenecap batch`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from scenecap.cli import options
from scenecap.cli.models import check_resumed_model
from scenecap.errors import printable, require
from scenecap.photos.reading import MAX_MEGAPIXELS


class PartFormat(StrEnum):
    JSONL = "jsonl"
    PARQUET = "parquet"


class WorkerDevice(StrEnum):
    CPU = "cpu"
    CUDA = "cuda"


_CAPTIONING = (
    "n", "detail", "prefix", "about", "label", "caution", "seed", "max_megapixels",
    "writer", "writer_model", "prompt", "subject", "read_text",
)  # fmt: skip


def _check_address(address: str) -> None:
    from scenecap.cluster.connection import host_and_port

    host_and_port(address)


def _check_out(out: Path, resume: bool) -> None:
    from scenecap.cluster.plan import PLAN_FILE

    if (out / PLAN_FILE).exists():
        if not resume:
            raise typer.BadParameter(
                f"{printable(str(out))} holds a run; add --resume, or choose another folder",
                param_hint="--out",
            )
    elif any(not path.name.startswith(".") for path in out.glob("*")):
        raise typer.BadParameter(
            f"{printable(str(out))} is not empty and holds no run", param_hint="--out"
        )


def batch(
    context: typer.Context,
    paths: Annotated[
        list[str], typer.Argument(metavar="PATH...", help="Photos, tar shards, or folders of them.")
    ],
    out: Annotated[
        Path, typer.Option(metavar="DIR", file_okay=False, help="The folder for the result files.")
    ],
    output_format: Annotated[
        PartFormat, typer.Option("--format", help="The format of the result files.")
    ] = PartFormat.JSONL,
    features: Annotated[
        bool, typer.Option("--features", help="Fill training's feature cache; write no captions.")
    ] = False,
    resume: Annotated[
        bool, typer.Option("--resume", help="Do the photos that --out does not have yet.")
    ] = False,
    address: Annotated[
        str | None,
        typer.Option(
            metavar="HOST:PORT",
            callback=options.checked(_check_address),
            help="A running Ray cluster, instead of this machine.",
        ),
    ] = None,
    workers: Annotated[
        int | None,
        typer.Option(min=1, help="How many; by default one a core or GPU, as memory allows."),
    ] = None,
    device: Annotated[WorkerDevice, typer.Option(help="What the workers use.")] = WorkerDevice.CPU,
    model: options.Model = "default",
    writer: options.Writer = None,
    writer_model: options.WriterModel = None,
    prompt: options.Prompt = "",
    n: options.Count = 5,
    detail: options.Detail = False,
    prefix: options.Prefix = "",
    subject: options.Subjects = None,
    read_text: options.ReadText = False,
    about: options.About = None,
    label: options.Labels = None,
    caution: options.Caution = None,
    seed: options.Seed = 0,
    max_megapixels: options.MaxMegapixels = MAX_MEGAPIXELS,
) -> None:
    """Caption many photos, or extract their features, on all cores or on a Ray cluster."""
    for name, flag in options.given_options(context):
        if features and name in _CAPTIONING:
            raise typer.BadParameter("does not apply to --features", param_hint=flag)
    options.check_prompted(prompt, writer)
    _check_out(out, resume)
    require("ray", "scenecap batch", "ray", "pyarrow")
    if read_text:
        require("ocr", "--read-text", "rapidocr")

    from scenecap.cluster.plan import PLAN_FILE
    from scenecap.cluster.run import run_batch
    from scenecap.cluster.worker import Job

    check_resumed_model(model, out / PLAN_FILE)
    asked: dict[str, Any] = {"n": n, "about": about, "labels": label, "caution": caution}
    asked |= {"seed": seed, "detail": detail, "prefix": prefix}
    asked |= {"subject": options.parse_subjects(subject), "read_text": read_text}
    asked |= {"prompt": prompt} if prompt else {}
    job = Job(
        out,
        output_format.value,
        model,
        device.value,
        features,
        max_megapixels,
        asked,
        writer,
        writer_model,
    )
    if run_batch(job, paths, address, workers):
        raise typer.Exit(1)
