"""Which photos go into which part. The plan is written down, so a resumed run keeps to it."""

import math
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from scenecap.cluster.shards import SHARD_ENDINGS
from scenecap.datasets.folders import find_files
from scenecap.errors import DataError
from scenecap.files.versioned import read_settings
from scenecap.outputs.picture_folder import CAPTIONS, GRAPH
from scenecap.outputs.resuming import FORMAT_VERSION, read_notes, write_notes
from scenecap.photos.finding import find_photos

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
                photo
                for photo in find_photos(folder, notify=True)
                if not photo.name.endswith((CAPTIONS, GRAPH))
            ]
            found += find_files(folder, SHARD_ENDINGS)
        yield from list(map(str, found)) or [path]


def _divide(inputs: Sequence[str]) -> list[list[str]]:
    """A shard is a part. Loose photos go in parts that are small enough to keep workers busy."""
    photos = [path for path in inputs if not is_shard(path)]
    size = min(_LARGEST_PART, math.ceil(len(photos) / _FEWEST_PARTS)) or 1
    parts = [photos[start : start + size] for start in range(0, len(photos), size)]
    return parts + [[path] for path in inputs if is_shard(path)]


@dataclass
class Plan:
    """A run's settings, each part's inputs, and the state that each input's records are of."""

    out: Path
    settings: Mapping[str, Any]
    parts: list[list[str]] = field(default_factory=list)
    stamps: dict[str, str] = field(default_factory=dict)

    @classmethod
    def open(cls, out: Path, settings: Mapping[str, Any]) -> Self:
        """The plan of the run in `out`, or an empty one."""
        if not (path := out / PLAN_FILE).exists():
            return cls(out, settings)
        notes = read_notes(path, settings, out)
        plan = cls(out, settings, _parts(notes, path), notes["stamps"])
        if notes["folder"] != str(Path.cwd()) and plan.is_relative:
            raise DataError(f"{out}: its paths are relative to {notes['folder']}; resume it there")
        return plan

    @property
    def inputs(self) -> Iterator[str]:
        return (name for part in self.parts for name in part)

    @property
    def is_relative(self) -> bool:
        return not all(map(os.path.isabs, self.inputs))

    def add(self, inputs: Iterable[str]) -> None:
        """Give new parts to the inputs that no part has."""
        absolute = os.path.abspath  # Not resolved: links are photos of their own.
        planned, new = set(map(absolute, self.inputs)), []
        for name in inputs:
            if (key := absolute(name)) not in planned:
                planned.add(key)
                new.append(name)
        self.parts += _divide(new)

    def save(self) -> None:
        write_notes(self.out / PLAN_FILE, self.settings, self.stamps, parts=self.parts)


def _parts(notes: Mapping[str, Any], path: Path) -> list[list[str]]:
    try:
        return [list(map(os.fspath, part)) for part in notes["parts"]]
    except (KeyError, TypeError) as error:
        raise DataError(f"{path}: damaged") from error


def count_parts(out: Path) -> int:
    """How many parts the finished run in `out` has; 0 for a folder of parts without a plan."""
    if not (path := out / PLAN_FILE).exists():
        return 0
    return len(_parts(read_settings(path, FORMAT_VERSION, error=DataError), path))
