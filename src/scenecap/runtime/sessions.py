"""Start ONNX Runtime on graphs that are built once and then kept in the cache folder."""

import logging
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import onnxruntime
from xxhash import xxh3_128

from scenecap.errors import ModelError
from scenecap.files.writing import cache_home, replacing
from scenecap.runtime.threads import thread_count

log = logging.getLogger(__name__)
_DOC_STRING = b"\x32\x20"
"""Opens 32 bytes of an ONNX model's `doc_string`, a field that may follow the others."""
_SEAL_SIZE = len(_DOC_STRING) + 32


def _seal(digest: xxh3_128) -> bytes:
    """A checksum that ends the file. ONNX Runtime would run damaged weights without a word."""
    return _DOC_STRING + digest.hexdigest().encode()


def _is_whole(path: Path) -> bool:
    digest, size = xxh3_128(), path.stat().st_size - _SEAL_SIZE
    with path.open("rb") as file:
        for start in range(0, size, 1 << 20):
            digest.update(file.read(min(1 << 20, size - start)))
        return file.read() == _seal(digest)


def start_session(path: Path, threads: int) -> onnxruntime.InferenceSession:
    """`threads=0` is the default count."""
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads or thread_count()
    options.log_severity_level = 4
    # Idle workers would otherwise spin on the cores that the next network needs.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    return onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])


def cached_session(
    name: str, build: Callable[[], bytes], threads: int
) -> onnxruntime.InferenceSession:
    """`name` has to change whenever the graph would."""
    path = cache_home() / f"{name}.onnx"
    with suppress(Exception):  # Missing or refused; ONNX Runtime's errors share no other base.
        if _is_whole(path):
            return start_session(path, threads)
        log.info("%s: damaged, or from an older scenecap; making it again", path)
    graph = build()
    try:
        with replacing(path) as scratch, scratch.open("wb") as file:
            file.writelines([graph, _seal(xxh3_128(graph))])
    except OSError as error:
        raise ModelError(
            f"cannot write {path}: {error.strerror}. Set SCENECAP_CACHE to a writable folder."
        ) from error
    del graph  # From bytes, the session would keep a second copy of the weights.
    return start_session(path, threads)
