"""The references that a set of predictions is scored against."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from scenecap.datasets.coco import read_instances
from scenecap.datasets.load import NoSplitError, read_dataset
from scenecap.datasets.scenes import UNSPLIT, Scene, Splits
from scenecap.errors import DataError
from scenecap.evaluation.matching import PhotoIndex, some_of

# A few strays are reported as extra. With more, the choice of split would be a guess.
_CLEAR_MAJORITY = 0.95


def read_references(
    path: Path, photos: Sequence[str], split: str | None = None
) -> tuple[str, list[Scene]]:
    """The name and scenes of `split`, or else of the split that the predicted `photos` are in."""
    if split is not None:
        splits = read_dataset(path, (split,))
        if split not in splits:
            reason = "is not divided into splits" if UNSPLIT in splits else "has no such split"
            raise DataError(f"{path}: {reason}, so --split {split} selects nothing")
        return split, splits[split]
    splits, hits = {}, {}
    # The training splits are large and seldom the ones scored, so they are read only if need be.
    for wanted in (("test", "val"), ("train", "text_only")):
        with suppress(NoSplitError):
            splits |= read_dataset(path, wanted)
        if UNSPLIT in splits:
            return UNSPLIT, splits[UNSPLIT]
        hits = _count_hits(splits, photos)
        if max(hits.values(), default=-1) >= _CLEAR_MAJORITY * len(photos):
            break
    if not splits:
        read_dataset(path)
        raise DataError(f"{path}: holds no photos")
    best = max(hits, key=hits.__getitem__)
    if photos and not hits[best]:
        raise DataError(f"{path}: has none of the predicted photos ({some_of(photos)})")
    if hits[best] < _CLEAR_MAJORITY * sum(hits.values()) or (not photos and len(splits) > 1):
        spread = ", ".join(f"{count} in {name}" for name, count in hits.items() if count)
        reason = (
            f"the predictions span several splits ({spread})" if photos else "has several splits"
        )
        raise DataError(f"{path}: {reason}; choose one with --split")
    return best, splits[best]


def _count_hits(splits: Splits, photos: Sequence[str]) -> dict[str, int]:
    indices = {name: PhotoIndex(scenes) for name, scenes in splits.items()}
    return {name: sum(bool(i.candidates(p)) for p in photos) for name, i in indices.items()}


def read_training(path: Path) -> list[Scene]:
    """A dataset's training scenes, or all of them if it has no splits."""
    scenes = [s for split in read_dataset(path, ("train", "text_only")).values() for s in split]
    if not scenes:
        raise DataError(f"{path}: has no train split")
    return scenes


def with_instances(scenes: Iterable[Scene], paths: Iterable[Path]) -> list[Scene]:
    """Give scenes the labelled boxes that COCO instances files hold for their ids."""
    found = {key: tuple(boxes) for path in paths for key, boxes in read_instances(path).items()}
    return [replace(scene, instances=found.get(scene.id, scene.instances)) for scene in scenes]
