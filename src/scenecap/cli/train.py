"""`scenecap train`."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from scenecap.errors import DataError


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
        str | None, typer.Option(help="default, sub-gc, full-gc, cgrl, or a .toml file.")
    ] = None,
    start: Annotated[
        str | None,
        typer.Option("--from", metavar="MODEL", help="Fine-tune this model, such as default."),
    ] = None,
    epochs: Annotated[int | None, typer.Option(min=1, help="Instead of the preset's.")] = None,
    seed: Annotated[int | None, typer.Option(min=0, help="Instead of the preset's.")] = None,
    device: Annotated[
        str, typer.Option(help="auto, cpu, cuda or another PyTorch device.")
    ] = "auto",
) -> None:
    """Train a captioning model on captioned photos."""
    from scenecap.datasets.features import FeatureCache
    from scenecap.models.loading import SHIPPED
    from scenecap.runtime.devices import find_device
    from scenecap.training import run
    from scenecap.training.config import load_preset
    from scenecap.training.crew import find_crew
    from scenecap.training.data import gather
    from scenecap.training.fine_tuning import Parent
    from scenecap.training.prepared import Prepared
    from scenecap.vision.heads import GraphHeads

    try:
        chosen = load_preset(preset or ("fine-tune" if start else "default"))
    except DataError as error:
        raise typer.BadParameter(str(error), param_hint="--preset") from error
    parent = Parent.load(start) if start else None
    if parent:
        if chosen.model.pointer != parent.checkpoint.network.config.pointer:
            raise typer.BadParameter(
                f"{start} has another kind of decoder; name the preset that it was trained with",
                param_hint="--preset",
            )
        chosen = parent.preset(chosen)
    config = chosen.training.lasting(epochs or chosen.training.epochs)
    chosen = replace(chosen, training=replace(config, seed=config.seed if seed is None else seed))
    crew = find_crew(find_device(device))
    if not crew.leads:
        logging.getLogger("scenecap").setLevel(logging.ERROR)
    run.check_folder(out, chosen)

    texts = config.text_only > 0 if chosen.model.pointer else chosen.model.has_language_encoder
    corpus = gather(datasets, images, val, texts)
    heads = parent.heads_for(corpus.train) if parent else GraphHeads.load(SHIPPED)
    cache = FeatureCache(heads, crew.device)
    if crew.size > 1:
        with crew.together():
            cache.fill(crew.share([*corpus.val, *corpus.train]))
    run.train(Prepared.of(corpus, cache, config.min_word_count, parent), chosen, out, crew)
