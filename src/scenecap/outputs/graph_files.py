"""Files of scene graphs, which `scenecap graph` writes and `caption --from-graph` reads."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from scenecap.errors import DataError
from scenecap.files.text import json_values, read_text
from scenecap.graph.records import FORMAT_VERSION, parse_graph
from scenecap.photos.finding import SUFFIXES
from scenecap.photos.raw import RAW_SUFFIXES
from scenecap.results import Result


def graph_record(result: Result) -> dict[str, Any]:
    record = result.to_dict()
    kept = {name: record[name] for name in ("path", "width", "height", "graph")}
    return {"format_version": FORMAT_VERSION, **kept}


def read_graphs(path: str) -> Iterator[tuple[str, Result | DataError]]:
    """Each graph of a file with its photo's path, or what is wrong with it with the file's path."""
    try:
        for place, record in _records(path):
            try:
                graph = parse_graph(record, place)
            except DataError as error:
                yield path, error
            else:
                yield graph.path or path, graph
    except DataError as error:
        yield path, error


def _records(path: str) -> Iterator[tuple[str, Any]]:
    """The records in a JSON object, a JSON list or JSON Lines, each with a name for its place."""
    if Path(path).suffix.lower() in SUFFIXES | RAW_SUFFIXES:
        raise DataError(f"{path}: a photo, not a graph; `scenecap graph` writes its graph")
    number = 0
    for _, document in json_values(read_text(Path(path)), Path(path)):
        for record in document if isinstance(document, list) else [document]:
            number += 1
            yield f"{path}, graph {number}", record
    if not number:
        raise DataError(f"{path}: holds no graphs")
