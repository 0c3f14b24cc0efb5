"""Text and JSON from disk, with errors that name the file."""

import codecs
import io
import json
import logging
import lzma
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from scenecap.errors import DataError

log = logging.getLogger(__name__)
_OLD_ENCODINGS = {"sloppy-windows-1252": "Windows-1252", "macroman": "Mac Roman"}
_ACCENTED = re.compile(r"[A-Za-z]{0,15}[^\x00-\x7f]\w{0,15}")
_NOT_SPACE = re.compile(r"\S")


def decode(data: bytes, name: object) -> tuple[str, str]:
    """The text of a user's file, and its encoding."""
    from ftfy import guess_bytes  # Slow to import, and captioning a photo reads no text.

    try:
        text, encoding = guess_bytes(data)
    except UnicodeDecodeError as error:
        raise DataError(f"{name}: its UTF-16 text is cut off or damaged") from error
    if text.rstrip("\0").endswith(("\n", "}")):  # A power cut leaves zeros after the last line.
        text = text.rstrip("\0")
    if "\0" in text:
        raise DataError(
            f"{name}: not text. If it is a workbook, save it as CSV; if an archive, unpack it; "
            "if UTF-16 with no byte-order mark, save it as UTF-8"
        )
    return text.lstrip("\ufeff"), encoding


def encoding_notice(text: str, encoding: str, name: object) -> str | None:
    """Something for the user to check, if the encoding had to be assumed."""
    if encoding not in _OLD_ENCODINGS:
        return None
    sample = _ACCENTED.search(text)
    return (
        f"{name}: not UTF-8, so read as {_OLD_ENCODINGS[encoding]}. "
        f"If {sample and sample[0]!r} is wrong, save it as UTF-8"
    )


def decode_text(data: bytes, name: object) -> str:
    text, encoding = decode(data, name)
    if notice := encoding_notice(text, encoding, name):
        log.warning("%s", notice)
    return text


def read_bytes(path: Path) -> bytes:
    """The content of a plain or .xz file."""
    try:
        data = path.read_bytes()
        return lzma.decompress(data) if path.suffix == ".xz" else data
    except OSError as error:
        raise DataError(f"{path}: {error.strerror}") from error
    except lzma.LZMAError as error:
        raise DataError(f"{path}: damaged archive ({error})") from error


def read_text(path: Path) -> str:
    return decode_text(read_bytes(path), path)


def numbered_lines(text: str) -> Iterator[tuple[int, str]]:
    """The lines that are not blank, stripped and counted from 1.

    Not `splitlines`, which would also cut a caption at U+2028, a form feed or a stray "\\r".
    """
    for number, line in enumerate(text.split("\n" if "\n" in text else "\r"), 1):
        # Joining files leaves their byte-order marks at the starts of lines.
        if line := line.lstrip("\ufeff").strip():
            yield number, line


def read_lines(
    path: Path, notice: Callable[[str], object] = log.warning
) -> Iterator[tuple[int, str]]:
    """As `numbered_lines(read_text(path))`, but holding one line at a time.

    Zero bytes around a line, which a power cut leaves, are dropped with a notice.
    """
    try:
        with lzma.open(path) if path.suffix == ".xz" else path.open("rb") as file:
            lines: Iterable[bytes] = file
            warning = None
            if file.peek(2)[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
                lines = (line.encode() for line in io.TextIOWrapper(file, "utf-16", "replace"))
            for number, whole in enumerate(lines, 1):
                if (data := whole.strip(b"\0")) != whole:
                    notice(f"{path}, line {number}: has zero bytes, so some of it may be lost")
                text, encoding = decode(data, path) if not data.isascii() else (data.decode(), "")
                if not warning and (warning := encoding_notice(text, encoding, path)):
                    notice(warning)
                if line := text.strip():
                    yield number, line
    except OSError as error:
        raise DataError(f"{path}: {error.strerror}") from error
    except (lzma.LZMAError, EOFError) as error:
        raise DataError(f"{path}: damaged archive ({error})") from error


def read_names(path: Path) -> list[str]:
    """A list of photos, one on each line. One that is listed twice counts once."""
    return list(dict.fromkeys(line for _, line in numbered_lines(read_text(path))))


def is_json(text: str, path: Path) -> bool:
    """Whether it is named as JSON or sets out as JSON does, which a title "[draft]" does not."""
    if path.suffix.lower() in (".json", ".jsonl"):
        return True
    return re.match(r'\s*(\{|\[\s*([\[\]{"]|$))', text) is not None


def json_values(text: str, path: Path, **options: Any) -> Iterator[tuple[int, Any]]:
    """Each value of a JSON or JSON Lines text, with the line on which it starts."""
    decoder = json.JSONDecoder(**options)
    line, counted, position = 1, 0, 0
    while start := _NOT_SPACE.search(text, position):
        line, counted = line + text.count("\n", counted, start.start()), start.start()
        try:
            value, position = decoder.raw_decode(text, start.start() + (start[0] == "\ufeff"))
        except (ValueError, RecursionError) as error:
            raise DataError(f"{path}: not valid JSON or JSON Lines ({error})") from error
        yield line, value


def id_text(value: Any) -> str:
    """One spelling for the ids 42, "42" and, as pandas may write it, 42.0."""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value).strip()


def read_json(path: Path) -> Any:
    try:
        return json.loads(read_text(path))
    except (ValueError, RecursionError) as error:
        raise DataError(f"{path}: not valid JSON ({error})") from error
