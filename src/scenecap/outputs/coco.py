"""COCO's results format for captions."""

import json
import re
from collections.abc import Sequence
from pathlib import Path

from PIL import Image

from scenecap.errors import DataError, quoted
from scenecap.outputs.layouts import JsonList
from scenecap.results import Result

_NUMBERED = re.compile(r"(?:COCO_[a-z-]+\d{4}_)?([0-9]+)")


class CocoResults(JsonList):
    """Ids come from the `images` of an annotation file, or else from the photos' names."""

    def __init__(self, paths: Sequence[str], annotations: Path | None) -> None:
        listed = _listed_ids(annotations) if annotations else None
        self._ids: dict[str, int | str] = {}
        owners: dict[int | str, str] = {}
        for path in paths:
            found = _id_in_name(path) if listed is None else _look_up(path, listed)
            if found is None:
                raise DataError(f"{path}: is not among the images of {annotations}")
            if owners.setdefault(found, path) != path:
                raise DataError(f"{owners[found]} and {path} would both have the image_id {found}")
            self._ids[path] = found

    def entry(self, result: Result, photo: Image.Image | None) -> str:
        # An empty caption, and not a gap, so that a scorer counts the photo.
        text, path = result.captions[0].text if result.captions else "", str(result.path)
        return json.dumps({"image_id": self._ids.get(path, path), "caption": text})


def _id_in_name(path: str) -> int | str:
    numbered = _NUMBERED.fullmatch(Path(path).stem)
    return int(numbered[1]) if numbered else path


def _listed_ids(annotations: Path) -> dict[tuple[str, ...], int | str]:
    from scenecap.files.text import read_json  # Slow to import, and seldom needed.

    ids: dict[tuple[str, ...], int | str] = {}
    try:
        for image in read_json(annotations)["images"]:
            name, own = image["file_name"], image["id"]
            if not isinstance(own, int | str):
                raise DataError(f"{annotations}: the id of {name} is {quoted(own)}")
            if ids.setdefault(Path(name.replace("\\", "/")).parts, own) != own:
                raise DataError(f"{annotations}: gives {name} two ids")
    except (KeyError, TypeError, AttributeError) as error:
        raise DataError(f"{annotations}: has no 'images' with 'id' and 'file_name'") from error
    return ids


def _look_up(path: str, listed: dict[tuple[str, ...], int | str]) -> int | str | None:
    """The id of the longest tail of the path that is a listed name."""
    parts = Path(path).absolute().parts
    tails = (parts[start:] for start in range(len(parts)))
    return next((listed[tail] for tail in tails if tail in listed), None)
