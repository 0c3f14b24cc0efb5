"""JSON Lines files, read a line at a time: the results of a large run do not fit in memory."""

import json
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from scenecap.errors import DataError
from scenecap.files.text import json_values, read_lines


def is_json_lines(path: Path) -> bool:
    """Whether its first two lines are JSON objects. A pipe is not looked at, as that empties it."""
    try:
        first = list(islice(read_lines(path, lambda notice: None), 2)) if path.is_file() else []
        return len(first) == 2 and all(type(json.loads(line)) is dict for _, line in first)
    except (ValueError, RecursionError, DataError):
        return False


def json_lines(path: Path) -> Iterator[tuple[str, Any]]:
    """Each record with its place, such as "line 3"."""
    for number, line in read_lines(path):
        for _, record in json_values(line, Path(f"{path}, line {number}")):
            yield f"line {number}", record
