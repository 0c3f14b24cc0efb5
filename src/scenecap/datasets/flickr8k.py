"""Flickr8k's token file, which Flickr30k's results_20130124.token shares: NAME#N, tab, caption."""

import re
from collections import defaultdict
from pathlib import Path, PurePosixPath

from scenecap.datasets.scenes import UNSPLIT, Reference, Scene, Splits
from scenecap.datasets.text_files import numbered_lines, read_text
from scenecap.errors import DataError

TOKEN_FILE = "Flickr8k.token.txt"

_LINE = re.compile(r"([^\t]+?)#(\d+)[\t ]+([^\t]+)")
_LISTS = {
    "train": "Flickr_8k.trainImages.txt",
    "val": "Flickr_8k.devImages.txt",
    "test": "Flickr_8k.testImages.txt",
}


def token_file_splits(text: str, path: Path, wanted: tuple[str, ...]) -> Splits:
    """Split by Flickr8k's own lists of photos where they lie beside the file."""
    captions: dict[str, dict[int, Reference]] = defaultdict(dict)
    for number, line in numbered_lines(text):
        if (match := _LINE.fullmatch(line)) is None:
            raise DataError(
                f"{path}, line {number}: expected a token file's NAME#N, a tab and a caption; "
                "captions can also be COCO or Karpathy JSON, or the Entities layout"
            )
        name, index, caption = match.groups()
        if int(index) in captions[name]:
            raise DataError(f"{path}, line {number}: {name}#{index} is there twice")
        captions[name][int(index)] = Reference(caption)
    if not captions:
        raise DataError(f"{path}: the file is empty")

    def scenes(names: list[str], source: Path) -> list[Scene]:
        if absent := [name for name in names if name not in captions]:
            raise DataError(f"{source}: lists {absent[0]}, which has no caption in {path.name}")
        return [Scene(PurePosixPath(n).stem, n, tuple(captions[n].values())) for n in names]

    lists = {split: path.with_name(name) for split, name in _LISTS.items()}
    if not any(file.exists() for file in lists.values()):
        return {UNSPLIT: scenes(list(captions), path)}
    return {
        split: scenes(read_text(file).split(), file)
        for split, file in lists.items()
        if split in wanted and file.exists()
    }
