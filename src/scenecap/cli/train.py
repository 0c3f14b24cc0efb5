"""`scenecap train`."""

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
            help="Captions files, or folders in COCO's or the Entities layout.",
        ),
    ],
    out: Annotated[Path, typer.Option(help="The model folder. The same command resumes in it.")],
    images: Annotated[
        Path | None, typer.Option(help="Where the photos are, if not with the dataset.")
    ] = None,
    val: Annotated[Path | None, typer.Option(help="A dataset to validate on.")] = None,
    preset: Annotated[
        str, typer.Option(help="default, sub-gc, full-gc, cgrl, or a .toml file.")
    ] = "default",
    epochs: Annotated[int | None, typer.Option(min=1, help="Instead of the preset's.")] = None,
    seed: Annotated[int | None, typer.Option(min=0, help="Instead of the preset's.")] = None,
    device: Annotated[
        str, typer.Option(help="auto, cpu, cuda or another PyTorch device.")
    ] = "auto",
) -> None:
    """Train a captioning model on captioned photos."""
    from scenecap.datasets.features import FeatureCache
    from scenecap.loading import SHIPPED, find_device
    from scenecap.training import run
    from scenecap.training.config import load_preset
    from scenecap.training.data import gather
    from scenecap.training.prepared import Prepared
    from scenecap.vision.heads import GraphHeads

    try:
        chosen = load_preset(preset)
    except DataError as error:
        raise typer.BadParameter(str(error), param_hint="--preset") from error
    config = chosen.training
    config = replace(
        config, epochs=epochs or config.epochs, seed=config.seed if seed is None else seed
    )
    chosen = replace(chosen, training=config)
    device = find_device(device)
    run.check_folder(out, chosen)

    texts = config.text_only > 0 if chosen.model.pointer else chosen.model.has_language_encoder
    corpus = gather(datasets, images, val, texts)
    cache = FeatureCache(GraphHeads.load(SHIPPED), device)
    run.train(Prepared.of(corpus, cache, config.min_word_count), chosen, out, device)
