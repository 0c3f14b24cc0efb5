"""Label Studio tasks, with the captions and their boxes as predictions."""

import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

from PIL import Image

from scenecap.errors import DataError
from scenecap.files.writing import absolute
from scenecap.graph.boxes import Box, scale_box
from scenecap.outputs.layouts import JsonList
from scenecap.outputs.text import unsupported_words
from scenecap.results import Result, node_words

_ROOT = "LABEL_STUDIO_LOCAL_FILES_DOCUMENT_ROOT"


def percent_box(box: Box, width: int, height: int) -> dict[str, float]:
    shares = scale_box(box, 100 / width, 100 / height)
    x1, y1, x2, y2 = (min(max(value, 0), 100) for value in shares)
    return {"x": x1, "y": y1, "width": x2 - x1, "height": y2 - y1}


class LabelStudioTasks(JsonList):
    """Photos are addressed as Label Studio's local files, below its document root."""

    shows_review = True

    def __init__(self, paths: Sequence[str], model: str) -> None:
        self._root = absolute(os.environ.get(_ROOT) or Path.cwd().anchor)
        self._model = model
        for path in paths:
            if not absolute(path).is_relative_to(self._root):
                raise DataError(f"{path}: lies outside {_ROOT}, which is {self._root}")

    def entry(self, result: Result, photo: Image.Image | None) -> str:
        named = node_words(result)
        nodes = [node for node in result.graph.nodes if node.id in named]
        regions: list[dict[str, Any]] = [
            {
                "id": f"node{node.id}",
                "type": "rectanglelabels",
                "from_name": "label",
                "to_name": "image",
                "original_width": result.width,
                "original_height": result.height,
                "image_rotation": 0,
                "score": node.score,
                "value": {
                    **percent_box(node.box, result.width, result.height),
                    "rotation": 0,
                    "rectanglelabels": [node.label],
                },
            }
            for node in nodes
        ]
        if texts := [caption.text for caption in result.captions]:
            control = {"type": "textarea", "from_name": "caption", "to_name": "image"}
            regions.append({"id": "captions", **control, "value": {"text": texts}})
        name = absolute(str(result.path)).relative_to(self._root).as_posix()
        labels = dict.fromkeys(node.label for node in (*nodes, *result.graph.nodes))
        data = {
            "image": f"/data/local-files/?d={quote(os.fsencode(name))}",
            "labels": [{"value": label} for label in labels],
            "review": ", ".join(result.review),
            "unsupported": ", ".join(filter(None, map(unsupported_words, result.captions))),
        }
        score = result.captions[0].score if texts else 0.0
        prediction = {"model_version": self._model, "score": score, "result": regions}
        return json.dumps({"data": data, "predictions": [prediction]})
