"""Where a run's results go. Every command that writes as it goes does so through this."""

import logging
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import typer
from PIL import Image

from scenecap.captioning.review import review_summary
from scenecap.cli.folder_run import Job, Sink, run_jobs
from scenecap.errors import UnavailableError
from scenecap.files.guard import Guard, OverwriteError
from scenecap.files.locking import alone_with
from scenecap.files.sources import source_folders
from scenecap.files.writing import absolute, has_content
from scenecap.outputs.filtering import CaptionFilter
from scenecap.outputs.layouts import Layout
from scenecap.outputs.picture_folder import PictureFolder
from scenecap.outputs.resuming import resume_run, settings_path, start_run
from scenecap.outputs.sidecars import SidecarFiles
from scenecap.outputs.streams import appending, starting
from scenecap.results import Result

log = logging.getLogger(__name__)


class Destination:
    """A stream in some layout, to `out` or standard output, or else sidecars; and pictures.

    Use `claimed`, then `lacking`, then `write`. `guard` has to be told of whatever the run reads.
    """

    def __init__(
        self,
        form: Layout | SidecarFiles,
        out: Path | None,
        pictures: PictureFolder | None,
        inputs: Iterable[str | Path | None],
        paths: Iterable[str] = (),
        chosen: CaptionFilter | None = None,
    ) -> None:
        """`paths` are the command's photos and folders. Only `chosen` captions are written."""
        self._sources, self._filter = source_folders(paths), chosen or CaptionFilter()
        self._form, self._out, self._pictures = form, out, pictures
        outputs = [out, settings_path(out)] if out else []
        outputs += form.files.values() if isinstance(form, SidecarFiles) else ()
        self.guard = Guard([*outputs, *(pictures.replaced() if pictures else ())])
        self.guard.check(inputs)
        self._settings: Mapping[str, Any] | None = None
        self._stamps: Mapping[str, str] = {}
        self._done: set[str] | None = None
        self._unwritable = 0
        self._reviews = Counter[tuple[str, ...]]()

    @contextmanager
    def claimed(self, may_exist: bool, remedy: str = "--overwrite") -> Iterator[None]:
        """Hold `out` from before the model loads, so that no other run can fill it meanwhile."""
        if not (out := self._out):
            yield
            return
        out.parent.mkdir(parents=True, exist_ok=True)
        with alone_with(out):
            if has_content(out) and not may_exist:
                raise OverwriteError(f"{out} exists; add {remedy}")
            yield

    def make_resumable(
        self,
        settings: Mapping[str, Any],
        stamps: Mapping[str, str],
        resume: bool,
        base: Path | None,
    ) -> None:
        """`base` is the folder that a metadata file's names are relative to."""
        self._settings, self._stamps = settings, stamps
        if resume and self._out and has_content(self._out):
            self._done = resume_run(self._out, settings, stamps, base)

    def lacking(self, photos: Sequence[str]) -> list[str]:
        """The photos that are not done yet."""
        if not isinstance(self._form, SidecarFiles):
            return [
                path for path in photos if not self._done or str(absolute(path)) not in self._done
            ]
        todo = [path for path in photos if not self._form.skips(path)]
        if skipped := len(photos) - len(todo):
            log.info("Skipping %d with a sidecar; see --overwrite and --append", skipped)
        writable = self._form.writable(todo)
        self._unwritable = len(todo) - len(writable)
        return writable

    def write(self, jobs: Iterable[Job], total: int) -> None:
        """Run the jobs and write their results. Exits with 1, at the end, if any has failed."""
        jobs = ((name, partial(self._filtered, work)) for name, work in jobs)
        # Pictures come first, as a record or a sidecar marks its photo as done.
        sinks: list[Sink] = [self._pictures] if self._pictures else []
        if isinstance(self._form, SidecarFiles):
            failures = run_jobs(jobs, total, [*sinks, self._form], False, self._sources)
        else:
            failures = self._stream(self._form, jobs, total, sinks)
        self._filter.report()
        if self._reviews.total() > 1 and any(self._reviews):
            log.info("%s", review_summary(self._reviews))
        if failures or self._unwritable:
            raise typer.Exit(1)

    def _filtered(
        self, work: Callable[[], tuple[Result, Image.Image | None]]
    ) -> tuple[Result, Image.Image | None]:
        result, photo = work()
        result = self._filter(result)
        self._reviews[result.review] += 1
        if result.review and not (isinstance(self._form, Layout) and self._form.shows_review):
            log.warning("%s: review: %s", result.path, ", ".join(result.review))
        return result, photo

    def _stream(self, layout: Layout, jobs: Iterable[Job], total: int, sinks: list[Sink]) -> int:
        out, resumable = self._out, self._done is not None

        def begun() -> None:
            nonlocal resumable
            if out:
                start_run(out, self._settings, self._stamps)
                resumable = self._settings is not None

        with appending(out, layout) if resumable else starting(out, layout, begun) as stream:
            try:
                return run_jobs(jobs, total, [*sinks, stream], not out, self._sources)
            except (KeyboardInterrupt, OSError, UnavailableError):
                if resumable:
                    log.error("Stopped. To go on, run this with --resume, and without --overwrite.")
                raise
