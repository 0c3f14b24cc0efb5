"""The metadata.jsonl of a Hugging Face image folder."""

import json
from collections.abc import Sequence
from pathlib import Path

from PIL import Image

from scenecap.errors import DataError
from scenecap.files.writing import absolute
from scenecap.outputs.layouts import Layout
from scenecap.results import Result


class Metadata(Layout):
    def __init__(self, paths: Sequence[str], folder: Path) -> None:
        self._folder = absolute(folder)
        for path in paths:
            if not absolute(path).is_relative_to(self._folder):
                raise DataError(
                    f"{path}: lies outside {self._folder}, "
                    "and a metadata file can name only photos in or below its own folder"
                )

    def entry(self, result: Result, photo: Image.Image | None) -> str:
        name = absolute(str(result.path)).relative_to(self._folder).as_posix()
        texts = [caption.text for caption in result.captions]
        record = {"file_name": name, "text": texts[0] if texts else "", "captions": texts}
        return json.dumps(record) + "\n"
