"""Results that were saved as JSON Lines or as one JSON array, read back."""

import json
import logging
import math
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from scenecap.captioning.review import reviewed
from scenecap.errors import DataError, check_version, quoted
from scenecap.files.text import read_lines
from scenecap.files.writing import is_device
from scenecap.outputs.corrections import realigned
from scenecap.results import FORMAT_VERSION, Result

log = logging.getLogger(__name__)
_RESULT = TypeAdapter(Result)
_VALUE_START = re.compile(r"[^\s\[\],]")


def parse_result(record: Any) -> Result:
    """Raises ValueError for a record that would make a wrong export. Edited captions are fine."""
    check_version(record.get("format_version"), FORMAT_VERSION, error=ValueError)
    # A table's rows have null for the fields that only other rows have.
    given = {name: value for name, value in record.items() if value is not None or name == "path"}
    try:
        result = _RESULT.validate_python(given | {"preview": None})
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))
        raise ValueError(
            f"not a record of `--format jsonl` ({place}: {first['msg'].lower()})"
        ) from error
    if min(result.width, result.height) < 1:
        raise ValueError("'width' and 'height' must be above 0")
    captions = tuple(map(realigned, result.captions))
    # Otherwise the reasons stay as they are, as a person may have looked and cleared them.
    if captions != result.captions or "review" not in given:
        result = reviewed(replace(result, captions=captions))
    groundings = [grounding for caption in result.captions for grounding in caption.groundings]
    boxes = [node.box for node in result.graph.nodes]
    boxes += [grounding.box for grounding in groundings]
    for x1, y1, x2, y2 in boxes:
        if not (x1 <= x2 and y1 <= y2 and math.isfinite(x2 - x1 + y2 - y1)):
            raise ValueError(f"the box {[x1, y1, x2, y2]} is inverted, or not four numbers")
    nodes = {node.id for node in result.graph.nodes}
    for grounding in groundings:
        if not nodes >= {grounding.node, *grounding.members}:
            raise ValueError(f"{quoted(grounding.word)} names a node that the graph lacks")
    return result


@dataclass(frozen=True, slots=True)
class Saved:
    """One entry of a file."""

    place: str
    photo: str | None = None
    record: dict[str, Any] | None = None
    error: str | None = None
    """Why the photo failed when it was captioned, or why the entry cannot be read."""

    def result(self) -> Result:
        if self.error is not None:
            raise DataError(self.error)
        try:
            return parse_result(self.record)
        except ValueError as error:
            raise DataError(f"{self.place}: {error}") from error


def _entry(place: str, record: Any) -> Saved:
    if not isinstance(record, dict) or not isinstance(record.get("path", 0), str | None):
        return Saved(place, error=f"{place}: not a record of `--format jsonl` (no 'path')")
    if "\0" in (record["path"] or ""):
        return Saved(place, error=f"{place}: {quoted(record['path'])} is not a path")
    failed = record.get("error") and record.get("captions") is None
    return Saved(place, record["path"], record, str(record["error"]) if failed else None)


def _document_entries(file: Path, text: str) -> Iterator[Saved]:
    """The records of an array, or records of several lines each. One is parsed at a time."""
    decoder, position, number = json.JSONDecoder(), 0, 0
    while start := _VALUE_START.search(text, position):
        place = f"{file}, record {(number := number + 1)}"
        try:
            record, position = decoder.raw_decode(text, start.start())
        except (ValueError, RecursionError) as error:
            yield Saved(place, error=f"{place}: cut off or not JSON, so no more is read ({error})")
            return
        yield _entry(place, record)


def _entries(file: Path, notice: Callable[[str], object]) -> Iterator[Saved]:
    """Every entry, sound or not. Raises DataError if the file cannot be read."""
    lines = read_lines(file, notice)
    for index, (number, line) in enumerate(lines):
        if index == 0 and (line.startswith("[") or line == "{"):
            yield from _document_entries(file, "\n".join([line, *(rest for _, rest in lines)]))
            return
        place = f"{file}, line {number}"
        try:
            record = json.loads(line)
        except (ValueError, RecursionError):
            yield Saved(place, error=f"{place}: cut off, or not a line of JSON")
        else:
            yield _entry(place, record)


class SavedFile:
    """A file of records. It is read twice, so that memory holds only the photos' names."""

    def __init__(self, file: Path) -> None:
        self._file, self._once = file, is_device(file)  # A pipe cannot be read again.
        self.index: list[Saved] = []
        """The entries without their records. A file that has no record gives one error."""
        try:
            sound = False
            for saved in _entries(file, log.warning):
                sound |= saved.record is not None
                self.index.append(saved if self._once else replace(saved, record=None))
            if not sound:
                raise DataError(f"{file}: holds no records of `--format jsonl`")
        except DataError as error:
            self.index, self._once = [Saved(str(file), error=str(error))], True

    def __iter__(self) -> Iterator[Saved]:
        """The entries of `index` with their records, even if a run is adding to the file."""
        if self._once:
            yield from self.index
            return
        again = _entries(self._file, lambda notice: None)
        for listed in self.index:
            saved = next(again, None)
            if listed.error is not None:
                yield listed
            elif saved and saved.photo == listed.photo:
                yield saved
            else:
                raise DataError(f"{self._file}: changed while it was read; export it again")
