"""`scenecap train`."""

import logging
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from scenecap.cli.options import Device
from scenecap.errors import DataError, require
from scenecap.files.locking import alone_in

if TYPE_CHECKING:
    from scenecap.training.config import Preset


def _preset(name: str | None, start: str | None) -> "Preset":
    """The preset called `name`, or else the one that suits the model to `start` from."""
    from scenecap.models.loading import find_model, is_writer
    from scenecap.training.config import load_preset

    writer = start is None or is_writer(find_model(start))
    try:
        chosen = load_preset(name or ("default" if writer else "fine-tune"))
    except DataError as error:
        raise typer.BadParameter(str(error), param_hint="--preset") from error
    if start and chosen.training.writer != writer:
        raise typer.BadParameter(
            f"{start} is another kind of model; name the preset that it was trained with, "
            "or another --from",
            param_hint="--preset",
        )
    return chosen


def train(
    datasets: Annotated[
        list[Path],
        typer.Argument(
            metavar="DATASET...",
            help="COCO or Karpathy JSON, a token file, a CSV or TSV, or a folder with Entities, "
            "metadata.jsonl or .txt sidecars.",
        ),
    ],
    out: Annotated[Path, typer.Option(help="The model folder. The same command resumes in it.")],
    images: Annotated[
        Path | None, typer.Option(help="Where the photos are, if not with the dataset.")
    ] = None,
    val: Annotated[Path | None, typer.Option(help="A dataset to validate on.")] = None,
    preset: Annotated[
        str | None, typer.Option(help="default, fast, sub-gc, full-gc, cgrl, or a .toml file.")
    ] = None,
    start: Annotated[
        str | None,
        typer.Option("--from", metavar="MODEL", help="Fine-tune this model, such as default."),
    ] = None,
    epochs: Annotated[int | None, typer.Option(min=1, help="Replaces the preset's epochs.")] = None,
    seed: Annotated[int | None, typer.Option(min=0, help="Replaces the preset's seed.")] = None,
    device: Device = "auto",
) -> None:
    """Train a captioning model on captioned photos."""
    require("train", "scenecap train", "torch", "transformers")
    from scenecap.datasets.features import FeatureCache
    from scenecap.models.loading import SHIPPED, find_model
    from scenecap.runtime.devices import find_device
    from scenecap.training import run
    from scenecap.training.data import gather
    from scenecap.training.fine_tuning import Parent
    from scenecap.training.prepared import Prepared
    from scenecap.training.process_group import find_process_group
    from scenecap.training.writer.run import train_writer
    from scenecap.vision.heads import GraphHeads

    chosen = _preset(preset, start)
    parent = Parent.load(start) if start and not chosen.training.writer else None
    if parent:
        if chosen.model.pointer != parent.checkpoint.network.config.pointer:
            raise typer.BadParameter(
                f"{start} has another kind of decoder; name the preset that it was trained with",
                param_hint="--preset",
            )
        chosen = parent.preset(chosen)
    config = chosen.training.lasting(epochs or chosen.training.epochs)
    chosen = replace(chosen, training=replace(config, seed=config.seed if seed is None else seed))
    group = find_process_group(find_device(device))
    if not group.is_main:
        logging.getLogger("scenecap").setLevel(logging.ERROR)
    chosen = run.as_begun(out, chosen)
    run.check_folder(out, chosen)

    with alone_in(out) if group.is_main else nullcontext():
        if chosen.training.writer:
            corpus = gather(datasets, images, val, texts=False)
            return train_writer(corpus, chosen, find_model(start) if start else None, out, group)
        texts = config.text_only > 0 if chosen.model.pointer else chosen.has_language_stage
        corpus = gather(datasets, images, val, texts)
        heads = parent.heads_for(corpus.train) if parent else GraphHeads.load(SHIPPED)
        cache = FeatureCache(heads, group.device)
        if group.size > 1:
            with group.together():
                cache.fill(group.share([*corpus.val, *corpus.train]))
        run.train(Prepared.of(corpus, cache, config.min_word_count, parent), chosen, out, group)
