"""`scenecap graph`."""

from enum import StrEnum
from typing import Annotated

import typer

from scenecap.cli import options
from scenecap.cli.destination import Destination
from scenecap.cli.folder_run import list_photos, photo_jobs
from scenecap.cli.models import guarded_model, load_captioner
from scenecap.outputs.graph_drawing import draw_graph
from scenecap.outputs.layouts import EditableGraphs, GraphRecords, GraphText
from scenecap.outputs.picture_folder import GRAPH, PictureFolder
from scenecap.photos.reading import MAX_MEGAPIXELS, Photo
from scenecap.results import CONFIDENT, Result, nodes_above


class GraphFormat(StrEnum):
    TEXT = "text"
    JSON = "json"
    JSONL = "jsonl"


_LAYOUTS = {"text": GraphText, "json": EditableGraphs, "jsonl": GraphRecords}


@options.refusing_overwrites()
def graph(
    paths: options.Paths,
    min_score: Annotated[
        float | None,
        typer.Option(
            min=0,
            max=1,
            callback=options.number,
            help=f"Leave out less sure nodes. By default {CONFIDENT}, but JSON keeps them all.",
        ),
    ] = None,
    label: options.Labels = None,
    model: options.Model = "default",
    output_format: Annotated[
        GraphFormat | None,
        typer.Option(
            "--format", help="By default text, or the suffix of --out. json is for editing."
        ),
    ] = None,
    out: options.Out = None,
    overwrite: options.Overwrite = False,
    draw: options.Draw = None,
    max_megapixels: options.MaxMegapixels = MAX_MEGAPIXELS,
    device: options.Device = "auto",
    threads: options.Threads = None,
) -> None:
    """Print or draw the scene graphs of photos. `caption --from-graph` describes an edited one."""
    layout = _LAYOUTS.get(output_format or (out.suffix[1:].lower() if out else ""), GraphText)
    shown = CONFIDENT if min_score is None else min_score
    written = shown if layout is GraphText else min_score or 0
    photos = list_photos(paths)
    pictures = None
    if draw:
        pictures = PictureFolder(
            draw, photos, lambda p, r: draw_graph(p, nodes_above(r, shown)), GRAPH, overwrite
        )
    destination = Destination(layout(), out, pictures, photos, paths)
    with destination.claimed(may_exist=overwrite):
        folder = guarded_model(model, destination.guard)
        captioner = load_captioner(folder, device, max_megapixels, threads=threads)

        def answer(photo: Photo) -> Result:
            return nodes_above(captioner.graph(captioner.see(photo), labels=label), written)

        destination.write(photo_jobs(photos, captioner.read, answer), len(photos))
