"""`scenecap export`."""

import os
from functools import cache, partial
from itertools import chain
from pathlib import Path
from typing import Annotated

import typer

from scenecap.captioning.editing import with_prefix
from scenecap.cli import formats, options
from scenecap.cli.formats import BESIDE, FOR_GRAPHS, TRUSTED, Format, Output, implied_format
from scenecap.errors import DataError
from scenecap.files.writing import absolute
from scenecap.results import Result


def _result_files(paths: list[Path]) -> tuple[list[Path], dict[Path, str]]:
    """A folder stands for the parts of its `batch` run. Also returns what each folder lacks."""
    from scenecap.cluster.plan import count_parts

    files, faults = [], {}
    for path in paths:
        if not path.is_dir():
            files.append(path)
            continue
        files += (parts := sorted(path.glob("part-*.jsonl")))
        if not parts:
            faults[path] = f"{path}: holds no part-*.jsonl of `scenecap batch`"
        elif len(parts) < (planned := count_parts(path)):
            faults[path] = (
                f"{path}: unfinished, with {len(parts)} of its {planned} parts; "
                "`scenecap batch --resume` does the rest"
            )
    return files, faults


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
    min_score: Annotated[
        float,
        typer.Option(
            min=0, max=1, callback=options.number, help="Leave out captions with a lower score."
        ),
    ] = 0.0,
    keep_unsupported: formats.KeepUnsupported = False,
    keep_outdated: Annotated[
        bool,
        typer.Option("--keep-outdated", help="Use records whose photos have changed since, too."),
    ] = False,
    out: options.Out = None,
    overwrite: options.Overwrite = False,
    append: formats.Append = False,
    coco_images: formats.CocoImages = None,
    extension: formats.SidecarExtension = None,
    lightroom: formats.Lightroom = False,
    draw: options.Draw = None,
) -> None:
    """Turn saved results into another format, without a model."""
    from scenecap.cluster.plan import PLAN_FILE
    from scenecap.outputs.outdated import Provenance
    from scenecap.outputs.resuming import settings_path
    from scenecap.outputs.saved import Saved, SavedFile

    chosen = output_format or implied_format(out)
    output = Output(
        chosen, out, overwrite, append, draw, coco_images, extension, lightroom, prefix,
        keep_unsupported=keep_unsupported, min_score=min_score,
    )  # fmt: skip
    files, faults = _result_files(results)
    sources = [*map(SavedFile, files)]
    lacks = [Saved(str(folder), error=fault) for folder, fault in faults.items()]
    records = [*(saved for source in sources for saved in source.index), *lacks]
    photos = list(dict.fromkeys(s.photo for s in records if s.photo and s.error is None))
    inputs = [*files, *(saved.photo for saved in records if saved.error)]
    destination = output.destination(photos, photos, inputs=inputs, saved=True)
    done = set[str]()
    provenance = cache(Provenance)
    goes_with_photos = draw or chosen in (*TRUSTED, Format.HTML, Format.LABEL_STUDIO)

    def work(file: Path, saved: Saved) -> tuple[Result, None]:
        result = saved.result()
        if goes_with_photos and result.path and not keep_outdated:
            notes = file.with_name(PLAN_FILE) if file.match("part-*") else settings_path(file)
            if change := provenance(notes).change(result, file):
                raise DataError(f"{result.path}: {change}; caption it again, or --keep-outdated")
        if chosen not in FOR_GRAPHS:
            if not result.path:
                raise DataError(f"{saved.place}: has no path, which --format {chosen} needs")
            if (photo := str(absolute(result.path))) in done:
                raise DataError(f"{saved.place}: a second record of {result.path}; left out")
            if chosen in BESIDE and not os.path.isfile(result.path):  # noqa: PTH113
                raise DataError(
                    f"{result.path}: no such photo; export from the folder that it was captioned in"
                )
            done.add(photo)
        return with_prefix(result, prefix), None

    with destination.claimed(may_exist=overwrite):
        skipped = set(photos) - set(destination.lacking(photos))
        read = ((file, s) for file, source in zip(files, sources, strict=True) for s in source)
        entries = chain(read, zip(faults, lacks, strict=True))
        jobs = (
            (s.photo or s.place, partial(work, file, s))
            for file, s in entries
            if s.photo not in skipped
        )
        destination.write(jobs, sum(saved.photo not in skipped for saved in records))
