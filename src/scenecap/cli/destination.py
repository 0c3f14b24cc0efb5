"""Where a run's results go. Every command that writes as it goes does so through this."""

import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import typer

from scenecap.cli.folder_run import Job, Sink, run_jobs
from scenecap.files.guard import Guard, OverwriteError
from scenecap.files.locking import alone_with
from scenecap.files.writing import has_content
from scenecap.outputs.layouts import Layout
from scenecap.outputs.picture_folder import PictureFolder
from scenecap.outputs.resuming import Earlier, resume_run, settings_path, start_run
from scenecap.outputs.sidecars import SidecarFiles
from scenecap.outputs.streams import appending, starting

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
    ) -> None:
        self._form, self._out, self._pictures = form, out, pictures
        outputs = [out, settings_path(out)] if out else []
        outputs += form.files.values() if isinstance(form, SidecarFiles) else ()
        self.guard = Guard([*outputs, *(pictures.replaced() if pictures else ())])
        self.guard.check(inputs)
        self._settings: Mapping[str, Any] | None = None
        self._earlier: Earlier | None = None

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

    def make_resumable(self, settings: Mapping[str, Any], resume: bool, base: Path | None) -> None:
        """`base` is the folder that a metadata file's names are relative to."""
        self._settings = settings
        if resume and self._out and has_content(self._out):
            self._earlier = resume_run(self._out, settings, base)

    def lacking(self, photos: Sequence[str]) -> list[str]:
        """The photos that are not done yet."""
        if not isinstance(self._form, SidecarFiles):
            return [path for path in photos if path not in (self._earlier or ())]
        todo = [path for path in photos if not self._form.skips(path)]
        if skipped := len(photos) - len(todo):
            log.info("Skipping %d with a sidecar; see --overwrite and --append", skipped)
        return todo

    def write(self, jobs: Iterable[Job], total: int) -> None:
        """Exits with 1, at the end, if any job has failed."""
        # Pictures come first, as a record or a sidecar marks its photo as done.
        sinks: list[Sink] = [self._pictures] if self._pictures else []
        if isinstance(self._form, SidecarFiles):
            failures = run_jobs(jobs, total, [*sinks, self._form], to_stdout=False)
        else:
            failures = self._stream(self._form, jobs, total, sinks)
        if failures or (self._earlier and self._earlier.failures):
            raise typer.Exit(1)

    def _stream(self, layout: Layout, jobs: Iterable[Job], total: int, sinks: list[Sink]) -> int:
        out, resumable = self._out, self._earlier is not None

        def begun() -> None:
            nonlocal resumable
            if out:
                start_run(out, self._settings)
                resumable = self._settings is not None

        with appending(out, layout) if resumable else starting(out, layout, begun) as stream:
            try:
                return run_jobs(jobs, total, [*sinks, stream], to_stdout=not out)
            except (KeyboardInterrupt, OSError):
                if resumable:
                    log.error("Stopped. To go on, run this with --resume, and without --overwrite.")
                raise
