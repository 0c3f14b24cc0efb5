"""`scenecap caption`."""

import logging
import math
import sys
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from enum import StrEnum
from pathlib import Path
from typing import Annotated, TextIO

import typer

from scenecap.errors import PhotoError, RegionError
from scenecap.files import replacing
from scenecap.outputs.drawing import draw_result
from scenecap.outputs.text import json_line, plain_text, printable
from scenecap.progress import progress
from scenecap.results import Result
from scenecap.vision.photo_files import find_photos
from scenecap.vision.photos import read_photo
from scenecap.vision.regions import parse_region

log = logging.getLogger(__name__)
_DRAWN = ".captions.png"


class Format(StrEnum):
    TEXT = "text"
    JSONL = "jsonl"


def _photos(paths: Sequence[str]) -> Iterator[str]:
    """Folders become their photos; one without any stays, to be reported in its turn."""
    for path in paths:
        found = find_photos(Path(path)) if path and Path(path).is_dir() else ()
        yield from [str(photo) for photo in found if not photo.name.endswith(_DRAWN)] or [path]


def _open_output(out: Path | None) -> AbstractContextManager[TextIO]:
    if out is None:
        return nullcontext(sys.stdout)
    out.parent.mkdir(parents=True, exist_ok=True)
    return out.open("w", encoding="utf-8")


def _save_drawing(path: str, result: Result, folder: Path, used: set[str]) -> None:
    stem = name = Path(path).stem[:60]
    copies = 1
    while name.casefold() in used:
        copies += 1
        name = f"{stem}-{copies}"
    used.add(name.casefold())
    with replacing(folder / f"{name}{_DRAWN}") as scratch:
        draw_result(read_photo(path), result).save(scratch, "PNG", compress_level=3)


def caption(
    paths: Annotated[
        list[str], typer.Argument(metavar="PATH...", help="Photos, or folders of them.")
    ],
    n: Annotated[int, typer.Option("-n", min=1, max=100, help="Captions for each photo.")] = 5,
    region: Annotated[
        list[str] | None,
        typer.Option(
            metavar="X1,Y1,X2,Y2", help="Describe this box, in pixels. Several make one set."
        ),
    ] = None,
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
    model: Annotated[
        str, typer.Option(metavar="NAME_OR_DIR", help="A model folder or hub id.")
    ] = "default",
    output_format: Annotated[
        Format | None, typer.Option("--format", help="text, or jsonl if --out ends in .jsonl.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(dir_okay=False, help="Write results to this file.")
    ] = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace an existing --out file.")
    ] = False,
    draw: Annotated[
        Path | None,
        typer.Option(metavar="DIR", file_okay=False, help="Save a picture of each result here."),
    ] = None,
    top_k: Annotated[int, typer.Option(min=0, help="Sample each word from the K likeliest.")] = 0,
    temperature: Annotated[float, typer.Option(min=0.01, max=100, help="For --top-k.")] = 1.0,
    seed: Annotated[int, typer.Option(min=0, max=2**32)] = 0,
    device: Annotated[
        str, typer.Option(help="auto, cpu, cuda or another PyTorch device.")
    ] = "auto",
) -> None:
    """Describe photos, with a box for each noun."""
    try:
        regions = [parse_region(text.split(",")) for text in region or ()]
    except RegionError as error:
        raise typer.BadParameter(str(error), param_hint="--region") from error
    if out and out.is_file() and out.stat().st_size and not overwrite:
        raise typer.BadParameter(f"{out} exists; add --overwrite to replace it", param_hint="--out")
    as_json = (
        output_format == Format.JSONL if output_format else bool(out and out.suffix == ".jsonl")
    )

    from scenecap.captioner import Captioner
    from scenecap.describing.about import clean_nouns

    if math.isnan(temperature + (caution or 0)):
        raise typer.BadParameter("--caution and --temperature have to be numbers")
    for flag, nouns in (("--about", about), ("--label", label)):
        try:
            clean_nouns(nouns)
        except ValueError as error:
            raise typer.BadParameter(str(error), param_hint=flag) from error
    captioner = Captioner.from_pretrained(model, device=device)
    photos, failures = list(_photos(paths)), 0
    drawn: set[str] = set()
    # A bar would be torn up by results printed to the same terminal.
    to_terminal = out is None and sys.stdout.isatty()
    with _open_output(out) as stream:
        for path in photos if to_terminal else progress(photos, len(photos), "Photos"):
            try:
                if Path(path).is_dir():
                    raise PhotoError(f"{path}: found no photos in this folder, or cannot list it")
                result = captioner.caption(
                    path,
                    n,
                    regions=regions,
                    about=about,
                    labels=label,
                    caution=caution,
                    seed=seed,
                    top_k=top_k,
                    temperature=temperature,
                )
            except (PhotoError, RegionError) as error:
                failures += 1
                log.error("error: %s", printable(str(error)))
                if as_json:
                    print(json_line({"path": path, "error": str(error)}), file=stream, flush=True)
                continue
            print(
                json_line(result.to_dict()) if as_json else plain_text(result),
                file=stream,
                flush=True,
            )
            if draw:
                _save_drawing(path, result, draw, drawn)
    if failures:
        raise typer.Exit(1)
