"""Flickr8k's token file, which Flickr30k's results_20130124.token shares: NAME#N, tab, caption."""

import re
from collections import Counter, defaultdict
from itertools import islice
from pathlib import Path, PurePosixPath

from scenecap.datasets.folders import is_photo_name
from scenecap.datasets.scenes import UNSPLIT, Reference, Scene, Splits
from scenecap.errors import DataError
from scenecap.files.text import numbered_lines, read_names

TOKEN_FILE = "Flickr8k.token.txt"

_LINE = re.compile(r"([^\t]+?)#(\d+)(?:[\t ]+([^\t]+))?")
_START = re.compile(r"([^\t,;|]+\.\w{3,4}#\d+(\s|$)|[^\s,;|]+#\d+(\s|$))")
_TITLE_LINES = 5
_LISTS = {
    "train": "Flickr_8k.trainImages.txt",
    "val": "Flickr_8k.devImages.txt",
    "test": "Flickr_8k.testImages.txt",
}


def _unquoted(caption: str) -> str:
    """A spreadsheet puts quotes round a cell that holds a comma or a quote, and doubles its own."""
    quoted = re.fullmatch(r'"((?:[^"\s]|"")(?:[^"]|"")*)"', caption)
    return quoted[1].replace('""', '"') if quoted and {",", '"'} & set(quoted[1]) else caption


def _first_entry(text: str) -> int | None:
    """The number of the line on which the captions start, below any title or header."""
    for number, line in islice(numbered_lines(text[:100_000]), _TITLE_LINES):
        if _START.match(line):
            return number
        if any(map(is_photo_name, re.split(r"[\s,;|]", line))):
            break
    return None


def is_token_file(text: str) -> bool:
    return _first_entry(text) is not None


def token_file_splits(text: str, path: Path, wanted: tuple[str, ...]) -> Splits:
    """Split by Flickr8k's own lists of photos where they lie beside the file."""
    captions: dict[str, dict[int, Reference]] = defaultdict(dict)
    first = _first_entry(text) or 1
    for number, line in numbered_lines(text):
        if number < first:
            continue
        if (match := _LINE.fullmatch(line)) is None:
            raise DataError(f"{path}, line {number}: expected NAME#N, a tab and a caption")
        name, index, caption = match.groups()
        if int(index) in captions[name]:
            raise DataError(f"{path}, line {number}: {name}#{index} is there twice")
        captions[name][int(index)] = Reference(_unquoted(caption or ""))

    stems = Counter(PurePosixPath(name).stem for name in captions)

    def photo_id(name: str) -> str:
        return stem if stems[stem := PurePosixPath(name).stem] == 1 else name

    def scenes(names: list[str], source: Path) -> list[Scene]:
        if absent := [name for name in names if name not in captions]:
            raise DataError(f"{source}: lists {absent[0]}, which has no caption in {path.name}")
        return [Scene(photo_id(name), name, tuple(captions[name].values())) for name in names]

    lists = {split: path.with_name(name) for split, name in _LISTS.items()}
    if not any(file.exists() for file in lists.values()):
        return {UNSPLIT: scenes(list(captions), path)}
    return {
        split: scenes(read_names(file), file)
        for split, file in lists.items()
        if split in wanted and file.exists()
    }
