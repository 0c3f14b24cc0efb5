"""`scenecap caption`."""

import logging
import math
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any, TextIO

import typer

from scenecap.errors import PhotoError, RegionError
from scenecap.files import replacing
from scenecap.language.user_nouns import clean_nouns
from scenecap.outputs.drawing import draw_result
from scenecap.outputs.resuming import Earlier, resume_run, start_run
from scenecap.outputs.text import json_line, plain_text, printable
from scenecap.progress import progress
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


def _open_output(
    out: Path | None, settings: Mapping[str, Any] | None, resume: bool
) -> tuple[AbstractContextManager[TextIO], Earlier]:
    """`settings` is None for a format that cannot be resumed."""
    if out is None:
        return nullcontext(sys.stdout), Earlier()
    if settings and resume and out.is_file() and out.stat().st_size:
        earlier = resume_run(out, settings)
        return out.open("a", encoding="utf-8"), earlier
    out.parent.mkdir(parents=True, exist_ok=True)
    stream = out.open("w", encoding="utf-8")
    if settings and out.is_file():
        start_run(out, settings)
    return stream, Earlier()


def _drawing_names(photos: Sequence[str]) -> dict[str, str]:
    """Decided for all photos at once, so that a resumed run gives the same names."""
    names, used = {}, set()
    for path in photos:
        stem = name = Path(path).stem[:60]
        copies = 1
        while name.casefold() in used:
            copies += 1
            name = f"{stem}-{copies}"
        used.add(name.casefold())
        names[path] = name + _DRAWN
    return names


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
    resume: Annotated[
        bool, typer.Option("--resume", help="Add the photos that --out does not have yet.")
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
    if resume and (out is None or overwrite or output_format == Format.TEXT):
        raise typer.BadParameter(
            "needs --out and JSON Lines, without --overwrite", param_hint="--resume"
        )
    if out and out.is_file() and out.stat().st_size and not (overwrite or resume):
        raise typer.BadParameter(f"{out} exists; add --resume or --overwrite", param_hint="--out")
    if math.isnan(temperature + (caution or 0)):
        raise typer.BadParameter("--caution and --temperature have to be numbers")
    for flag, nouns in (("--about", about), ("--label", label)):
        try:
            clean_nouns(nouns)
        except ValueError as error:
            raise typer.BadParameter(str(error), param_hint=flag) from error
    implied = resume or (out is not None and out.suffix == ".jsonl")
    as_json = output_format == Format.JSONL if output_format else implied

    from scenecap.captioner import Captioner
    from scenecap.loading import find_model, model_digest

    folder = find_model(model)
    captioner = Captioner.from_pretrained(folder, device=device)
    options: dict[str, Any] = {"n": n, "regions": regions, "about": about, "labels": label}
    options |= {"caution": caution, "seed": seed, "top_k": top_k, "temperature": temperature}
    settings = {"model": model_digest(folder), **options} if as_json and out else None
    photos = list(dict.fromkeys(_photos(paths)) if resume else _photos(paths))
    drawings = _drawing_names(photos) if draw else {}
    output, earlier = _open_output(out, settings, resume)
    photos, failures = [path for path in photos if path not in earlier], earlier.failures
    # A bar would be torn up by results printed to the same terminal.
    to_terminal = out is None and sys.stdout.isatty()
    with output as stream:
        for path in photos if to_terminal else progress(photos, len(photos), "Photos"):
            try:
                if Path(path).is_dir():
                    raise PhotoError(f"{path}: found no photos in this folder, or cannot list it")
                result = captioner.caption(path, **options)
            except (PhotoError, RegionError) as error:
                failures += 1
                log.error("error: %s", printable(str(error)))
                if as_json:
                    print(json_line({"path": path, "error": str(error)}), file=stream, flush=True)
                continue
            if draw:  # Before the record, which marks the photo as done.
                with replacing(draw / drawings[path]) as scratch:
                    draw_result(read_photo(path), result).save(scratch, "PNG", compress_level=3)
            text = json_line(result.to_dict()) if as_json else plain_text(result)
            print(text, file=stream, flush=True)
    if failures:
        raise typer.Exit(1)
