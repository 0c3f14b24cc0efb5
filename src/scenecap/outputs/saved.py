"""Results that were saved as JSON Lines, read back."""

import json
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from scenecap.errors import DataError, check_version, quoted
from scenecap.files.text import numbered_lines, read_text
from scenecap.outputs.text import marked_nouns
from scenecap.results import Caption, Result

FORMAT_VERSION = 1


@cache
def _adapter() -> TypeAdapter[Result]:
    return TypeAdapter(Result)


def _check_caption(caption: Caption, nodes: set[int]) -> None:
    position = 0
    for noun in marked_nouns(caption):
        start, end = noun.span
        inside = position <= start < end <= len(caption.text)
        if not inside or caption.text[start:end].lower() != noun.word.lower():
            raise ValueError(
                f"the span [{start}, {end}] of {quoted(caption.text)} "
                f"does not hold {quoted(noun.word)}, or overlaps another"
            )
        position = end
    for grounding in caption.groundings:
        if not nodes >= {grounding.node, *grounding.members}:
            raise ValueError(f"{quoted(grounding.word)} names a node that the graph lacks")


def parse_result(record: Any) -> Result:
    """Raises ValueError for a record that would make a wrong export, as one edited may."""
    check_version(record.get("format_version"), FORMAT_VERSION, error=ValueError)
    try:
        result = _adapter().validate_python(record | {"preview": None})
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))
        raise ValueError(
            f"not a record of `--format jsonl` ({place}: {first['msg'].lower()})"
        ) from error
    if min(result.width, result.height) < 1:
        raise ValueError("'width' and 'height' must be above 0")
    boxes = [node.box for node in result.graph.nodes]
    boxes += [grounding.box for caption in result.captions for grounding in caption.groundings]
    for x1, y1, x2, y2 in boxes:
        if not (x1 <= x2 and y1 <= y2 and math.isfinite(x2 - x1 + y2 - y1)):
            raise ValueError(f"the box {[x1, y1, x2, y2]} is inverted, or not four numbers")
    for caption in result.captions:
        _check_caption(caption, {node.id for node in result.graph.nodes})
    return result


@dataclass(frozen=True, slots=True)
class Saved:
    """One line of a file. It is kept as text, which takes a tenth of a Result's memory."""

    place: str
    photo: str | None = None
    line: str = ""
    error: str | None = None
    """Why the photo failed when it was captioned, or why the line cannot be read."""

    def result(self) -> Result:
        if self.error is not None:
            raise DataError(self.error)
        try:
            return parse_result(json.loads(self.line))
        except ValueError as error:
            raise DataError(f"{self.place}: {error}") from error


def _saved(place: str, line: str) -> Saved:
    try:
        record = json.loads(line)
    except (ValueError, RecursionError):
        return Saved(place, error=f"{place}: cut off, or not a line of JSON")
    if not isinstance(record, dict) or not isinstance(record.get("path", 0), str | None):
        return Saved(place, error=f"{place}: not a record of `--format jsonl` (no 'path')")
    if "\0" in (record["path"] or ""):
        return Saved(place, error=f"{place}: {quoted(record['path'])} is not a path")
    failed = record.get("error") and record.get("captions") is None
    return Saved(place, record["path"], line, str(record["error"]) if failed else None)


def result_files(paths: Sequence[Path]) -> list[Path]:
    """A folder stands for the parts that `scenecap batch` wrote into it."""
    found = ((path.is_dir() and sorted(path.glob("part-*.jsonl"))) or [path] for path in paths)
    return [file for files in found for file in files]


def read_saved(file: Path) -> Iterator[Saved]:
    """Every line, sound or not. A file with no record at all gives one error."""
    try:
        if file.is_dir():
            raise DataError(f"{file}: holds no part-*.jsonl of `scenecap batch`")
        lines = [_saved(f"{file}, line {n}", line) for n, line in numbered_lines(read_text(file))]
        if not any(saved.line for saved in lines):
            raise DataError(f"{file}: holds no records of `--format jsonl`, one on each line")
        yield from lines
    except DataError as error:
        yield Saved(str(file), error=str(error))
