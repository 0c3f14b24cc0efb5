"""Scene graphs as JSON that a user may edit, and checking what comes back."""

import logging
import math
from collections.abc import Iterable, Mapping
from dataclasses import fields
from typing import Any

from scenecap.errors import DataError, RegionError
from scenecap.graph.user_input import clean_nouns, parse_region, region_in_photo
from scenecap.results import Edge, Graph, Node, Result

log = logging.getLogger(__name__)
FORMAT_VERSION = 1
_MOST_NODES = 200


def parse_graph(record: Any, name: str = "the graph") -> Result:
    """A result without captions. Raises DataError, naming the node or edge at fault."""
    place = name
    try:
        path, width, height, graph = _parts(record)
        _notice_unknown(graph, Graph, name)
        nodes: dict[int, Node] = {}
        for number, entry in enumerate(_entries(graph, "nodes", Node, name)):
            place = f"{name}, nodes[{number}]"
            node = _node(entry, width, height)
            if nodes.setdefault(node.id, node) is not node:
                raise ValueError(f"another node has the id {node.id}")
        place, edges = name, []
        if len(nodes) > _MOST_NODES:
            raise ValueError(f"has {len(nodes)} nodes; the most is {_MOST_NODES}")
        for number, entry in enumerate(_entries(graph, "edges", Edge, name)):
            place = f"{name}, edges[{number}]"
            ends = _whole(entry, "subject"), _whole(entry, "object")
            edges.append(Edge(ends[0], _words(entry["predicate"]), ends[1], _score(entry)))
    except KeyError as error:
        raise DataError(f"{place}: no {error} field") from error
    except (ValueError, OverflowError) as error:
        raise DataError(f"{place}: {error}") from error
    # Deleting a node should not mean hunting down its edges.
    if gone := {end for edge in edges for end in (edge.subject, edge.object)} - nodes.keys():
        log.warning("%s: leaving out the edges of missing nodes %s", name, sorted(gone))
    kept = tuple(edge for edge in edges if gone.isdisjoint((edge.subject, edge.object)))
    return Result(path, width, height, (), Graph(tuple(nodes.values()), kept))


def _parts(record: Any) -> tuple[str | None, int, int, Mapping[str, Any]]:
    if not isinstance(record, Mapping):
        raise ValueError("expected an object with 'width', 'height' and 'graph'")
    if record.get("format_version", FORMAT_VERSION) != FORMAT_VERSION:
        raise ValueError(f"format {record['format_version']!r} needs a newer scenecap")
    if "error" in record and "graph" not in record:
        raise ValueError(f"has no graph, as its photo failed ({record['error']})")
    path, graph = record.get("path"), record["graph"]
    width, height = _whole(record, "width"), _whole(record, "height")
    if not (path is None or isinstance(path, str)):
        raise ValueError("'path' is not text")
    if not width or not height:
        raise ValueError("'width' and 'height' must be above 0")
    if not isinstance(graph, Mapping) or "nodes" not in graph:
        raise ValueError("'graph' is not an object with 'nodes'")
    return path, width, height, graph


def _entries(graph: Mapping[str, Any], key: str, kind: type, name: str) -> list[Mapping[str, Any]]:
    entries = graph.get(key, ())
    if not isinstance(entries, list | tuple) or not all(isinstance(e, Mapping) for e in entries):
        raise ValueError(f"{key!r} is not a list of objects")
    _notice_unknown({field for entry in entries for field in entry}, kind, name)
    return list(entries)


def _notice_unknown(given: Iterable[str], kind: type, name: str) -> None:
    """Not an error, as a later version may add fields; not silent, as it may be a misspelling."""
    if unknown := set(given) - {field.name for field in fields(kind)}:
        log.warning("%s: ignoring the unknown fields %s", name, sorted(map(str, unknown)))


def _node(entry: Mapping[str, Any], width: int, height: int) -> Node:
    attributes, corners = entry.get("attributes", ()), entry["box"]
    if not isinstance(attributes, list | tuple):
        raise ValueError("'attributes' is not a list of words")
    if not isinstance(corners, list | tuple):
        raise RegionError("'box' is not a list of x1, y1, x2, y2")
    box = parse_region(corners)
    region_in_photo(box, width, height, "'box'")
    (label,) = clean_nouns([_words(entry["label"])]).values()
    return Node(_whole(entry, "id"), label, box, _score(entry), tuple(map(_words, attributes)))


def _whole(entry: Mapping[str, Any], key: str) -> int:
    value = entry[key]
    if type(value) not in (int, float) or not 0 <= value < 2**31 or value != math.floor(value):
        raise ValueError(f"{key!r} is {value!r}, not a whole number from 0 up")
    return int(value)


def _score(entry: Mapping[str, Any]) -> float:
    value = entry.get("score", 1.0)
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value <= 1:
        raise ValueError(f"'score' is {value!r}, not a number from 0 to 1")
    return float(value)


def _words(value: Any) -> str:
    if not isinstance(value, str) or not value.strip():
        raise ValueError(f"{value!r} is not a word")
    return " ".join(value.lower().split())
