"""`scenecap batch`: plan the parts, hand the unfinished ones to Ray Data, and count the results."""

import logging
import shutil
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from filelock import FileLock, Timeout

from scenecap.cluster.connection import connected
from scenecap.cluster.part_files import count_records, part_path
from scenecap.cluster.plan import any_relative, find_inputs, plan_parts
from scenecap.cluster.pool import DETECTOR_MEMORY, WRITER_MEMORY, Pool, fitting_pool
from scenecap.cluster.worker import Job, Origin, Worker, outcome_of, part_row
from scenecap.errors import DataError, ScenecapError
from scenecap.files.writing import cache_home
from scenecap.models.family import Request
from scenecap.models.loading import NAMED_MODELS, find_model, load_family, model_digest
from scenecap.runtime.devices import find_device
from scenecap.runtime.progress import progress
from scenecap.vision.backbone import BackboneSettings

log = logging.getLogger(__name__)
_SCRATCH = ".batch-"
_START_DEATHS = 10


@contextmanager
def _alone_in(out: Path) -> Iterator[None]:
    out.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(out / ".lock").acquire(blocking=False)
    except Timeout as error:
        raise DataError(f"{out}: another run is writing here") from error
    with lock:
        try:
            yield
        finally:
            # What killed workers, or a killed run, have left.
            for file in out.glob(f".{'?' * 32}.part"):
                file.unlink(missing_ok=True)
            for folder in out.glob(f"{_SCRATCH}*"):
                shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def _origin(job: Job, digest: str, relative: bool) -> Iterator[Origin]:
    cache, name = cache_home().absolute(), f"{_SCRATCH}{uuid.uuid4().hex}"
    markers = [job.out / name, cache / name] if job.features else [job.out / name]
    try:
        for marker in markers:
            marker.mkdir(parents=True, exist_ok=True)
        yield Origin(digest, cache, Path.cwd() if relative else None, markers[0], tuple(markers))
    finally:
        for marker in markers:
            shutil.rmtree(marker, ignore_errors=True)


def _pool(job: Job, workers: int | None, memory: int, parts: int) -> Pool:
    import ray

    nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
    pool = Pool(workers) if workers else fitting_pool(nodes, job.device == "cuda", memory)
    return replace(pool, size=min(pool.size, parts))


def _write_parts(job: Job, origin: Origin, parts: dict[int, list[str]], pool: Pool) -> None:
    import ray.data

    logging.getLogger("ray.data").setLevel(logging.CRITICAL)
    context = ray.data.DataContext.get_current()
    context.enable_progress_bars = False
    context.max_consecutive_actor_init_deaths = _START_DEATHS
    context.execution_no_progress_timeout_s = -1  # A large shard takes longer than its 30 minutes.
    rows = [part_row(number, paths) for number, paths in parts.items()]
    outcomes = ray.data.from_items(rows, override_num_blocks=len(rows)).map(
        Worker,
        fn_constructor_args=(job, origin),
        compute=ray.data.ActorPoolStrategy(size=pool.size, max_tasks_in_flight_per_actor=1),
        num_cpus=1,
        memory=pool.memory,
        num_gpus=int(job.device == "cuda"),
    )
    log.info("%d parts to do, on %d workers", len(rows), pool.size)
    try:
        for row in progress(outcomes.iter_rows(), len(rows), "Parts"):
            errors, fatal = outcome_of(row)
            if fatal:
                raise ScenecapError(fatal)
            for message in errors:
                log.error("error: %s", message)
    except ray.exceptions.RayError as error:
        cause = str(error).strip().splitlines()[-1]
        raise ScenecapError(f"Ray gave up ({cause}); --resume goes on from here") from error


def _check_model(job: Job, folder: Path, local: bool) -> int:
    """Fail before the cluster starts, or return the bytes that a worker needs.

    Local workers then need not each fetch the pretrained parts.
    """
    family = load_family(folder, find_device(job.device) if local else "cpu", threads=1)
    family.abilities.check(Request(caution=job.options["caution"], detail=job.options["detail"]))
    if local and job.features:
        BackboneSettings(family.heads.side, find_device(job.device)).load(threads=1)
    elif local:
        family.start()
    return DETECTOR_MEMORY if job.features or family.abilities.cached_graphs else WRITER_MEMORY


def run_batch(job: Job, paths: Sequence[str], address: str | None, workers: int | None) -> int:
    """Do what `job.out` still lacks. Returns how many of all its records are errors."""
    out, folder = job.out, find_model(job.model)
    memory = _check_model(job, folder, local=address is None)
    digest = model_digest(folder)
    settings = {"model": digest, "format": job.file_format, "features": job.features, **job.options}
    if job.features:  # These decide which cache is filled.
        settings |= {"device": job.device, "cache": str(cache_home().absolute())}
    if job.model not in NAMED_MODELS and Path(job.model).expanduser().is_dir():
        job = replace(job, model=str(folder.absolute()))
    job = replace(job, out=out.absolute())

    with _alone_in(out):
        parts = plan_parts(out, find_inputs(paths), settings)
        files = [part_path(out, number, job.file_format) for number in range(len(parts))]
        counts = {file: count_records(file) for file in files if file.exists()}
        if counts:
            log.info("%s already has %d of its %d parts", out, len(counts), len(parts))
        if todo := {n: part for n, part in enumerate(parts) if files[n] not in counts}:
            with _origin(job, digest, any_relative(parts)) as origin, connected(address, workers):
                _write_parts(job, origin, todo, _pool(job, workers, memory, len(todo)))
        counts |= {files[number]: count_records(files[number]) for number in todo}
    records, failures = map(sum, zip(*counts.values(), strict=True))
    log.info("%s has %d records, of which %d are errors", out, records, failures)
    return failures
