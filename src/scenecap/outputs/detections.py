"""A result as `supervision.Detections`."""

from importlib.util import find_spec
from typing import Any

import numpy as np

from scenecap.errors import ScenecapError
from scenecap.results import Result, node_words


def to_supervision(result: Result, all_nodes: bool) -> Any:
    if find_spec("supervision") is None:
        raise ScenecapError("to_supervision needs that package: pip install supervision")
    from supervision import Detections

    words = node_words(result)
    nodes = [node for node in result.graph.nodes if all_nodes or node.id in words]
    names, class_ids = np.unique(np.array([n.label for n in nodes], str), return_inverse=True)
    return Detections(
        xyxy=np.array([node.box for node in nodes], float).reshape(-1, 4),
        confidence=np.array([node.score for node in nodes], float),
        class_id=class_ids,
        data={
            "class_name": names[class_ids],
            "node": np.array([node.id for node in nodes], int),
            "word": np.array([words.get(node.id, "") for node in nodes], str),
        },
    )
