"""The arguments that `scenecap caption` and `scenecap graph` share."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import typer

from scenecap.graph.user_input import clean_nouns


def nouns(given: list[str] | None) -> list[str] | None:
    try:
        clean_nouns(given)
    except ValueError as error:
        raise typer.BadParameter(str(error)) from error
    return given


def number(given: float | None) -> float | None:
    """A range lets "nan" through."""
    if given != given:
        raise typer.BadParameter("is not a number")
    return given


def _positive(given: float) -> float:
    if not given > 0:
        raise typer.BadParameter("has to be above 0")
    return given


def refuse_to_replace(out: Path | None, remedies: Iterable[str]) -> None:
    if out and out.is_file() and out.stat().st_size:
        raise typer.BadParameter(f"{out} exists; add {' or '.join(remedies)}", param_hint="--out")


Paths = Annotated[list[str], typer.Argument(metavar="PATH...", help="Photos, or folders of them.")]
Labels = Annotated[
    list[str] | None,
    typer.Option(
        "--label", metavar="NOUN", callback=nouns, help="Look for this kind of object too."
    ),
]
Model = Annotated[str, typer.Option(metavar="NAME_OR_DIR", help="A model folder or hub id.")]
Out = Annotated[Path | None, typer.Option(dir_okay=False, help="Write results to this file.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace existing output files.")]
Draw = Annotated[
    Path | None,
    typer.Option(metavar="DIR", file_okay=False, help="Save a picture of each result here."),
]
MaxMegapixels = Annotated[
    float, typer.Option(metavar="N", callback=_positive, help="Refuse larger photos.")
]
Device = Annotated[str, typer.Option(help="auto, cpu, cuda or another PyTorch device.")]
