"""Start ONNX Runtime on graphs that are built once and then kept in the cache folder."""

import logging
import mmap
import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import NamedTuple

import onnxruntime
from filelock import FileLock
from xxhash import xxh3_128

from scenecap.errors import ModelError
from scenecap.files.writing import cache_home, replacing
from scenecap.runtime.threads import thread_count

log = logging.getLogger(__name__)
GRAPH, WEIGHTS = "graph.onnx", "weights.bin"
_DOC_STRING = b"\x32\x20"
"""Opens 32 bytes of an ONNX model's `doc_string`, a field that may follow the others."""
_SEAL_SIZE = len(_DOC_STRING) + 32


class Graph(NamedTuple):
    """An ONNX model with its large tensors in a file of their own. ONNX Runtime maps that file, and
    so starts sooner, and holds only those rows of an embedding table that it uses."""

    model: bytes
    weights: Sequence[bytes]
    """The pieces of the file `WEIGHTS`."""


def _seal(pieces: Iterable[bytes | mmap.mmap]) -> bytes:
    """A checksum that ends the model. ONNX Runtime would run damaged weights without a word."""
    digest = xxh3_128()
    for piece in pieces:
        digest.update(piece)
    return _DOC_STRING + digest.hexdigest().encode()


def _is_whole(folder: Path) -> bool:
    sealed = (folder / GRAPH).read_bytes()
    with (folder / WEIGHTS).open("rb") as file, ExitStack() as stack:
        weights: list[mmap.mmap] = []
        if (folder / WEIGHTS).stat().st_size:  # An empty file cannot be mapped.
            weights = [stack.enter_context(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))]
        return sealed[-_SEAL_SIZE:] == _seal([sealed[:-_SEAL_SIZE], *weights])


def save_graph(graph: Graph, folder: Path) -> Path:
    """Gives the path for `start_session`."""
    sealed = [graph.model, _seal([graph.model, *graph.weights])]
    for name, pieces in ((WEIGHTS, graph.weights), (GRAPH, sealed)):
        with replacing(folder / name) as scratch, scratch.open("wb") as file:
            file.writelines(pieces)
    return folder / GRAPH


def start_session(path: Path, threads: int) -> onnxruntime.InferenceSession:
    """`threads=0` is the default count."""
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads or thread_count()
    options.log_severity_level = 4
    # Idle workers would otherwise spin on the cores that the next network needs.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    return onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])


def _kept_session(folder: Path, threads: int) -> onnxruntime.InferenceSession | None:
    with suppress(Exception):  # Missing or refused; ONNX Runtime's errors share no other base.
        if _is_whole(folder):
            return start_session(folder / GRAPH, threads)
    return None


def is_cached(name: str) -> bool:
    return os.path.exists(cache_home() / name / GRAPH)  # noqa: PTH110  Path's may raise.


def cached_session(
    name: str, build: Callable[[], Graph], threads: int
) -> onnxruntime.InferenceSession:
    """`name` has to change whenever the graph would."""
    folder = cache_home() / name
    if session := _kept_session(folder, threads):
        return session
    with ExitStack() as stack:
        # Only one process converts: on a network drive, a second would replace weights that the
        # first has mapped, which kills it. Some drives have no locks.
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            stack.enter_context(FileLock(folder / ".lock"))
        if session := _kept_session(folder, threads):
            return session
        if is_cached(name):
            log.info("%s: damaged; making it again", folder)
        graph = build()
        try:
            path = save_graph(graph, folder)
        except OSError as error:
            raise ModelError(
                f"cannot write {folder}: {error.strerror}. Set SCENECAP_CACHE to a writable folder."
            ) from error
    del graph
    return start_session(path, threads)
