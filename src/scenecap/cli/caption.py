"""`scenecap caption`."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial
from typing import Annotated, Any

import typer

from scenecap.captioning.editing import with_prefix
from scenecap.cli import formats, options
from scenecap.cli.folder_run import Job, list_photos, photo_jobs
from scenecap.cli.formats import FOR_GRAPHS, RESUMABLE, Output, implied_format, refuse
from scenecap.cli.models import check_resumed_model, guarded_model, load_captioner, writer_files
from scenecap.errors import DataError, RegionError, require
from scenecap.files.sources import stamps_of
from scenecap.files.writing import has_content
from scenecap.graph.user_input import MOST_REGIONS, parse_regions
from scenecap.outputs.graph_files import read_graphs
from scenecap.outputs.resuming import settings_path
from scenecap.photos.reading import MAX_MEGAPIXELS, Photo
from scenecap.results import Result


@options.refusing_overwrites()
def caption(
    paths: options.Paths,
    n: options.Count = 5,
    detail: options.Detail = False,
    prefix: options.Prefix = "",
    subject: options.Subjects = None,
    read_text: options.ReadText = False,
    region: Annotated[
        list[str] | None,
        typer.Option(
            metavar="X1,Y1,X2,Y2",
            help=f"Describe this box, in pixels. Up to {MOST_REGIONS} are described together.",
        ),
    ] = None,
    about: options.About = None,
    label: options.Labels = None,
    caution: options.Caution = None,
    from_graph: Annotated[
        bool,
        typer.Option(
            "--from-graph",
            help=f"Each PATH is JSON from `scenecap graph`. Writes {', '.join(FOR_GRAPHS)}.",
        ),
    ] = False,
    model: options.Model = "default",
    writer: options.Writer = None,
    writer_model: options.WriterModel = None,
    prompt: options.Prompt = "",
    output_format: formats.Chosen = None,
    out: options.Out = None,
    overwrite: options.Overwrite = False,
    resume: formats.Resume = False,
    append: formats.Append = False,
    coco_images: formats.CocoImages = None,
    extension: formats.SidecarExtension = None,
    lightroom: formats.Lightroom = False,
    keep_unsupported: formats.KeepUnsupported = False,
    draw: options.Draw = None,
    max_megapixels: options.MaxMegapixels = MAX_MEGAPIXELS,
    top_k: Annotated[int, typer.Option(min=0, help="Sample each word from the K likeliest.")] = 0,
    temperature: Annotated[
        float,
        typer.Option(
            min=0.01,
            max=100,
            callback=options.number,
            help="With --top-k, more is bolder.",
        ),
    ] = 1.0,
    seed: options.Seed = 0,
    device: options.Device = "auto",
    threads: options.Threads = None,
) -> None:
    """Describe photos, with a box for each noun.

    The exit code is 0 if every photo was answered, if only with "not found" or no caption; 1 if a
    photo, the model or the output failed; and 2 for wrong usage. Notices go to standard error.
    """
    try:
        regions = parse_regions(text.split(",") for text in region or ())
    except RegionError as error:
        raise typer.BadParameter(str(error), param_hint="--region") from error
    chosen = output_format or implied_format(out, resume)
    refuse(
        ("--from-graph", from_graph and (resume or label), "takes neither --resume nor --label"),
        ("--detail", from_graph and detail, "needs a photo, not --from-graph"),
        ("--writer", from_graph and writer, "needs a photo, not --from-graph"),
        ("--subject", from_graph and subject, "needs a photo, not --from-graph"),
        ("--read-text", from_graph and read_text, "needs a photo, not --from-graph"),
        (
            "--from-graph",
            from_graph and chosen not in FOR_GRAPHS,
            f"writes {', '.join(FOR_GRAPHS)}",
        ),
    )
    options.check_prompted(prompt, writer)
    if from_graph:
        require("torch", "--from-graph", "torch")
    if read_text:
        require("ocr", "--read-text", "rapidocr")
    output = Output(
        chosen, out, overwrite, append, draw, coco_images, extension, lightroom, prefix,
        resume, keep_unsupported,
    )  # fmt: skip
    graphs = [graph for path in paths for graph in read_graphs(path)] if from_graph else []
    photos = [name for name, _ in graphs] if from_graph else list_photos(paths)
    destination = output.destination(paths, photos, model, inputs=paths)
    resumable = chosen in RESUMABLE and not from_graph
    asked: dict[str, Any] = {"n": n, "regions": regions, "about": about or None, "caution": caution}
    asked |= {"seed": seed, "top_k": top_k, "temperature": temperature}

    remedy = "--resume or " * resumable + "--overwrite"
    with destination.claimed(overwrite or resume, remedy), ExitStack() as stack:
        if out and resume and has_content(out):
            check_resumed_model(model, settings_path(out))

        from scenecap.captioning.request import Request
        from scenecap.models.chats import find_chat
        from scenecap.models.loading import model_digest

        folder = guarded_model(model, destination.guard)
        if chat := find_chat(writer, writer_model, device):
            stack.callback(chat.close)
            destination.guard.check(writer_files(chat))
        captioner = load_captioner(folder, device, max_megapixels, len(photos), threads, chat)
        captioner.family.abilities.check(Request(caution=caution, detail=detail))
        if from_graph:
            jobs = _graph_jobs(
                graphs, lambda graph: with_prefix(captioner.caption_graph(graph, **asked), prefix)
            )
            destination.write(jobs, len(jobs))
            return
        asked |= {"labels": label or None, "detail": detail, "prefix": prefix}
        asked |= {"subject": options.parse_subjects(subject), "read_text": read_text}
        asked |= {"prompt": prompt} if prompt else {}
        settings = {"model": model_digest(folder), **asked, **(chat.settings if chat else {})}
        output.make_resumable(destination, settings, stamps_of(photos))

        def answer(photo: Photo) -> Result:
            return captioner.caption(captioner.see(photo), **asked)

        todo, at_once = destination.lacking(photos), captioner.family.abilities.at_once
        destination.write(photo_jobs(todo, captioner.read, answer, at_once), len(todo))


def _graph_jobs(
    graphs: Sequence[tuple[str, Result | DataError]], answer: Callable[[Result], Result]
) -> list[Job]:
    def work(graph: Result | DataError) -> tuple[Result, None]:
        if isinstance(graph, DataError):
            raise graph
        return answer(graph), None

    return [(name, partial(work, graph)) for name, graph in graphs]
