"""Predictions from JSON Lines, COCO results, a GVD submission, a table or sidecars."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any, Literal

from scenecap.datasets.json_rows import is_json_lines, json_lines
from scenecap.datasets.rows import Row, caption_texts, lacks_caption, without_writing
from scenecap.datasets.sidecars import sidecar_rows
from scenecap.datasets.tables import table_rows
from scenecap.errors import DataError, check_version, quoted
from scenecap.evaluation.predictions import Prediction
from scenecap.files.text import is_json, json_values, read_text
from scenecap.graph.boxes import Box, scale_box
from scenecap.metrics.grounding import Mention

FORMAT_VERSION = 1
"""The version of our region-set records, which come back with captions added."""

_PHOTO_FIELDS = ("image_id", "path", "file_name", "image", "image_path", "id")
_CAPTION_FIELDS = ("captions", "caption", "text")
_FIELDS = frozenset({*_PHOTO_FIELDS, *_CAPTION_FIELDS, "error"})
# Detectors overshoot the edge a little; much more means that the boxes are in other units.
_OVERSHOOT = 0.25


class _Object(dict[str, Any]):
    """A JSON object that remembers repeated keys, which would be duplicate predictions."""

    def __init__(self, pairs: list[tuple[str, Any]]) -> None:
        super().__init__(pairs)
        self.pairs = pairs


def _from_rows(rows: Iterable[Row], path: Path) -> list[Prediction]:
    """A photo's rows are its captions, best first."""
    captions: dict[str, list[str]] = defaultdict(list)
    for row in rows:
        captions[row.id or row.file_name] += row.captions
    # A photo that has no sidecar has no prediction; an empty cell is an empty caption.
    if found := [Prediction(photo, tuple(texts)) for photo, texts in captions.items() if texts]:
        return found
    raise DataError(f"{path}: holds no predictions")


def _is_number(value: Any) -> bool:
    return type(value) in (int, float) and math.isfinite(value)


def _box(value: Any) -> Box:
    if not (isinstance(value, list) and len(value) == 4 and all(map(_is_number, value))):
        raise ValueError(f"the box {quoted(value)} is not four numbers")
    if value[0] > value[2] or value[1] > value[3]:
        raise ValueError(f"the box {value} is inverted; boxes are x1, y1, x2, y2")
    return scale_box(value, 1, 1)


def _shares(value: Any, record: dict[str, Any]) -> Box:
    width, height = record.get("width", 0), record.get("height", 0)
    if not all(_is_number(side) and side > 0 for side in (width, height)):
        raise ValueError("a record with boxes needs its photo's 'width' and 'height'")
    box = scale_box(_box(value), 1 / width, 1 / height)
    if min(box) < -_OVERSHOOT or max(box) > 1 + _OVERSHOOT:
        raise ValueError(f"the box {value} lies outside the {width} × {height} photo")
    return box


def _span(grounding: dict[str, Any], text: str) -> tuple[int, int]:
    span = grounding["span"]
    if len(span) != 2 or not all(_is_number(index) and index == int(index) for index in span):
        raise ValueError(f"the span {quoted(span)} is not two whole numbers")
    start, end = map(int, span)
    word = grounding.get("word", text[start:end])
    if not 0 <= start < end <= len(text) or text[start:end].lower() != word.lower():
        raise ValueError(
            f"the span [{start}, {end}] of {quoted(text)} does not hold {quoted(word)}"
        )
    return start, end


def _photo(record: dict[str, Any]) -> str:
    key = next((record[field] for field in _PHOTO_FIELDS if record.get(field) is not None), None)
    if _is_number(key) and key is not None and key == int(key):
        return str(int(key))
    if not isinstance(key, str):
        raise ValueError("no 'image_id' or 'path' that is a whole number or text")
    return key


