"""Several captions for a photo, each about one part of the scene, each noun tied to a box."""

import os
from typing import TYPE_CHECKING, Any

from scenecap.errors import DataError, ModelError, PhotoError, RegionError, ScenecapError
from scenecap.results import Caption, Edge, Graph, Grounding, Node, Result, TextLine, Unsupported

if TYPE_CHECKING:
    from scenecap.captioner import Captioner

__all__ = [
    "Caption",
    "Captioner",
    "DataError",
    "Edge",
    "Graph",
    "Grounding",
    "ModelError",
    "Node",
    "PhotoError",
    "RegionError",
    "Result",
    "ScenecapError",
    "TextLine",
    "Unsupported",
]

# ONNX Runtime reads this when it is imported; its own switch does not stop it calling home.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")


def __getattr__(name: str) -> Any:
    # Imported on demand: scoring and `--help` should not wait for PyTorch.
    if name == "Captioner":
        from scenecap.captioner import Captioner

        return Captioner
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
