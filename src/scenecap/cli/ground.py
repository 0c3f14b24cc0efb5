"""`scenecap ground`."""

import logging
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Annotated, NoReturn

import typer

from scenecap.cli import formats, options
from scenecap.cli.folder_run import Job, list_photos, photo_jobs
from scenecap.cli.formats import RESUMABLE, Output, implied_format, refuse
from scenecap.cli.models import guarded_model, load_captioner
from scenecap.errors import DataError
from scenecap.files.checksums import checksum
from scenecap.files.sources import stamps_of
from scenecap.files.writing import absolute
from scenecap.graph.user_input import LONGEST_CAPTION, check_captions
from scenecap.photos.reading import MAX_MEGAPIXELS, Photo
from scenecap.results import Result

log = logging.getLogger(__name__)


def _fail(message: str) -> NoReturn:
    raise DataError(message)


def _given(
    source: Path, paths: Sequence[str], photos: Sequence[str]
) -> tuple[dict[str, list[str]], list[tuple[str, str]]]:
    """Each photo's sound captions, and the name and the error of each that cannot be checked."""
    from scenecap.evaluation.given_captions import pair_with_photos, read_captions
    from scenecap.evaluation.matching import some_of

    captions, folders = read_captions(source), [path for path in map(Path, paths) if path.is_dir()]
    bases = source if source.is_dir() else source.parent, Path(), *folders
    pairing = pair_with_photos(captions, photos, bases)
    errors = list(pairing.unclear.items())
    if folders or not pairing.photos:
        errors += [
            (name, f"{name}: has a caption in {source}, but no such photo was found")
            for name in pairing.missing
        ]
    elif pairing.missing:  # Photos that are named one by one are a choice among the file's.
        log.warning("Leaving out the captions of other photos: %s", some_of(pairing.missing))
    texts: dict[str, list[str]] = defaultdict(list)
    for name, photo in pairing.photos.items():
        for text in captions[name]:
            try:
                texts[photo] = list(check_captions([*texts[photo], text]))
            except ValueError as error:
                errors.append((photo, f"{photo}: in {source}, {error}"))
    named = set(paths)
    errors += [
        (photo, f"{photo}: has no caption in {source}")
        for photo in photos
        if photo in named and photo not in texts
    ]
    if without := [photo for photo in photos if photo not in named and photo not in texts]:
        log.warning("Skipping %d with no caption in %s: %s", len(without), source, some_of(without))
    return {photo: texts[photo] for photo in photos if texts.get(photo)}, errors


def _stamps(texts: Mapping[str, Sequence[str]]) -> dict[str, str]:
    """A photo has to be checked again if it has changed, or if its captions have."""
    sums = {str(absolute(photo)): checksum([ascii(own).encode()]) for photo, own in texts.items()}
    return {path: f"{stamp} {sums[path]}" for path, stamp in stamps_of(texts).items()}


@options.refusing_overwrites()
def ground(
    paths: options.Paths,
    text: Annotated[
        list[str] | None,
        typer.Option(
            metavar="CAPTION",
            callback=options.checked(check_captions),
            help=f"A caption to check, of up to {LONGEST_CAPTION} characters. May be repeated.",
        ),
    ] = None,
    captions: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="Each photo's captions, in any form that evaluate reads."
        ),
    ] = None,
    model: options.Model = "default",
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
    device: options.Device = "auto",
    threads: options.Threads = None,
) -> None:
    """Box the nouns of given captions, and list the words that the photo does not support."""
    refuse(("--text", bool(text) == bool(captions), "give either --text or --captions"))
    chosen = output_format or implied_format(out, resume)
    output = Output(
        chosen, out, overwrite, append, draw, coco_images, extension, lightroom,
        resume=resume, keep_unsupported=keep_unsupported,
    )  # fmt: skip
    photos = list_photos(paths)
    destination = output.destination(paths, photos, model, inputs=[captions])
    texts, errors = dict.fromkeys(photos, text or []), list[tuple[str, str]]()
    if captions:
        with destination.guard.watching():
            texts, errors = _given(captions, paths, photos)

    remedy = "--resume or " * (chosen in RESUMABLE) + "--overwrite"
    with destination.claimed(overwrite or resume, remedy):
        from scenecap.models.loading import model_digest

        folder = guarded_model(model, destination.guard)
        captioner = load_captioner(folder, device, max_megapixels, len(texts), threads)
        settings = {"command": "ground", "model": model_digest(folder), "text": text or None}
        output.make_resumable(destination, settings, _stamps(texts))

        def answer(photo: Photo) -> Result:
            return captioner.ground(captioner.see(photo), texts[str(photo.path)])

        todo = destination.lacking(list(texts))
        failed: list[Job] = [(name, partial(_fail, message)) for name, message in errors]
        at_once = captioner.family.abilities.at_once
        jobs = chain(failed, photo_jobs(todo, captioner.read, answer, at_once))
        destination.write(jobs, len(errors) + len(todo))
