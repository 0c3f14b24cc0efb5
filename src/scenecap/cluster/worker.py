"""What runs on the cluster: one model in each worker, one part at a time."""

import json
import os
import socket
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from scenecap.captioner import Captioner
from scenecap.cluster.attempts import Attempt
from scenecap.cluster.part_files import Record, escaped, part_path, read_part, write_part
from scenecap.cluster.plan import is_shard
from scenecap.cluster.shards import shard_photos
from scenecap.datasets.features import FeatureCache
from scenecap.datasets.store import photo_bytes
from scenecap.errors import DataError, ModelError, PhotoError, ScenecapError
from scenecap.files.sources import check_reachable
from scenecap.models.chats import find_chat
from scenecap.models.loading import find_model, heads_folder, load_family, model_digest
from scenecap.photos.raw import has_raw_name
from scenecap.photos.reading import PhotoSource, load_photo
from scenecap.runtime.devices import find_device
from scenecap.runtime.threads import limit_threads
from scenecap.runtime.together import ahead
from scenecap.vision.heads import GraphHeads


@dataclass(frozen=True)
class Job:
    """What the user asks for."""

    out: Path
    file_format: str
    model: str
    device: str
    features: bool
    """Fill the feature cache instead of captioning."""
    max_megapixels: float
    options: dict[str, Any]
    """The keyword arguments of `Captioner.caption`."""
    writer: str | None = None
    writer_model: str | None = None


@dataclass(frozen=True)
class Origin:
    """How things stand where the command runs. A worker has to find them the same."""

    model_digest: str
    cache: Path
    folder: Path | None
    """What relative paths start from, if there are any."""
    attempts: Path
    markers: tuple[Path, ...]
    """Something new in each folder that workers write to, to tell it from one of their own."""
    sources: frozenset[Path] = frozenset()
    """The folders that the photos were found in."""


def part_row(number: int, paths: list[str]) -> dict[str, str]:
    """A worker's input. Rows hold JSON, as Arrow refuses file names that are not UTF-8."""
    return {"part": json.dumps([number, paths])}


def outcome_of(row: dict[str, Any]) -> tuple[list[str], str | None]:
    """A worker's photos' errors, and any reason why the run has to stop."""
    errors, fatal = json.loads(row["outcome"])
    return errors, fatal


class Worker:
    def __init__(self, job: Job, origin: Origin) -> None:
        # The model loads with the first part: Ray would bury an error here in a traceback.
        self._job, self._origin = job, origin
        limit_threads(1)

    @cached_property
    def _model(self) -> Captioner | FeatureCache:
        job = self._job
        folder, device = find_model(job.model), find_device(job.device)
        if model_digest(folder) != self._origin.model_digest:
            raise ModelError(f"{job.model}: is another model here; give every node the same one")
        if job.features:
            return FeatureCache(GraphHeads.load(heads_folder(folder)), device, self._origin.cache)
        chat = find_chat(job.writer, job.writer_model, device)
        family = load_family(folder, device, threads=1, chat=chat)
        family.start()
        return Captioner(family, job.max_megapixels)

    def _enter(self) -> None:
        """A node that does not share the run's folders has to stop the run."""
        folder = self._origin.folder
        needed = {marker: marker.parent for marker in self._origin.markers}
        for path, name in (needed | ({folder: folder} if folder else {})).items():
            if not path.exists():
                raise DataError(f"cannot see {name}, which every node has to share at that path")
        if folder:
            os.chdir(folder)

    def _record(self, model: Captioner | FeatureCache, name: str, data: bytes | None) -> Record:
        """`data` is that of a photo in a shard."""
        if data is None and os.path.isdir(name):  # noqa: PTH112  Path takes "" for a folder.
            raise PhotoError(f"{name}: found no photos in this folder, or cannot list it")
        if isinstance(model, FeatureCache):
            data = photo_bytes(Path(name)) if data is None else data
            return {"path": name, "key": model.add(data, name)}
        if data is None:
            return model.caption(name, **self._job.options).to_dict()
        photo: PhotoSource = data
        if has_raw_name(name):  # Only its name tells some RAW files from a TIFF.
            photo = load_photo(data, max_megapixels=self._job.max_megapixels, name=name).image
        try:
            return replace(model.caption(photo, **self._job.options), path=name).to_dict()
        except PhotoError as error:
            raise PhotoError(f"{name}: {str(error).removeprefix('the photo: ')}") from error

    def _records(
        self, paths: list[str], kept: Mapping[str, Record], attempt: Attempt, errors: list[str]
    ) -> Iterator[Record]:
        model = self._model  # Before any photo can be blamed for a death.

        def record(photo: tuple[str, bytes | PhotoError | None]) -> Record:
            name, data = photo
            if earlier := kept.get(escaped(name)):
                return earlier
            try:
                attempt.begin(name)
                if isinstance(data, PhotoError):
                    raise data
                return self._record(model, name, data)
            except PhotoError as error:
                check_reachable([name], self._origin.sources)
                return {"path": name, "error": str(error)}

        photos = (p for s in paths for p in (shard_photos(s) if is_shard(s) else [(s, None)]))
        # After a death they go one by one, so that the right photo is blamed for the next.
        at_once = 1
        if isinstance(model, Captioner) and attempt.is_first:
            at_once = model.family.abilities.at_once
        together = (done.result() for _, done in ahead(record, photos, at_once))
        for own in together if at_once > 1 else map(record, photos):
            errors += [own["error"]] if "error" in own else []
            yield own

    def __call__(self, row: dict[str, Any]) -> dict[str, str]:
        """Write one part, keeping any sound records that it has. Ray may retry this freely."""
        job, (number, paths) = self._job, json.loads(row["part"])
        errors: list[str] = []
        fatal = None
        try:
            self._enter()
            path = part_path(job.out, number, job.file_format)
            attempt = Attempt(self._origin.attempts, number)
            earlier = read_part(path) if path.exists() else ()
            kept = {escaped(own["path"]): own for own in earlier if "error" not in own}
            write_part(path, self._records(paths, kept, attempt, errors), job.features)
            attempt.end()
        except (ScenecapError, OSError) as error:
            fatal = f"on {socket.gethostname()}: {error}"
        return {"outcome": json.dumps([errors, fatal])}
