"""Which prediction belongs to which photo, and what is left over on either side."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from scenecap.datasets.folders import is_photo_name
from scenecap.datasets.scenes import Scene
from scenecap.errors import DataError, one_line
from scenecap.evaluation.predictions import Prediction
from scenecap.evaluation.region_sets import RegionSet, closest_region_set, region_sets
from scenecap.metrics.sentences import has_words

# 42, 000000000042, COCO_val2014_000000000042 and Flickr's 42_0123456789 are one photo.
_NUMBERED = re.compile(r"(?:COCO_[a-z-]+\d{4}_)?0*([0-9]+)(?:_[0-9a-f]{10})?")
_NAMED = 5


def _spellings(path: str) -> Iterator[tuple[str, str]]:
    """Ever looser keys for a file: its path, the path's tails, its stem, its number."""
    parts = re.split(r"[/\\]", unicodedata.normalize("NFC", path.strip()))
    yield from (("path", "/".join(parts[start:])) for start in range(len(parts)))
    stem = parts[-1].rpartition(".")[0] if is_photo_name(parts[-1]) else parts[-1]
    yield "stem", stem
    if numbered := _NUMBERED.fullmatch(stem):
        yield "number", numbered[1]


class PhotoIndex:
    """Finds a scene by its id, or else by the closest spelling of its file name."""

    def __init__(self, scenes: Iterable[Scene]) -> None:
        self._scenes: dict[tuple[str, str], list[Scene]] = defaultdict(list)
        for scene in scenes:
            for key in {("id", scene.id), *_spellings(scene.file_name)}:
                self._scenes[key].append(scene)

    def candidates(self, photo: str) -> list[Scene]:
        keys = (("id", photo.strip()), *_spellings(photo))
        return next((self._scenes[key] for key in keys if key in self._scenes), [])

    def find(self, photo: str) -> Scene | None:
        found = self.candidates(photo)
        if len(found) > 1:
            raise DataError(
                f"the prediction for {photo} could be of {found[0].file_name} or "
                f"{found[1].file_name}; give the photo's id or its full file name"
            )
        return found[0] if found else None


@dataclass(frozen=True)
class Item:
    """What is scored as one: a photo, or one of its region sets."""

    name: str
    scene: Scene
    references: tuple[str, ...]
    prediction: Prediction | None = None


@dataclass(frozen=True)
class Matching:
    items: list[Item]
    """What is scored, in the order of the references."""
    missing: list[str]
    extra: list[str]
    duplicate: list[str]
    controlled: bool

    def notes(self, count_missing: bool) -> Iterator[str]:
        unit = "region sets" if self.controlled else "photos"
        fate = "scored as zero" if count_missing else "left out; --count-missing scores them zero"
        failed = [item.name for item in self.items if item.prediction and item.prediction.error]
        said = ((i.name, i.prediction) for i in self.items)
        empty = [name for name, p in said if p and p.captions and not has_words(p.captions[0])]
        blank = [
            i.name for i in self.items if not all(has_words(r.text) for r in i.scene.references)
        ]
        for names, what in (
            (self.missing, f"missing ({unit} with no prediction, {fate})"),
            (
                self.extra,
                f"extra (predictions for {unit} with no references or blank ones, left out)",
            ),
            (self.duplicate, "duplicate (the first prediction is scored, these are left out)"),
            (failed, "failed (error records, scored as empty captions)"),
            (empty, "empty (the first caption has no words, and scores zero)"),
            (blank, "with a blank reference (scored against their other references)"),
        ):
            if names:
                yield f"{len(names)} {what}: {some_of(names)}"


def some_of(names: Sequence[str]) -> str:
    more = f" and {len(names) - _NAMED} more" if len(names) > _NAMED else ""
    return one_line(", ".join(names[:_NAMED])) + more


def reference_texts(scene: Scene) -> tuple[str, ...]:
    """The references that are not blank. Any caption would score zero against those."""
    return tuple(reference.text for reference in scene.references if has_words(reference.text))


def match(
    predictions: Sequence[Prediction], scenes: Sequence[Scene], count_missing: bool = False
) -> Matching:
    """Pair predictions with photos or, if they carry regions, with the photos' region sets."""
    index, scenes = PhotoIndex(scenes), [scene for scene in scenes if reference_texts(scene)]
    controlled = any(prediction.regions for prediction in predictions)
    if controlled and (plain := [p.photo for p in predictions if not p.regions and not p.error]):
        raise DataError(f"some predictions have 'regions' and others do not: {some_of(plain)}")
    sets: dict[str, list[RegionSet]] = defaultdict(list)
    if controlled:
        items = {}
        for one in region_sets(scenes):
            sets[one.scene.id].append(one)
            items[one.name] = Item(one.name, one.scene, one.references)
    else:
        items = {s.id: Item(s.id, s, reference_texts(s)) for s in scenes}
    extra, duplicate = [], []
    # Error records go last, so that a later success for the same photo is the one that counts.
    for prediction in sorted(predictions, key=lambda p: p.error is not None):
        scene = index.find(prediction.photo)
        name = scene.id if scene else None
        if scene and controlled:
            name = closest_region_set(prediction.regions, sets[scene.id])
        if name is None or name not in items:
            extra.append(prediction.photo)
        elif items[name].prediction:
            duplicate.append(prediction.photo)
        else:
            items[name] = replace(items[name], prediction=prediction)
    missing = [name for name, item in items.items() if item.prediction is None]
    if len(missing) == len(items):
        known = some_of([f"{scene.id} ({scene.file_name})" for scene in scenes]) or "none"
        raise DataError(
            f"no prediction matches {'a region set of ' if controlled else ''}a photo with "
            f"references. Predicted: {some_of(extra) or 'none'}. With references: {known}"
        )
    scored = [item for item in items.values() if item.prediction or count_missing]
    return Matching(scored, missing, extra, duplicate, controlled)


def merge_forced(
    predictions: Sequence[Prediction], forced: Iterable[Prediction], scenes: Iterable[Scene]
) -> list[Prediction]:
    """Move `att` and `grd`, read from files of their own, onto the same photos' predictions."""
    index, merged = PhotoIndex(scenes), list(predictions)

    def name(prediction: Prediction) -> str:
        return scene.id if (scene := index.find(prediction.photo)) else prediction.photo

    rows = {name(prediction): row for row, prediction in reversed(list(enumerate(merged)))}
    for one in forced:
        if name(one) not in rows:
            if predictions:
                raise DataError(f"photo {one.photo} has boxes for ATT or GRD, but no prediction")
            rows[name(one)] = len(merged)
            merged.append(Prediction(one.photo))
        old = merged[rows[name(one)]]
        if (old.att and one.att) or (old.grd and one.grd):
            merged.append(one)
        else:
            merged[rows[name(one)]] = replace(old, att=old.att or one.att, grd=old.grd or one.grd)
    return merged
