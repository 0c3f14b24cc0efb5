"""CSV and TSV files of photos and captions, as spreadsheets and scripts write them."""

import ast
import csv
import io
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from scenecap.datasets.columns import Columns, find_columns, names_captions, photo_field
from scenecap.datasets.folders import is_photo_name
from scenecap.datasets.rows import Row
from scenecap.errors import DataError, quoted

_DELIMITERS = "\t,;|"
_SEARCHED_LINES = 50
# The apostrophe that keeps a spreadsheet from running a cell as a formula.
_GUARD = re.compile(r"'(?='*\s*[=+\-@])")
_WHOLE = re.compile(r"^(\d+)[.,]0+$")
_ROUNDED = re.compile(r"\d([.,]\d+)?E\+\d+")


@dataclass(frozen=True)
class _Layout:
    delimiter: str
    columns: Columns
    header: tuple[str, ...]
    """Empty for a table of just a photo and a caption that has none."""
    start: int
    """How many lines come before the rows."""


def _trimmed(cells: list[str]) -> list[str]:
    cells = [cell.strip().lstrip("\ufeff") for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _is_file(cell: str) -> bool:
    return is_photo_name(cell.strip("\"' \r"))


def _no_caption_column(header: list[str], number: int, path: Path) -> DataError:
    return DataError(
        f"{path}, line {number + 1}: no caption column among {quoted(', '.join(header))}; "
        "name the one that holds the captions 'caption'"
    )


def _find_layout(lines: list[str], path: Path) -> _Layout:
    """Infer it from the first line that is a header or, failing that, a photo and a caption."""
    above: tuple[int, dict[str, list[str]]] = 0, {d: [] for d in _DELIMITERS}
    for number, line in enumerate(islice(lines, _SEARCHED_LINES)):
        line = line[: csv.field_size_limit()]
        cut = {d: _trimmed(next(csv.reader([line], delimiter=d), [])) for d in _DELIMITERS}
        for delimiter, cells in cut.items():
            try:
                if not any(map(_is_file, cells)) and (columns := find_columns(tuple(cells))):
                    return _Layout(delimiter, columns, tuple(cells), number + 1)
            except ValueError as error:
                raise DataError(f"{path}, line {number + 1}: {error}") from error
        # The delimiter that comes first, as the caption may hold any of the others.
        named = [(len(c[0]), d) for d, c in cut.items() if d in line and c and _is_file(c[0])]
        if named and len(cut[delimiter := min(named)[1]]) <= 2:
            # Several cells just above the rows are their header, whatever they say.
            if len(header := above[1][delimiter]) > 1 and not names_captions(header[1]):
                raise _no_caption_column(header, above[0], path)
            return _Layout(delimiter, Columns(0, (1,), None, None, False), (), number)
        if any(_is_file(cell) for cells in cut.values() for cell in cells):
            for header in above[1].values():
                if photo_field(header) is not None:
                    raise _no_caption_column(header, above[0], path)
            break
        if all(cut.values()):
            above = number, cut
    first = next((line.strip() for line in lines if line.strip()), "")
    raise DataError(
        f"{path}: found no header that names a photo column and a caption column, such as "
        f"file_name,caption. The file starts with {quoted(first)}"
    )


def _parse(lines: list[str], layout: _Layout, path: Path) -> list[tuple[int, list[str]]]:
    """Each row's line number and cells."""
    body, line = lines[layout.start :], layout.start + 1
    reader = csv.reader(body, delimiter=layout.delimiter, skipinitialspace=True, strict=True)
    rows = []
    try:
        for cells in reader:
            rows.append((line, cells))
            line = layout.start + reader.line_num + 1
    except csv.Error as error:
        if layout.delimiter in ",;":
            raise DataError(f"{path}, line {line}: a quote is misplaced ({error})") from error
        # Scripts write these without quoting, so a quote is part of its caption.
        return [(n, text.split(layout.delimiter)) for n, text in enumerate(body, layout.start + 1)]
    return rows


def _captions(cell: str) -> list[str]:
    """A cell is one caption, or a list of them as JSON or pandas writes it."""
    if re.fullmatch(r"""\[\s*(["'].*["']\s*)?\]""", cell, re.DOTALL):
        for parse in (json.loads, ast.literal_eval):
            with suppress(ValueError, SyntaxError, TypeError):
                if all(isinstance(text, str) for text in parse(cell)):
                    return list(parse(cell))
    return [cell.replace("\r\n", "\n")]


def _is_row(cells: list[str], columns: Columns) -> bool:
    if columns.by_id and len(cells) > max(columns.photo, 1):
        return cells[columns.photo].strip().isdecimal() or any(map(_is_file, cells))
    return any(map(_is_file, cells))


def _row(cells: list[str], written: int, layout: _Layout, place: str) -> Row:
    """`written` counts the empty cells at the end too."""
    columns, width = layout.columns, len(layout.header) or 2
    if len(cells) > width:
        raise DataError(
            f"{place}: {len(cells)} cells, but the table has {width} columns; "
            f"put quotes round a caption that holds {layout.delimiter!r}"
        )
    swallowed = (line for cell in cells for line in cell.split("\n")[1:])
    if any(_is_row(line.split(layout.delimiter), columns) for line in swallowed):
        raise DataError(f"{place}: a quote is not closed, so its cell runs into the next rows")
    cells = [cell[1:] if _GUARD.match(cell) else cell for cell in cells]
    cells += [""] * (width - len(cells))
    for position in {columns.photo} if columns.id is None else {columns.photo, columns.id}:
        cells[position] = _WHOLE.sub(r"\1", cells[position])
    photo = cells[columns.photo]
    if not photo:
        raise DataError(f"{place}: the photo's cell is empty; name the photo on every row")
    if (written <= columns.captions[0] or not layout.header) and not _is_file(photo):
        raise DataError(
            f"{place}: {quoted(photo)} is not a photo with a caption; "
            "put quotes round a caption that runs over several lines"
        )
    key = None if columns.id is None else cells[columns.id]
    for name in (photo, key or ""):
        if _ROUNDED.fullmatch(name):
            raise DataError(f"{place}: a spreadsheet has rounded the id {name}; format it as text")
    texts = [text for position in columns.captions for text in _captions(cells[position])]
    if len(columns.captions) > 1:  # Photos need not fill every column.
        texts = list(filter(None, texts))
    return Row(
        place, photo, tuple(texts), key, None if columns.split is None else cells[columns.split]
    )


def table_rows(text: str, path: Path) -> Iterator[Row]:
    """Titles above the header, empty rows and repeats of the header are passed over."""
    lines = list(io.StringIO(text, newline=""))
    layout = _find_layout(lines, path)
    for number, written in _parse(lines, layout, path):
        if (cells := _trimmed(written)) and tuple(cells) != layout.header:
            yield _row(cells, len(written), layout, f"{path}, line {number}")
