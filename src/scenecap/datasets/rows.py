"""What tables, JSON records and sidecars come down to: rows of a photo and its captions."""

import posixpath
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

from scenecap.datasets.scenes import UNSPLIT, Reference, Scene, Splits
from scenecap.errors import DataError, quoted

# "restval" is the part of COCO's val2014 that everyone trains on.
_SPLITS = {
    **dict.fromkeys(("train", "training", "restval"), "train"),
    **dict.fromkeys(("val", "valid", "validation", "dev"), "val"),
    **dict.fromkeys(("test", "testing"), "test"),
    "text_only": "text_only",
}
_TEXT_FIELDS = ("text", "caption", "raw")


@dataclass(frozen=True, slots=True)
class Row:
    place: str
    """The file and line, for messages."""
    photo: str
    captions: tuple[str, ...]
    id: str | None = None
    split: str | None = None
    later_of_parts: bool = False
    """Whether only the first caption is of the whole photo."""

    @property
    def file_name(self) -> str:
        """One spelling for "./a/b.jpg" and "a\\b.jpg"."""
        return posixpath.normpath(self.photo.replace("\\", "/"))


def _caption_text(entry: Any) -> str:
    if isinstance(entry, dict):
        entry = next((entry[field] for field in _TEXT_FIELDS if field in entry), entry)
    if entry is None or entry != entry:  # pandas writes an empty cell as NaN.
        return ""
    if not isinstance(entry, str):
        raise ValueError(f"the caption {quoted(entry)} is not text")
    return entry


def caption_texts(value: Any) -> tuple[str, ...]:
    """The texts in a JSON caption, an object with one, or a list of either. `null` gives ""."""
    return tuple(map(_caption_text, value if isinstance(value, list) else [value]))


def without_writing(record: dict[str, Any]) -> dict[str, Any]:
    """Drop a result's "text", whose boxed lines were read in the photo and are no captions."""
    lines = record.get("text")
    boxed = isinstance(lines, list) and any(isinstance(own, dict) and "box" in own for own in lines)
    return {name: value for name, value in record.items() if name != "text" or not boxed}


def lacks_caption(value: Any) -> bool:
    """kohya's metadata lists every photo, some with only their tags or size."""
    return isinstance(value, dict) and value.keys().isdisjoint(_TEXT_FIELDS)


def split_named(name: str) -> str | None:
    return _SPLITS.get(name.strip().casefold())


def _split_by_folder(rows: list[Row]) -> list[Row]:
    """Where every photo is under train/, val/ or test/, the folders are the splits."""
    splits = [split_named(row.file_name.partition("/")[0]) for row in rows]
    if None in splits or len(set(splits)) < 2:
        return rows
    return [replace(row, split=split) for row, split in zip(rows, splits, strict=True)]


def row_splits(given: Iterable[Row], wanted: tuple[str, ...]) -> Splits:
    """One scene for each photo, in the order of their first rows."""
    rows = list(given)
    if all(row.split is None for row in rows):
        rows = _split_by_folder(rows)
    divided = any(row.split for row in rows)
    photos: dict[str, tuple[str, str, list[Reference]]] = {}
    owners: dict[str, str] = {}
    for row in rows:
        name = row.file_name
        if (split := split_named(row.split or "") if divided else UNSPLIT) is None:
            raise DataError(
                f"{row.place}: the split {quoted(row.split or '')} is not train, val or test"
            )
        key, first_split, captions = photos.setdefault(name, (row.id or name, split, []))
        if split != first_split:
            raise DataError(
                f"{row.place}: {name} is in both {first_split} and {split}; "
                "put all of a photo's captions in one split, or remove the split column"
            )
        if (row.id or key) != key:
            raise DataError(f"{row.place}: {name} has the ids {key} and {row.id}")
        if owners.setdefault(key, name) != name:
            raise DataError(f"{row.place}: {owners[key]} and {name} both have the id {key}")
        for index, text in enumerate(row.captions):
            captions.append(Reference(text, of_part=row.later_of_parts and index > 0))
    splits: Splits = {}
    for name, (key, split, captions) in photos.items():
        if split in (*wanted, UNSPLIT):
            splits.setdefault(split, []).append(Scene(key, name, tuple(captions)))
    return splits
