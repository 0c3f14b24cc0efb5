"""Recognise a dataset's format and read it."""

import logging
import posixpath
from dataclasses import replace
from pathlib import Path, PureWindowsPath

from scenecap.datasets.coco import coco_files, coco_scenes, read_coco_folder
from scenecap.datasets.entities import is_entities, read_entities
from scenecap.datasets.flickr8k import TOKEN_FILE, is_token_file, token_file_splits
from scenecap.datasets.json_rows import is_json_lines, is_record, json_lines, record_rows
from scenecap.datasets.karpathy import is_karpathy, karpathy_splits
from scenecap.datasets.locating import locate_photos
from scenecap.datasets.rows import Row, row_splits, split_named
from scenecap.datasets.scenes import SPLIT_NAMES, UNSPLIT, Splits
from scenecap.datasets.sidecars import sidecar_ending, sidecar_rows
from scenecap.datasets.tables import table_rows
from scenecap.errors import DataError
from scenecap.files.text import is_json, json_values, read_text
from scenecap.photos.finding import is_hidden

__all__ = ["NoSplitError", "locate_photos", "read_dataset"]

log = logging.getLogger(__name__)
_METADATA = ("metadata.jsonl", "metadata.csv")
_CAPTION_FILES = (".csv", ".tsv", ".json", ".jsonl", ".txt", ".token")


class NoSplitError(DataError):
    """A folder holds none of the splits that were asked for."""


def _read_file(path: Path, wanted: tuple[str, ...]) -> Splits | list[Row]:
    """Tables and token files go by many names, so their content decides."""
    if is_json_lines(path):
        return record_rows(json_lines(path), path)
    text = read_text(path)
    if not text.strip():
        raise DataError(f"{path}: the file is empty")
    if not is_json(text, path):
        if is_token_file(text):
            return token_file_splits(text, path, wanted)
        if rows := list(table_rows(text, path)):
            return rows
        raise DataError(f"{path}: has a header but no rows")
    values = list(json_values(text, path))
    whole = values[0][1]
    if len(values) > 1 or is_record(whole):
        return record_rows(((f"line {line}", value) for line, value in values), path)
    if isinstance(whole, list):
        return record_rows(((f"entry {n}", value) for n, value in enumerate(whole, 1)), path)
    if is_karpathy(whole):
        return karpathy_splits(whole, path, wanted)
    return {UNSPLIT: coco_scenes(whole, path)}


def _only(files: list[Path], folder: Path) -> Path | None:
    if len(files) > 1:
        raise DataError(f"{folder}: holds {' and '.join(file.name for file in files)}; name one")
    return files[0] if files else None


def _metadata_rows(folder: Path) -> list[Row]:
    """The rows of the folder's own metadata file, or else of those in its sub-folders."""
    rows = []
    for part in (
        folder,
        *sorted(p for p in folder.glob("*/") if p.is_dir() and not is_hidden(p.name)),
    ):
        if not (file := _only([part / n for n in _METADATA if (part / n).is_file()], part)):
            continue
        if not isinstance(found := _read_file(file, ()), list):
            raise DataError(f"{file}: expected a 'file_name' and a 'text' for each photo")
        if part == folder:
            return found
        for row in found:
            absolute = PureWindowsPath(row.photo).root
            photo = row.photo if absolute else posixpath.join(part.name, row.photo)
            rows.append(replace(row, photo=photo, split=row.split or split_named(part.name)))
    # Under train/ and extra/, the folders are not splits.
    return rows if all(row.split for row in rows) else [replace(r, split=None) for r in rows]


def _read_folder(folder: Path, wanted: tuple[str, ...]) -> Splits | list[Row]:
    if splits := read_coco_folder(folder, wanted):
        return splits
    if file := _only(sorted([*folder.glob("dataset_*.json"), *folder.glob(TOKEN_FILE)]), folder):
        return _read_file(file, wanted)
    if any(coco_files(folder, split) for split in SPLIT_NAMES):
        names = " or ".join(f"captions_{name}*.json" for name in wanted)
        raise NoSplitError(f"{folder}: holds no {names}")
    if rows := _metadata_rows(folder):
        if ending := sidecar_ending(folder):
            log.warning("%s: reading its metadata file, and not its %s sidecars", folder, ending)
        return rows
    if rows := sidecar_rows(folder):
        return rows
    # Such a file may as well be a model's output, so it is not read unasked.
    likely = sorted(p for p in folder.glob("[!.]*") if p.suffix.lower() in _CAPTION_FILES)
    raise DataError(
        f"{folder}: holds no metadata.jsonl, no photos with .txt or .caption sidecars, and none "
        "of the COCO, Karpathy, Entities and Flickr8k layouts"
        + (f"; if the captions are in {likely[0]}, name that file" if likely else "")
    )


def read_dataset(path: Path, wanted: tuple[str, ...] = SPLIT_NAMES) -> Splits:
    """The `wanted` splits that the dataset has, or all its scenes as UNSPLIT if it has none.

    `path` is a file of captions, or a folder in one of the layouts of docs/datasets.md.
    """
    if not path.exists():
        raise DataError(f"{path}: no such file or folder")
    if is_entities(path) if path.is_dir() else ".tar" in path.suffixes:
        return read_entities(path, wanted)
    found = _read_folder(path, wanted) if path.is_dir() else _read_file(path, wanted)
    return row_splits(found, wanted) if isinstance(found, list) else found