def _prediction(record: Any, boxes: bool) -> Prediction:
    if not isinstance(record, dict):
        raise ValueError("expected an object with 'image_id' and 'caption'")
    record = without_writing({name.strip().lower(): value for name, value in record.items()})
    check_version(record.get("format_version"), FORMAT_VERSION, error=ValueError)
    photo = _photo(record)
    regions = tuple(_shares(box, record) for box in record.get("regions") or ())
    field = next((name for name in _CAPTION_FIELDS if name in record), None)
    if field is None or (record[field] is None and record.get("error")):
        if "error" not in record:
            raise ValueError("no 'caption' or 'captions' field")
        return Prediction(photo, (), regions=regions, error=str(record["error"]))
    given = record[field]
    entries: list[Any] = given if isinstance(given, list) else [given]
    texts, groundings = caption_texts(entries), None
    if boxes and entries and isinstance(entries[0], dict) and "groundings" in entries[0]:
        groundings = tuple(
            (_span(grounding, texts[0]), _shares(grounding["box"], record))
            for grounding in entries[0]["groundings"]
        )
    return Prediction(photo, texts, groundings, regions)


def _mentions(entry: dict[str, Any]) -> tuple[Mention, ...]:
    labels, boxes = entry["clss"], entry["bbox"]
    indices = entry.get("idx_in_sent", range(len(labels)))
    if not len(labels) == len(indices) == len(boxes):
        raise ValueError("'clss', 'idx_in_sent' and 'bbox' differ in length")
    return tuple(map(Mention, map(str, labels), map(int, indices), map(_box, boxes)))


def _submitted(photo: str, entries: Any, forced: Literal["att", "grd"] | None) -> Prediction:
    if forced is None:
        if len(entries) != 1:
            raise ValueError(
                f"{len(entries)} entries, where a generated caption has one; "
                "pass a submission for the reference captions as --att or --grd"
            )
        return Prediction(photo, mentions=_mentions(entries[0]))
    if not all("idx_in_sent" in entry for entry in entries):
        raise KeyError("idx_in_sent")
    placed = tuple({m.index: m.box for m in _mentions(entry)[::-1] if m.box} for entry in entries)
    return Prediction(photo, att=placed) if forced == "att" else Prediction(photo, grd=placed)


def _parsed(
    items: Iterable[tuple[str, Any]], parse: Callable[[Any], Prediction], path: Path
) -> list[Prediction]:
    """`items` come with their places in the file. Each is let go once it has been reduced."""
    predictions = []
    for place, item in items:
        try:
            predictions.append(parse(item))
        except KeyError as error:
            raise DataError(f"{path}, {place}: no {error} field") from error
        except (ValueError, TypeError, AttributeError, OverflowError) as error:
            raise DataError(f"{path}, {place}: {error}") from error
    if not predictions:
        raise DataError(f"{path}: holds no predictions")
    return predictions


def read_predictions(
    path: Path, forced: Literal["att", "grd"] | None = None, boxes: bool = True
) -> list[Prediction]:
    """Every prediction in the file, in order and with any duplicates.

    With `forced`, the file is a GVD submission for the reference captions. Without `boxes`, the
    groundings are not read, so they need not fit a caption that has been corrected since.
    """
    parse = partial(_prediction, boxes=boxes)
    if not forced and path.is_dir():
        return _from_rows(sidecar_rows(path), path)
    if not forced and is_json_lines(path):
        return _parsed(json_lines(path), parse, path)
    text = "" if path.is_dir() else read_text(path)
    if not forced and text.strip() and not is_json(text, path):
        return _from_rows(table_rows(text, path), path)
    documents = json_values(text, path, object_pairs_hook=_Object)
    first = list(islice(documents, 2))
    whole = first[0][1] if len(first) == 1 else None
    if isinstance(whole, dict) and isinstance(whole.get("results"), _Object):
        entries = ((f"photo {pair[0]}", pair) for pair in whole["results"].pairs)
        return _parsed(entries, lambda pair: _submitted(pair[0], pair[1], forced), path)
    if forced:
        raise DataError(f"{path}: not a GVD submission: no 'results' object")
    if isinstance(whole, dict) and ("annotations" in whole or "images" in whole):
        raise DataError(f"{path}: holds reference captions; pass it as --references")
    if isinstance(whole, list):
        items = ((f"entry {number}", record) for number, record in enumerate(whole, 1))
    elif isinstance(whole, _Object) and _FIELDS.isdisjoint(map(str.lower, whole)):
        pairs = (pair for pair in whole.pairs if not lacks_caption(pair[1]))
        items = ((f"photo {key}", {"id": key, "captions": value}) for key, value in pairs)
    else:
        items = ((f"line {line}", record) for line, record in chain(first, documents))
    return _parsed(items, parse, path)
