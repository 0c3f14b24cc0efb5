"""JSON records of a photo and its captions: an image folder's metadata.jsonl, or a list of them."""

import json
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from scenecap.datasets.columns import find_columns, photo_field
from scenecap.datasets.rows import Row, caption_texts, without_writing
from scenecap.errors import DataError, quoted
from scenecap.files.text import id_text, json_values, read_lines


def is_json_lines(path: Path) -> bool:
    """Whether its first two lines are JSON objects. A pipe is not looked at, as that empties it."""
    try:
        first = list(islice(read_lines(path, lambda _: None), 2)) if path.is_file() else []
        return len(first) == 2 and all(isinstance(json.loads(line), dict) for _, line in first)
    except (ValueError, RecursionError, DataError):
        return False


def json_lines(path: Path) -> Iterator[tuple[str, Any]]:
    """One record at a time, with its place: the results of a large run do not fit in memory."""
    for number, line in read_lines(path):
        for _, record in json_values(line, Path(f"{path}, line {number}")):
            yield f"line {number}", record


def is_record(value: Any) -> bool:
    """Whether a file's only value is one record, and not a whole dataset."""
    if not isinstance(value, dict) or (position := photo_field(list(value))) is None:
        return False
    return not {"annotations", "images"} & value.keys() and isinstance(
        list(value.values())[position], str
    )


def _row(record: Any, place: str) -> Row:
    if not isinstance(record, dict):
        raise ValueError("expected an object with 'file_name' and 'text'")
    record = without_writing(record)
    values = list(record.values())
    columns = find_columns(tuple(record))
    if (position := columns.photo if columns else photo_field(list(record))) is None:
        raise ValueError("no 'file_name' field")
    if columns and columns.by_id:
        raise ValueError("no 'file_name' field; is this a file of predictions?")
    if not (isinstance(photo := values[position], str) and photo.strip()):
        raise ValueError(f"{quoted(photo)} is not a photo's file name")
    if columns is None:
        return Row(place, photo, ())
    key, split = (
        None if at is None or values[at] is None else id_text(values[at])
        for at in (columns.id, columns.split)
    )
    texts = tuple(text for at in columns.captions for text in caption_texts(values[at]))
    # Our own metadata.jsonl repeats the best caption as "text", which is what people then edit.
    best = record.get("text")
    if "captions" in record and isinstance(best, str) and best and best not in texts:
        raise ValueError("its 'text' is not one of its 'captions'; keep only the right field")
    return Row(place, photo, texts, key, split, later_of_parts="graph" in record)


def record_rows(records: Iterable[tuple[str, Any]], path: Path) -> list[Row]:
    """`records` come with their places in the file, such as "line 3"."""
    rows = []
    for place, record in records:
        try:
            rows.append(_row(record, f"{path}, {place}"))
        except ValueError as error:
            raise DataError(f"{path}, {place}: {error}") from error
    if not any(row.captions for row in rows):
        raise DataError(f"{path}: no record has a 'text' or 'caption' field")
    return rows
