"""Start ONNX Runtime on graphs that are built once and then kept in the cache folder."""

from collections.abc import Callable
from contextlib import suppress

import onnxruntime

from scenecap.errors import ModelError
from scenecap.files.writing import cache_home, replacing


def cached_session(
    name: str, build: Callable[[], bytes], threads: int
) -> onnxruntime.InferenceSession:
    """`name` has to change whenever the graph would. `threads=0` uses every core."""
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 4
    # Idle workers would otherwise spin on the cores that PyTorch needs next.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    path, providers = cache_home() / f"{name}.onnx", ["CPUExecutionProvider"]
    with suppress(Exception):  # Missing or damaged; ONNX Runtime's errors share no other base.
        return onnxruntime.InferenceSession(path, options, providers)
    graph = build()
    try:
        with replacing(path) as scratch:
            scratch.write_bytes(graph)
    except OSError as error:
        raise ModelError(
            f"cannot write {path}: {error.strerror}. Set SCENECAP_CACHE to a writable folder."
        ) from error
    del graph  # From bytes, the session would keep a second copy of the weights.
    return onnxruntime.InferenceSession(path, options, providers)
