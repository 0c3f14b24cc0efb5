"""Which photos go into which part. The plan is written down, so a resumed run keeps to it."""

import json
import math
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from scenecap.cluster.shards import SHARD_ENDINGS
from scenecap.datasets.folders import find_files
from scenecap.errors import DataError
from scenecap.files.writing import replacing
from scenecap.outputs.picture_folder import CAPTIONS, GRAPH
from scenecap.outputs.resuming import check_same_settings
from scenecap.photos.finding import find_photos

FORMAT_VERSION = 1
PLAN_FILE = "_plan"
"""Readers of Parquet folders pass over names that start with an underscore."""
_LARGEST_PART = 256
_FEWEST_PARTS = 64


def is_shard(path: str) -> bool:
    return path.lower().endswith(SHARD_ENDINGS)


def find_inputs(paths: Iterable[str]) -> Iterator[str]:
    """Folders become their photos and shards; one with neither stays, to be reported."""
    for path in paths:
        found = []
        if path and (folder := Path(path)).is_dir():
            found = [
                photo for photo in find_photos(folder) if not photo.name.endswith((CAPTIONS, GRAPH))
            ]
            found += find_files(folder, SHARD_ENDINGS)
        yield from list(map(str, found)) or [path]


def _divide(inputs: Sequence[str]) -> list[list[str]]:
    """A shard is a part. Loose photos go in parts that are small enough to keep workers busy."""
    photos = [path for path in inputs if not is_shard(path)]
    size = min(_LARGEST_PART, math.ceil(len(photos) / _FEWEST_PARTS)) or 1
    parts = [photos[start : start + size] for start in range(0, len(photos), size)]
    return parts + [[path] for path in inputs if is_shard(path)]


def _earlier_parts(path: Path, settings: Mapping[str, Any]) -> list[list[str]]:
    try:
        plan = json.loads(path.read_bytes())
        if plan["format_version"] != FORMAT_VERSION:
            raise DataError(f"{path}: written by a newer scenecap; upgrade to resume it")
        earlier, folder = dict(plan["settings"]), plan["folder"]
        parts = [list(map(os.fspath, part)) for part in plan["parts"]]
    except (ValueError, KeyError, TypeError) as error:
        raise DataError(f"{path.parent}: cannot be resumed, as {path} is damaged") from error
    check_same_settings(earlier, settings, path.parent)
    if folder != str(Path.cwd()) and any_relative(parts):
        raise DataError(f"{path.parent}: its paths are relative to {folder}; resume it there")
    return parts


def any_relative(parts: Iterable[Iterable[str]]) -> bool:
    return not all(os.path.isabs(path) for part in parts for path in part)  # noqa: PTH117


def plan_parts(out: Path, inputs: Iterable[str], settings: Mapping[str, Any]) -> list[list[str]]:
    """The parts of any earlier run in `out`, then new ones for the inputs that those lack."""
    path = out / PLAN_FILE
    parts = _earlier_parts(path, settings) if path.exists() else []
    absolute = os.path.abspath  # Not resolved: links are photos of their own.
    planned, new = {absolute(name) for part in parts for name in part}, []
    for name in inputs:
        if (key := absolute(name)) not in planned:
            planned.add(key)
            new.append(name)
    if new:
        parts += _divide(new)
        plan = {"format_version": FORMAT_VERSION, "folder": str(Path.cwd()), "settings": settings}
        with replacing(path) as scratch:
            scratch.write_text(json.dumps(plan | {"parts": parts}) + "\n", "utf-8")
    return parts
