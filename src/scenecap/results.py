"""What captioning returns. Boxes are (x1, y1, x2, y2) pixels of the upright, full-size photo."""

import json
from dataclasses import asdict, dataclass
from typing import Any

from scenecap.graph.boxes import Box


@dataclass(frozen=True)
class Grounding:
    """A noun of a caption and the node it names. `span` indexes the caption's text.

    A plural has several `members`, of which `node` is the main one, and its box encloses them all.
    """

    word: str
    span: tuple[int, int]
    node: int
    box: Box
    score: float
    members: tuple[int, ...] = ()


@dataclass(frozen=True)
class Caption:
    """One sentence, about the sub-graph made of `nodes`."""

    text: str
    score: float
    nodes: tuple[int, ...]
    groundings: tuple[Grounding, ...]


@dataclass(frozen=True)
class Node:
    id: int
    label: str
    box: Box
    score: float
    attributes: tuple[str, ...]


@dataclass(frozen=True)
class Edge:
    subject: int
    predicate: str
    object: int
    score: float


@dataclass(frozen=True)
class Graph:
    nodes: tuple[Node, ...]
    edges: tuple[Edge, ...]


@dataclass(frozen=True)
class Result:
    """The captions of one photo, best first. `path` is None for a photo given from memory."""

    path: str | None
    width: int
    height: int
    captions: tuple[Caption, ...]
    graph: Graph
    not_found: tuple[str, ...] = ()
    """Those of the nouns asked about that are not in the photo."""

    def to_dict(self) -> dict[str, Any]:
        """The record that `--format jsonl` prints."""
        record: dict[str, Any] = json.loads(json.dumps(asdict(self)))  # Tuples become lists.
        return record
