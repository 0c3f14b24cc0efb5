"""JSON Lines files, read a line at a time: the results of a large run do not fit in memory."""

import json
import logging
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from scenecap.errors import DataError
from scenecap.files.text import decode, encoding_notice, json_values

log = logging.getLogger(__name__)


def _lines(path: Path) -> Iterator[tuple[int, bytes]]:
    try:
        with path.open("rb") as file:
            yield from ((number, line) for number, line in enumerate(file, 1) if line.strip())
    except OSError as error:
        raise DataError(f"{path}: {error.strerror}") from error


def is_json_lines(path: Path) -> bool:
    """Whether its first two lines are JSON objects. A pipe is not looked at, as that empties it."""
    first = [line for _, line in islice(_lines(path), 2)] if path.is_file() else []
    try:
        return len(first) == 2 and all(type(json.loads(decode(x, path)[0])) is dict for x in first)
    except (ValueError, RecursionError, DataError):
        return False


def json_lines(path: Path) -> Iterator[tuple[str, Any]]:
    """Each record with its place, such as "line 3"."""
    notice = None
    for number, line in _lines(path):
        text, encoding = decode(line, f"{path}, line {number}")
        if not notice and (notice := encoding_notice(text, encoding, path)):
            log.warning("%s", notice)
        for _, record in json_values(text, Path(f"{path}, line {number}")):
            yield f"line {number}", record
