"""Recognise a dataset's format and find its photos."""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from scenecap.datasets.coco import coco_scenes, read_coco_folder
from scenecap.datasets.entities import is_entities, read_entities
from scenecap.datasets.flickr8k import TOKEN_FILE, token_file_splits
from scenecap.datasets.karpathy import is_karpathy, karpathy_splits
from scenecap.datasets.scenes import SPLIT_NAMES, UNSPLIT, Scene, Splits
from scenecap.datasets.text_files import parse_json, read_text
from scenecap.errors import DataError
from scenecap.vision.photo_files import find_photos


class NoSplitError(DataError):
    """A folder holds none of the splits that were asked for."""


def _read_file(path: Path, wanted: tuple[str, ...]) -> Splits:
    text = read_text(path)
    if not text.lstrip().startswith(("{", "[")):
        return token_file_splits(text, path, wanted)
    document = parse_json(text, path)
    if is_karpathy(document):
        return karpathy_splits(document, path, wanted)
    return {UNSPLIT: coco_scenes(document, path)}


def read_dataset(path: Path, wanted: tuple[str, ...] = SPLIT_NAMES) -> Splits:
    """The `wanted` splits that the dataset has, or all its scenes as UNSPLIT if it has none.

    `path` is COCO or Karpathy JSON, a token file, the Entities layout, or a folder with one.
    """
    if not path.exists():
        raise DataError(f"{path}: no such file or folder")
    if ".tar" in path.suffixes or (path.is_dir() and is_entities(path)):
        return read_entities(path, wanted)
    if not path.is_dir():
        return _read_file(path, wanted)
    if splits := read_coco_folder(path, wanted):
        return splits
    files = sorted([*path.glob("dataset_*.json"), *path.glob(TOKEN_FILE)])
    if len(files) > 1:
        raise DataError(f"{path}: holds {' and '.join(file.name for file in files)}; name one")
    if files:
        return _read_file(files[0], wanted)
    raise NoSplitError(
        f"{path}: holds none of Sentences/ (the Entities layout), "
        + " or ".join(f"captions_{name}*.json" for name in wanted)
        + f" (COCO), dataset_*.json (Karpathy) and {TOKEN_FILE}"
    )


def locate_photos(splits: Splits, dataset: Path, images: Path | None = None) -> Splits:
    """Set each scene's `path`, searching `images` or else the dataset's own folder.

    A photo is found by its relative path, then by its file name, then by that name with another
    extension. A name that fits several files is an error.
    """
    folder = images or (dataset if dataset.is_dir() else dataset.parent)
    if images is None and folder.name == "annotations":
        folder = folder.parent
    if not folder.is_dir():
        raise DataError(f"{folder}: no such folder")
    by_name: dict[str, list[Path]] = defaultdict(list)
    by_stem: dict[str, list[Path]] = defaultdict(list)
    for path in find_photos(folder):
        by_name[path.name].append(path)
        by_stem[path.stem].append(path)

    def locate(scene: Scene) -> Scene:
        name = Path(scene.file_name)
        if (folder / name).is_file():
            return replace(scene, path=folder / name)
        found = by_name.get(name.name) or by_stem.get(name.stem) or []
        found = [path for path in found if path.match(str(name.parent / "*"))]
        if len(found) > 1:
            raise DataError(
                f"{dataset}: {name} could be {found[0]} or {found[1]}; pass the folder as --images"
            )
        return replace(scene, path=found[0] if found else None)

    return {name: [locate(scene) for scene in scenes] for name, scenes in splits.items()}
