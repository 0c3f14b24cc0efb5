"""Gather the training and validation photos, report what is wrong with them, and cache graphs."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import TypeAlias

from scenecap.datasets.load import locate_photos, read_dataset
from scenecap.datasets.scenes import UNSPLIT, Scene, Splits
from scenecap.errors import DataError, PhotoError
from scenecap.files.checksums import checksum
from scenecap.language.vocabulary import caption_words
from scenecap.photos.reading import load_photo
from scenecap.training.papers.examples import MAX_WORDS

log = logging.getLogger(__name__)
_HELD_OUT_SHARE = 0.1
_MAX_HELD_OUT = 1000
_FEWEST_VAL = 2
_LONG_SHARE = 0.05
Keyed: TypeAlias = list[tuple[Scene, str]]


@dataclass
class Corpus:
    train: list[Scene] = field(default_factory=list)
    val: list[Scene] = field(default_factory=list)
    text_only: list[list[Scene]] = field(default_factory=list)
    """For each dataset that has any, the scenes whose photos it does not hold."""


def _report(source: object, scenes: Sequence[Scene], problem: str) -> None:
    if scenes:
        names = ", ".join(scene.file_name for scene in scenes[:3]) + ", …" * (len(scenes) > 3)
        log.warning("%s: %d of its photos %s: %s", source, len(scenes), problem, names)


def _worded(scene: Scene) -> Scene:
    return replace(scene, references=tuple(r for r in scene.references if caption_words(r.text)))


def _usable(scenes: Sequence[Scene], source: Path) -> list[Scene]:
    worded = [_worded(scene) for scene in scenes]
    emptied = [
        new for old, new in zip(scenes, worded, strict=True) if new.references != old.references
    ]
    _report(source, emptied, "have an empty caption, which is left out")
    _report(source, [s for s in worded if not s.references], "have no caption and are left out")
    _report(source, [s for s in worded if not s.path], "were not found and are left out")
    kept = [scene for scene in worded if scene.path and scene.references]
    if not any(scene.references for scene in worded):
        raise DataError(f"{source}: has no caption with a word in it")
    if not kept:
        raise DataError(
            f"{source}: no captioned photo was found; pass the photos' folder as --images"
        )
    return kept


def _report_long(scenes: Sequence[Scene], source: Path) -> None:
    """A few long captions are usual. Paragraphs for captions would mostly be thrown away."""
    cut = [s for s in scenes if any(len(r.text.split()) > 2 * MAX_WORDS for r in s.references)]
    if len(cut) > _LONG_SHARE * len(scenes):
        _report(source, cut, f"have a long caption, of which {MAX_WORDS} words are learnt")


def _split(splits: Splits, name: str, source: Path) -> list[Scene]:
    if not (scenes := splits.get(name) or splits.get(UNSPLIT)):
        raise DataError(f"{source}: has no photos in a {name} split")
    return _usable(scenes, source)


def hold_out(scenes: Sequence[Scene]) -> tuple[list[Scene], list[Scene]]:
    """Split by photo into train and val. The choice does not depend on the scenes' order."""
    names = sorted({scene.file_name for scene in scenes}, key=lambda n: checksum([n.encode()]))
    count = max(round(_HELD_OUT_SHARE * len(names)), _FEWEST_VAL)
    held = set(names[: min(count, _MAX_HELD_OUT, len(names) - 1)])
    train = [scene for scene in scenes if scene.file_name not in held]
    return train, [scene for scene in scenes if scene.file_name in held]


def _is_readable(scene: Scene) -> bool:
    try:
        return scene.path is not None and bool(load_photo(scene.path, side=64))
    except PhotoError:
        return False


def _hold_out_more(corpus: Corpus) -> None:
    """Training photos stand in for held-out ones that cannot be read, if too few are left."""
    lacking = _FEWEST_VAL - len(list(islice(filter(_is_readable, corpus.val), _FEWEST_VAL)))
    for scene in list(islice(filter(_is_readable, corpus.train), lacking)):
        corpus.train.remove(scene)
        corpus.val.append(scene)


def apart(train: Keyed, val: Keyed) -> tuple[Keyed, Keyed]:
    """Drop the training photos that are, by their keys, also validation photos."""
    held = {key for _, key in val}
    if twice := sum(key in held for _, key in train):
        log.warning("%d training photos are also validation photos, and are not trained on", twice)
        train = [(scene, key) for scene, key in train if key not in held]
    if not train or len(val) < _FEWEST_VAL:
        raise DataError(
            f"{len(train)} training and {len(val)} validation photos can be used, "
            f"but training needs at least 1 and {_FEWEST_VAL}"
        )
    log.info("%d training photos, %d validation photos", len(train), len(val))
    return train, val


def gather(datasets: Sequence[Path], images: Path | None, val: Path | None, texts: bool) -> Corpus:
    """Validation photos come from `val`, else from a dataset's own split, else are held out."""
    corpus, held = Corpus(), list[Scene]()
    for path in datasets:
        splits = read_dataset(path, ("train", "val", "text_only") if texts else ("train", "val"))
        if unseen := [s for s in map(_worded, splits.pop("text_only", ())) if s.references]:
            corpus.text_only.append(unseen)
        splits = locate_photos(splits, path, images)
        train = _split(splits, "train", path)
        _report_long(train, path)
        if val is None and splits.get("val"):
            corpus.val += _usable(splits["val"], path)
        elif val is None:
            train, held = hold_out(train)
            log.info("%s has no validation split: holding out %d photos", path, len(held))
            corpus.val += held
        corpus.train += train
    if held:
        _hold_out_more(corpus)
    if val is not None:
        splits = read_dataset(val, ("val",))
        located = locate_photos(splits, val, images)
        # --images may be meant for the training photos alone.
        if images and not any(scene.path for scenes in located.values() for scene in scenes):
            located = locate_photos(splits, val)
        corpus.val = _split(located, "val", val)
    return corpus
