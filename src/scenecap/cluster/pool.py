"""How many workers a cluster has room for."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from scenecap.errors import ScenecapError

log = logging.getLogger(__name__)
DETECTOR_MEMORY = 600_000_000
"""Bytes for a worker whose model reads only the detector's graph, as `fast` does."""
WRITER_MEMORY = 1_800_000_000


@dataclass(frozen=True)
class Pool:
    size: int
    memory: int | None = None
    """Bytes that Ray sets aside for each worker, so that it puts them on nodes with room."""


def fitting_pool(nodes: Sequence[Mapping[str, float]], on_gpus: bool, memory: int) -> Pool:
    """A worker for each core or GPU of each node, as far as that node's memory goes."""
    resource = "GPU" if on_gpus else "CPU"
    slots = [int(min(node.get(resource, 0), node.get("CPU", 0))) for node in nodes]
    if not any(slots):
        raise ScenecapError(f"the cluster has no {resource}; if it grows on demand, give --workers")
    room = (int(node.get("memory", 0) // memory) for node in nodes)
    fitting = sum(map(min, slots, room))
    pool = Pool(fitting, memory) if fitting else Pool(1)
    if fitting < sum(slots):
        log.warning(
            "Memory allows %d workers, not %d, as each needs %.1f GB; --workers overrides this",
            *(pool.size, sum(slots), memory / 1e9),
        )
    return pool
