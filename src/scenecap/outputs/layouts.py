"""How results are laid out in one stream of text.

JSON is written in ASCII, so that no file name can break a line or the stream's encoding.
"""

import json
from typing import Any

from PIL import Image

from scenecap.outputs.graph_files import graph_record
from scenecap.outputs.text import graph_text, plain_text
from scenecap.results import Result


class Layout:
    """A stream is its head, its entries with a separator between them, and its tail."""

    head = separator = tail = ""
    shows_review = False
    """Whether it shows `review`. If not, a run names the photos to review on standard error."""

    def entry(self, result: Result, photo: Image.Image | None) -> str:
        raise NotImplementedError

    def failure(self, path: str, message: str) -> str | None:
        """None where the format has no place for a photo that failed."""
        return None


class JsonList(Layout):
    head, separator, tail = "[\n", ",\n", "\n]\n"


class PlainText(Layout):
    shows_review = True

    def entry(self, result: Result, photo: Image.Image | None) -> str:
        return plain_text(result) + "\n"


class Records(Layout):
    shows_review = True

    def entry(self, result: Result, photo: Image.Image | None) -> str:
        return json.dumps(result.to_dict()) + "\n"

    def failure(self, path: str, message: str) -> str:
        return json.dumps({"path": path, "error": message}) + "\n"


class GraphText(Layout):
    def entry(self, result: Result, photo: Image.Image | None) -> str:
        return graph_text(result) + "\n"


class GraphRecords(Records):
    def entry(self, result: Result, photo: Image.Image | None) -> str:
        return json.dumps(graph_record(result)) + "\n"


class EditableGraphs(JsonList):
    """A line for each node and each edge."""

    def entry(self, result: Result, photo: Image.Image | None) -> str:
        def rows(entries: list[Any]) -> str:
            return "[" + ",".join(f"\n    {json.dumps(entry)}" for entry in entries) + "\n  ]"

        record = graph_record(result)
        graph = record.pop("graph")
        nodes, edges = rows(graph["nodes"]), rows(graph["edges"])
        return (
            f'{json.dumps(record)[:-1]}, "graph": {{\n  "nodes": {nodes},\n  "edges": {edges}\n}}}}'
        )
