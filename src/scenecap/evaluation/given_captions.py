"""Captions that a user gives to be checked, and the photos that they are of."""

import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from scenecap.datasets.flickr8k import is_token_file
from scenecap.datasets.json_rows import is_json_lines
from scenecap.datasets.load import read_dataset
from scenecap.datasets.scenes import Scene
from scenecap.errors import DataError
from scenecap.evaluation.matching import PhotoIndex
from scenecap.evaluation.prediction_files import read_predictions
from scenecap.evaluation.predictions import Prediction
from scenecap.files.text import decode, read_bytes
from scenecap.files.writing import absolute


def _references(path: Path) -> list[Prediction]:
    scenes = (scene for split in read_dataset(path).values() for scene in split)
    return [Prediction(s.file_name, tuple(r.text for r in s.references)) for s in scenes]


def _is_dataset(path: Path) -> bool:
    """Whether it is in a form that only references have."""
    if path.is_dir() or ".tar" in path.suffixes:
        return True
    if not path.is_file() or is_json_lines(path):
        return False
    return is_token_file(decode(read_bytes(path), path)[0])


def read_captions(path: Path) -> dict[str, list[str]]:
    """Each photo's captions by its name or id, from predictions or else from references."""
    if _is_dataset(path):
        found = _references(path)
    else:
        try:
            found = read_predictions(path, boxes=False)
        except DataError as error:
            try:
                found = _references(path)
            except DataError:
                raise error from None
    captions: dict[str, list[str]] = defaultdict(list)
    for prediction in found:
        captions[prediction.photo] += prediction.captions or ()
    if not any(captions.values()):
        raise DataError(f"{path}: holds no captions")
    return {name: texts for name, texts in captions.items() if texts}


@dataclass(frozen=True)
class Pairing:
    photos: dict[str, str]
    """The photo that each name stands for."""
    missing: list[str]
    unclear: dict[str, str]
    """Names that fit several photos, each with a message that says which."""


def _shared_ending(name: str, photo: str) -> int:
    ends = name.replace("\\", "/")[::-1], absolute(photo).as_posix()[::-1]
    return next((n for n, (a, b) in enumerate(zip(*ends, strict=False)) if a != b), len(name))


def pair_with_photos(names: Iterable[str], photos: Sequence[str], bases: Sequence[Path]) -> Pairing:
    """A name is a path from one of the `bases`, or else is matched as predictions are.

    A loose match never takes a photo that another name fits more closely.
    """
    listed = {os.path.abspath(photo): photo for photo in photos}  # noqa: PTH100
    index = PhotoIndex(Scene(photo, path, ()) for path, photo in listed.items())
    fits: dict[str, tuple[str, float]] = {}
    missing, unclear = [], {}
    for name in names:
        paths = (str(absolute(base / name)) for base in bases)
        if exact := next((listed[path] for path in paths if path in listed), None):
            fits[name] = exact, float("inf")
        elif len(found := index.candidates(name)) == 1:
            fits[name] = found[0].id, _shared_ending(name, found[0].id)
        elif found:
            unclear[name] = f"{name}: could be {found[0].id} or {found[1].id}; give its path"
        else:
            missing.append(name)
    closest: dict[str, float] = defaultdict(float)
    for photo, fit in fits.values():
        closest[photo] = max(closest[photo], fit)
    paired = {name: photo for name, (photo, fit) in fits.items() if fit == closest[photo]}
    return Pairing(paired, missing + [name for name in fits if name not in paired], unclear)
