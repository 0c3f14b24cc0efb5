"""`scenecap batch`: plan the parts, hand the unfinished ones to Ray Data, and count the results."""

import logging
import os
import shutil
import uuid
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from scenecap.captioning.request import Request
from scenecap.captioning.review import review_summary
from scenecap.cluster.connection import connected
from scenecap.cluster.part_files import count_records, escaped, part_path, read_part, write_part
from scenecap.cluster.plan import Plan, find_inputs, is_shard
from scenecap.cluster.pool import DETECTOR_MEMORY, WRITER_MEMORY, Pool, fitting_pool
from scenecap.cluster.worker import Job, Origin, Worker, outcome_of, part_row
from scenecap.errors import DataError, ScenecapError
from scenecap.files.locking import alone_in
from scenecap.files.sources import check_reachable, source_folders, stamps_of
from scenecap.files.writing import absolute, cache_home
from scenecap.models.chats import find_chat
from scenecap.models.loading import NAMED_MODELS, find_model, load_family, model_digest
from scenecap.outputs.resuming import changed_photos
from scenecap.runtime.devices import find_device
from scenecap.runtime.progress import progress
from scenecap.vision.backbone import BackboneSettings
from scenecap.vlm.chat import Chat

log = logging.getLogger(__name__)
_SCRATCH = ".batch-"
_START_DEATHS = 10


@contextmanager
def _origin(job: Job, digest: str, relative: bool, sources: frozenset[Path]) -> Iterator[Origin]:
    for stale in job.out.glob(f"{_SCRATCH}*"):  # Of a run that was killed.
        shutil.rmtree(stale, ignore_errors=True)
    cache, name = cache_home().absolute(), f"{_SCRATCH}{uuid.uuid4().hex}"
    markers = [job.out / name, cache / name] if job.features else [job.out / name]
    try:
        for marker in markers:
            marker.mkdir(parents=True, exist_ok=True)
        folder = Path.cwd() if relative else None
        yield Origin(digest, cache, folder, markers[0], tuple(markers), sources)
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
                raise ScenecapError(f"{fatal} (--resume goes on from here)")
            for message in errors:
                log.error("error: %s", message)
    except ray.exceptions.RayError as error:
        cause = str(error).strip().splitlines()[-1]
        raise ScenecapError(f"Ray gave up ({cause}); --resume goes on from here") from error


def _check_model(job: Job, folder: Path, local: bool, chat: Chat | None) -> int:
    """Fail before the cluster starts, or return the bytes that a worker needs.

    Local workers then need not each fetch the pretrained parts.
    """
    family = load_family(folder, find_device(job.device) if local else "cpu", threads=1, chat=chat)
    family.abilities.check(Request(caution=job.options["caution"], detail=job.options["detail"]))
    if local and job.features:
        BackboneSettings(family.heads.side, find_device(job.device)).load(threads=1)
    elif local:
        family.start()
    if job.features or family.abilities.cached_graphs:
        return DETECTOR_MEMORY
    return WRITER_MEMORY + (chat.memory if chat else 0)


def _withdraw_changed(job: Job, plan: Plan) -> None:
    """Take back the records of inputs that have changed, and only then note their new state."""
    stamps = stamps_of(plan.inputs)
    changed = changed_photos(plan.stamps, stamps)
    for number, part in enumerate(plan.parts if changed else ()):
        own = {escaped(name) for name in part if str(absolute(name)) in changed}
        if not own or not (file := part_path(job.out, number, job.file_format)).exists():
            continue
        log.warning("Changed, so done again: %s", ", ".join(sorted(own)))
        if is_shard(part[0]):
            file.unlink()
            continue
        records = [
            {"path": path, "error": f"{path}: has changed; --resume does it again"}
            if escaped(path := record["path"]) in own
            else record
            for record in read_part(file)
        ]
        write_part(file, records, job.features)
    plan.stamps |= stamps


def _planned(job: Job, out: Path, paths: Sequence[str], settings: Mapping[str, Any]) -> Plan:
    """The plan in `out`, brought up to date with the photos as they are now."""
    plan = Plan.open(out, settings)
    # A path that is missing now may have been a folder, or a photo in one.
    given = {folder for path in map(absolute, paths) for folder in (path, path.parent)}
    seen = (name for name in plan.inputs if not plan.stamps or str(absolute(name)) in plan.stamps)
    check_reachable(seen, given)
    plan.add(find_inputs(paths))
    if not plan.stamps and not any(map(os.path.isfile, plan.inputs)):
        raise DataError(f"{paths[0]}: found no photos there")
    _withdraw_changed(job, plan)
    plan.save()
    return plan


def run_batch(job: Job, paths: Sequence[str], address: str | None, workers: int | None) -> int:
    """Do what `job.out` still lacks. Returns how many of all its records are errors."""
    out, folder = job.out, find_model(job.model)
    chat = find_chat(job.writer, job.writer_model, "cpu" if address else job.device)
    memory = _check_model(job, folder, address is None, chat)
    writer: dict[str, Any] = chat.settings if chat else {}
    del chat  # Its weights would stay in memory, beside every worker's.
    digest = model_digest(folder)
    settings = {"model": digest, "format": job.file_format, "features": job.features, **job.options}
    settings |= writer
    if job.features:  # These decide which cache is filled.
        settings |= {"device": job.device, "cache": str(cache_home().absolute())}
    if job.model not in NAMED_MODELS and Path(job.model).expanduser().is_dir():
        job = replace(job, model=str(folder.absolute()))
    job = replace(job, out=out.absolute(), **writer)

    with alone_in(out):
        sources, plan = source_folders(paths), _planned(job, out, paths, settings)
        files = [part_path(out, number, job.file_format) for number in range(len(plan.parts))]
        counts = {n: count_records(file) for n, file in enumerate(files) if file.exists()}
        if counts:
            log.info("%s already has %d of its %d parts", out, len(counts), len(files))
        # A failure may have had a passing cause. One inside a shard is its content's, and stays.
        todo = {
            number: part
            for number, part in enumerate(plan.parts)
            if number not in counts
            or any(escaped(name) in counts[number][1] and os.path.isfile(name) for name in part)  # noqa: PTH113
        }
        if todo:
            origin = _origin(job, digest, plan.is_relative, sources)
            with origin as shared, connected(address, workers):
                _write_parts(job, shared, todo, _pool(job, workers, memory, len(todo)))
        counts |= {number: count_records(files[number]) for number in todo}
    reviews = sum((own for own, _ in counts.values()), Counter[tuple[str, ...]]())
    failures = sum(len(failed) for _, failed in counts.values())
    log.info("%s has %d records, of which %d are errors", out, reviews.total() + failures, failures)
    if any(reviews):
        log.info("%s", review_summary(reviews))
    return failures
