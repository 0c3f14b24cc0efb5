"""Run our own small networks without PyTorch.

Each is written once, as the module that trains it. `python -m scripts.export_graphs` traces those
to the ONNX graphs in data/, which hold no weights: a model folder's are passed in with every call.
"""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import TypeAlias

import numpy as np
from onnxruntime import InferenceSession

from scenecap.files.versioned import read_tensors
from scenecap.runtime.sessions import start_session

GRAPHS = Path(__file__).parent / "data"
Weights: TypeAlias = dict[str, np.ndarray]
"""A module's `state_dict`, in fp32."""
_TYPES = {"tensor(float)": np.float32, "tensor(int64)": np.int64, "tensor(bool)": np.bool_}


def read_weights(path: Path, version: int = 1) -> Weights:
    stored = read_tensors(path, version)[0].items()
    return {name: w.astype(np.float32) if w.dtype.kind == "f" else w for name, w in stored}


@cache
def _started(graph: str) -> tuple[InferenceSession, dict[str, type]]:
    # One thread, as the products are too small to pay for waking others.
    session = start_session(GRAPHS / f"{graph}.onnx", threads=1)
    return session, {own.name: _TYPES[own.type] for own in session.get_inputs()}


def run_graph(
    graph: str, weights: Mapping[str, np.ndarray], **inputs: np.ndarray
) -> list[np.ndarray]:
    """The outputs of one of the graphs that scripts/export_graphs.py lists."""
    (session, types), given = _started(graph), {**weights, **inputs}
    feed: Weights = {name: np.asarray(given[name], kind, order="C") for name, kind in types.items()}
    return list(session.run(None, feed))
