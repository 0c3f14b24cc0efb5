"""The share of captions' nouns that their photos give no evidence of. It needs no references."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

from scenecap.captioner import Captioner
from scenecap.datasets.load import locate_photos
from scenecap.datasets.scenes import UNSPLIT, Scene
from scenecap.errors import DataError, PhotoError
from scenecap.evaluation.given_captions import pair_with_photos
from scenecap.evaluation.matching import match, some_of
from scenecap.evaluation.predictions import Prediction
from scenecap.evaluation.report import Report
from scenecap.graph.user_input import check_captions
from scenecap.language.claims import claims_of, spans_overlap
from scenecap.metrics.tally import Tally
from scenecap.models.loading import model_digest
from scenecap.photos.finding import find_photos
from scenecap.results import Caption
from scenecap.runtime.progress import progress

METRIC = "unsupported_nouns"


def count_nouns(caption: Caption) -> tuple[int, int]:
    """Count its unsupported nouns, and those together with its boxed ones.

    Other unsupported words, such as a colour, do not count; and a run of them may hold two nouns.
    """
    boxed = {grounding.span for grounding in caption.groundings}
    nouns = boxed | {
        (thing.span[0] + sentence.offset, thing.span[1] + sentence.offset)
        for sentence in claims_of(caption.text)
        for thing in sentence.things
    }
    spans = [own.span for own in caption.unsupported]
    false = {noun for noun in nouns if any(spans_overlap(noun, span) for span in spans)}
    return len(false), len(false | boxed)


class NounCheck:
    """The model in `folder` checks each photo's first caption against the photo in `images`."""

    def __init__(self, folder: Path, device: str, images: Path, threads: int | None) -> None:
        if not images.is_dir():
            raise DataError(f"{images}: no such folder")
        self._captioner = Captioner.from_pretrained(folder, device=device, threads=threads)
        self._images, self._checker = images, model_digest(folder)

    def _counts(self, photo: str | Path, prediction: Prediction) -> tuple[int, int]:
        try:
            texts = check_captions((prediction.captions or ("",))[0])
        except ValueError as error:
            raise DataError(f"{photo}: {error}") from error
        (caption,) = self._captioner.ground(photo, texts).captions
        return count_nouns(caption)

    def _added(self, report: Report, said: Mapping[str, tuple[str | Path, Prediction]]) -> Report:
        """`said` has a photo's file and prediction by its id in the report."""
        counts, errors = dict.fromkeys(report.photos, (0, 0)), []
        for name, (photo, prediction) in progress(said.items(), len(said), "Checking nouns"):
            try:
                counts[name] = self._counts(photo, prediction)
            except (PhotoError, DataError) as error:
                errors.append(f"not checked: {error}")
        unsupported, checked = zip(*counts.values(), strict=True)
        notes: tuple[str, ...] = (*report.notes, *errors)
        if several := sum(len(p.captions or ()) > 1 for _, p in said.values()):
            notes += (
                f"{METRIC} is of first captions only, and {several} photo(s) have more; "
                "`scenecap ground --captions` checks them all",
            )
        if not any(checked):
            note = f"no {METRIC}: no caption that could be checked names a visible thing"
            return replace(report, notes=(*notes, note), unavailable=(*report.unavailable, METRIC))
        return replace(
            report,
            tallies={**report.tallies, METRIC: Tally.ratio(unsupported, checked, 100)},
            signature=f"{report.signature}|checker:{self._checker}",
            notes=notes,
        )

    def added_to(
        self, report: Report, said: Sequence[Prediction], scenes: list[Scene], source: Path
    ) -> Report:
        """The report with this score added. `scenes` are the references, read from `source`."""
        matching = match(said, locate_photos({UNSPLIT: scenes}, source, self._images)[UNSPLIT])
        if matching.controlled:
            raise DataError("--images checks captions of whole photos, not of region sets")
        if lost := [item.name for item in matching.items if not item.scene.path]:
            note = f"{len(lost)} not checked (not in {self._images}): {some_of(lost)}"
            report = replace(report, notes=(*report.notes, note))
        found = ((item.name, item.scene.path, item.prediction) for item in matching.items)
        return self._added(report, {name: (path, p) for name, path, p in found if path and p})

    def alone(self, said: Sequence[Prediction], source: Path) -> Report:
        """A report with only this score, of the predictions read from `source`."""
        photos = list(map(str, find_photos(self._images)))
        bases = source if source.is_dir() else source.parent, Path(), self._images
        pairing = pair_with_photos(dict.fromkeys(p.photo for p in said), photos, bases)
        if pairing.unclear:
            raise DataError(f"{source}: {next(iter(pairing.unclear.values()))}")
        first: dict[str, tuple[str, Prediction]] = {}
        duplicate = []
        for prediction in sorted(said, key=lambda prediction: prediction.error is not None):
            if photo := pairing.photos.get(prediction.photo):
                name = Path(photo).relative_to(self._images).as_posix()
                duplicate += [prediction.photo] * (name in first)
                first.setdefault(name, (photo, prediction))
        if not first:
            raise DataError(
                f"{self._images}: has none of the predicted photos ({some_of(pairing.missing)})"
            )
        notes = (
            f"{len(names)} {what}: {some_of(names)}"
            for names, what in (
                (
                    pairing.missing,
                    f"extra (predictions for photos not in {self._images}, left out)",
                ),
                (duplicate, "duplicate (the first prediction is checked, these are left out)"),
            )
            if names
        )
        signature = f"scenecap:{version('scenecap')}|photos:{len(first)}"
        unmatched = {"extra": tuple(pairing.missing), "duplicate": tuple(duplicate)}
        return self._added(Report(tuple(sorted(first)), {}, signature, (*notes,), unmatched), first)
