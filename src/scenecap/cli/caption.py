"""`scenecap caption`."""

import logging
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from scenecap.cli import options
from scenecap.cli.folder_run import Job, Sink, list_photos, photo_jobs, run_jobs
from scenecap.cli.formats import (
    FOR_GRAPHS,
    RESUMABLE,
    Format,
    implied_format,
    layout_of,
    metadata_folder,
)
from scenecap.errors import DataError, RegionError
from scenecap.graph.user_input import parse_regions
from scenecap.outputs.drawing import draw_result
from scenecap.outputs.graph_files import read_graphs
from scenecap.outputs.picture_folder import CAPTIONS, PictureFolder
from scenecap.outputs.resuming import Earlier, begin_run
from scenecap.outputs.sidecars import Sidecars
from scenecap.outputs.streams import Stream, open_output
from scenecap.photos.reading import MAX_MEGAPIXELS, Photo
from scenecap.results import Result

log = logging.getLogger(__name__)


def caption(
    paths: options.Paths,
    n: options.Count = 5,
    region: Annotated[
        list[str] | None,
        typer.Option(
            metavar="X1,Y1,X2,Y2", help="Describe this box, in pixels. Several make one set."
        ),
    ] = None,
    about: options.About = None,
    label: options.Labels = None,
    caution: options.Caution = None,
    from_graph: Annotated[
        bool, typer.Option("--from-graph", help="Each PATH is JSON from `scenecap graph`.")
    ] = False,
    model: options.Model = "default",
    output_format: Annotated[
        Format | None,
        typer.Option(
            "--format",
            help="By default text, or what --out implies. txt writes beside each photo.",
        ),
    ] = None,
    out: options.Out = None,
    overwrite: options.Overwrite = False,
    resume: Annotated[
        bool, typer.Option("--resume", help="Add the photos that --out does not have yet.")
    ] = False,
    append: Annotated[
        bool, typer.Option("--append", help="For --format txt: add to existing files.")
    ] = False,
    coco_images: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="For --format coco: take ids from these annotations."),
    ] = None,
    draw: options.Draw = None,
    max_megapixels: options.MaxMegapixels = MAX_MEGAPIXELS,
    top_k: Annotated[int, typer.Option(min=0, help="Sample each word from the K likeliest.")] = 0,
    temperature: Annotated[
        float, typer.Option(min=0.01, max=100, callback=options.number, help="For --top-k.")
    ] = 1.0,
    seed: options.Seed = 0,
    device: options.Device = "auto",
) -> None:
    """Describe photos, with a box for each noun."""
    try:
        regions = parse_regions(text.split(",") for text in region or ())
    except RegionError as error:
        raise typer.BadParameter(str(error), param_hint="--region") from error
    chosen = output_format or implied_format(out, resume)
    beside = chosen == Format.TXT
    for flag, wrong, rule in (
        ("--resume", resume and (not out or overwrite), "needs --out, without --overwrite"),
        ("--resume", resume and chosen not in RESUMABLE, "needs --format jsonl or metadata"),
        ("--out", out and beside, "is not for --format txt, which writes beside each photo"),
        (
            "--append",
            append and (overwrite or not beside),
            "needs --format txt, without --overwrite",
        ),
        ("--coco-images", coco_images and chosen != Format.COCO, "needs --format coco"),
        ("--from-graph", from_graph and (resume or label), "takes neither --resume nor --label"),
        (
            "--from-graph",
            from_graph and chosen not in FOR_GRAPHS,
            f"writes {', '.join(FOR_GRAPHS)}",
        ),
    ):
        if wrong:
            raise typer.BadParameter(rule, param_hint=flag)
    if not (overwrite or resume):
        options.refuse_to_replace(out, ["--resume"] * (chosen in RESUMABLE) + ["--overwrite"])

    graphs = [graph for path in paths for graph in read_graphs(path)] if from_graph else []
    photos = [name for name, _ in graphs] if from_graph else list_photos(paths)
    base = metadata_folder(paths, out) if chosen == Format.METADATA else None
    try:
        layout = layout_of(chosen, photos, base or Path(), coco_images, model)
    except DataError as error:
        raise typer.BadParameter(str(error), param_hint="--format") from error
    # Pictures come first, as a record or a .txt file marks its photo as done.
    sinks: list[Sink] = (
        [PictureFolder(draw, photos, draw_result, CAPTIONS, overwrite)] if draw else []
    )
    if beside:
        sidecars = Sidecars(photos, "append" if append else "overwrite" if overwrite else "skip")
        sinks.append(sidecars)
        total, photos = len(photos), [path for path in photos if not sidecars.skips(path)]
        if skipped := total - len(photos):
            log.info("Skipping %d with a .txt file; see --overwrite and --append", skipped)

    from scenecap.captioner import Captioner
    from scenecap.models.loading import find_model, model_digest

    folder = find_model(model)
    captioner = Captioner.from_pretrained(folder, device=device, max_megapixels=max_megapixels)
    asked: dict[str, Any] = {"n": n, "regions": regions, "about": about or None, "caution": caution}
    asked |= {"seed": seed, "top_k": top_k, "temperature": temperature}

    def answer(photo: Photo) -> Result:
        return captioner.caption(captioner.see(photo), labels=label, **asked)

    with ExitStack() as stack:
        earlier = Earlier()
        if not beside:
            file = stack.enter_context(open_output(out))
            if out and chosen in RESUMABLE and not from_graph:
                settings = {
                    "model": model_digest(folder),
                    "format": chosen,
                    "labels": label or None,
                }
                earlier = begin_run(out, settings | asked, resume, base)
            elif out and out.is_file():
                file.truncate(0)
            sinks.append(stack.enter_context(Stream(file, layout)))
        photos = [path for path in photos if path not in earlier]
        jobs: Iterable[Job]
        if from_graph:
            jobs = _graph_jobs(graphs, partial(captioner.caption_graph, **asked))
        else:
            jobs = photo_jobs(photos, captioner.read, answer)
        try:
            failures = run_jobs(jobs, len(photos), sinks, to_stdout=not out and not beside)
        except (KeyboardInterrupt, OSError):
            if out and chosen in RESUMABLE and not from_graph:
                log.error("Stopped. To go on, run this with --resume, and without --overwrite.")
            raise
    if failures or earlier.failures:
        raise typer.Exit(1)


def _graph_jobs(
    graphs: Sequence[tuple[str, Result | DataError]], answer: Callable[[Result], Result]
) -> list[Job]:
    def work(graph: Result | DataError) -> tuple[Result, None]:
        if isinstance(graph, DataError):
            raise graph
        return answer(graph), None

    return [(name, partial(work, graph)) for name, graph in graphs]
