"""Work through many photos: in order, reading ahead, and carrying on past the bad ones."""

import logging
import os
import sys
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import closing
from functools import partial
from itertools import starmap
from pathlib import Path
from typing import Protocol, TypeAlias

from PIL import Image

from scenecap.errors import DataError, PhotoError, RegionError
from scenecap.files.sources import check_reachable
from scenecap.files.writing import absolute
from scenecap.outputs.picture_folder import CAPTIONS, GRAPH
from scenecap.outputs.streams import Stream
from scenecap.photos.finding import find_photos
from scenecap.photos.reading import Photo
from scenecap.results import Result
from scenecap.runtime.progress import progress
from scenecap.runtime.together import ahead

log = logging.getLogger(__name__)

Job: TypeAlias = tuple[str, Callable[[], tuple[Result, Image.Image | None]]]
"""An input's name, and the work that gives its result and, if it has one, its photo."""


class Sink(Protocol):
    def add(self, result: Result, photo: Image.Image | None) -> None: ...


def list_photos(paths: Sequence[str]) -> list[str]:
    """Each photo once. A folder without any stays in the list, to be reported in its turn."""
    photos: dict[str, str] = {}
    for path in paths:
        found = find_photos(Path(path), notify=True) if os.path.isdir(path) else ()  # noqa: PTH112
        own = [str(photo) for photo in found if not photo.name.endswith((CAPTIONS, GRAPH))]
        for photo in own or [path]:
            photos.setdefault(str(absolute(photo)), photo)
    return list(photos.values())


def photo_jobs(
    paths: Iterable[str],
    load: Callable[[str], Photo],
    answer: Callable[[Photo], Result],
    at_once: int = 1,
) -> Iterator[Job]:
    """A thread decodes the next photos while the caller answers for one; or several do both."""

    def answered(photo: Photo) -> tuple[Result, Image.Image]:
        return answer(photo), photo.image

    def begin(path: str) -> Callable[[], tuple[Result, Image.Image]]:
        if os.path.isdir(path):  # noqa: PTH112  Path.is_dir raises for a name that is too long.
            raise PhotoError(f"{path}: found no photos in this folder, or cannot list it")
        if at_once == 1:  # In the caller's thread, Ctrl-C stops it at once.
            return partial(answered, load(path))
        done = answered(load(path))
        return lambda: done

    def job(path: str, begun: Future[Callable[[], tuple[Result, Image.Image]]]) -> Job:
        return path, lambda: begun.result()()

    with closing(ahead(begin, paths, at_once)) as begun:
        yield from starmap(job, begun)


def run_jobs(
    jobs: Iterable[Job],
    total: int,
    sinks: Sequence[Sink],
    to_stdout: bool,
    sources: Collection[Path],
) -> int:
    """Give each result to the sinks, in their order. Returns the number of failures.

    An UnavailableError is no photo's failure, and stops the run. One is raised here if a photo
    fails because one of the folders in `sources` has gone away.
    """
    failures = 0
    # A bar would be torn up by results printed to the same terminal.
    for name, work in (
        jobs if to_stdout and sys.stdout.isatty() else progress(jobs, total, "Photos")
    ):
        try:
            result, photo = work()
            for sink in sinks:
                sink.add(result, photo)
        except (PhotoError, RegionError, DataError) as error:
            check_reachable([name], sources)
            failures += 1
            log.error("error: %s", error)
            for sink in sinks:
                if isinstance(sink, Stream):
                    sink.add_failure(name, str(error))
    if failures and total > 1:
        log.error("%d of %d failed", failures, total)
    return failures
