"""`scenecap export`."""

import os
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from scenecap.cli import formats, options
from scenecap.cli.formats import BESIDE, FOR_GRAPHS, Output, implied_format
from scenecap.errors import DataError
from scenecap.files.writing import absolute
from scenecap.outputs.text import with_prefix
from scenecap.results import Result

if TYPE_CHECKING:
    from scenecap.outputs.saved import Saved


@options.refusing_overwrites()
def export(
    results: Annotated[
        list[Path],
        typer.Argument(
            metavar="RESULTS...", help="Files of --format jsonl, or folders of `scenecap batch`."
        ),
    ],
    output_format: formats.Chosen = None,
    prefix: options.Prefix = "",
    out: options.Out = None,
    overwrite: options.Overwrite = False,
    append: formats.Append = False,
    coco_images: formats.CocoImages = None,
    extension: formats.SidecarExtension = None,
    lightroom: formats.Lightroom = False,
    draw: options.Draw = None,
) -> None:
    """Turn saved results into another format, without a model."""
    from scenecap.outputs.saved import read_saved, result_files

    chosen = output_format or implied_format(out)
    output = Output(chosen, out, overwrite, append, draw, coco_images, extension, lightroom, prefix)
    files = result_files(results)
    records = [saved for file in files for saved in read_saved(file)]
    photos = list(dict.fromkeys(s.photo for s in records if s.photo and s.error is None))
    inputs = [*files, *(saved.photo for saved in records if saved.error)]
    destination = output.destination(photos, photos, inputs=inputs, saved=True)
    done = set[Path]()

    def work(saved: "Saved") -> tuple[Result, None]:
        result = saved.result()
        if chosen not in FOR_GRAPHS:
            if not result.path:
                raise DataError(f"{saved.place}: has no path, which --format {chosen} needs")
            if absolute(result.path) in done:
                raise DataError(f"{saved.place}: a second record of {result.path}; left out")
            if chosen in BESIDE and not os.path.isfile(result.path):  # noqa: PTH113
                raise DataError(
                    f"{result.path}: no such photo; export from the folder that it was captioned in"
                )
            done.add(absolute(result.path))
        return with_prefix(result, prefix), None

    with destination.claimed(may_exist=overwrite):
        skipped = set(photos) - set(destination.lacking(photos))
        todo = [saved for saved in records if saved.photo not in skipped]
        destination.write(((s.photo or s.place, partial(work, s)) for s in todo), len(todo))
