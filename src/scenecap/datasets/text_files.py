"""Text and JSON from disk, with errors that name the file."""

import codecs
import json
import lzma
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from scenecap.errors import DataError


def decode_text(data: bytes, name: object) -> str:
    """UTF-8, or UTF-16 with its byte-order mark. Other encodings are refused, never guessed."""
    wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        return data.decode("utf-16" if wide else "utf-8-sig")
    except UnicodeDecodeError as error:
        raise DataError(f"{name}: not UTF-8 text (byte {error.start}); save it as UTF-8") from error


def read_text(path: Path) -> str:
    """The text of a plain or .xz file."""
    try:
        data = path.read_bytes()
        return decode_text(lzma.decompress(data) if path.suffix == ".xz" else data, path)
    except OSError as error:
        raise DataError(f"{path}: {error.strerror}") from error
    except lzma.LZMAError as error:
        raise DataError(f"{path}: damaged archive ({error})") from error


def numbered_lines(text: str) -> Iterator[tuple[int, str]]:
    """The lines that are not blank, stripped and counted from 1.

    Not `splitlines`, which would also cut a caption at U+2028, a form feed or a stray "\\r".
    """
    for number, line in enumerate(text.split("\n" if "\n" in text else "\r"), 1):
        if line.strip():
            yield number, line.strip()


def parse_json(text: str, path: Path) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        raise DataError(f"{path}: not valid JSON ({error})") from error


def read_json(path: Path) -> Any:
    return parse_json(read_text(path), path)
