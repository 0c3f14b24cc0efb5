"""Scene graphs as JSON that a user may edit, and checking what comes back."""

import logging
import reprlib
from collections.abc import Iterable, Mapping
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, StrictStr, ValidationError

from scenecap.errors import DataError, check_version, quoted
from scenecap.graph.user_input import clean_nouns, parse_region, region_in_photo
from scenecap.results import Edge, Graph, Node, Result

log = logging.getLogger(__name__)
FORMAT_VERSION = 1
_MOST_NODES = 200


def _as_whole(value: Any) -> Any:
    """Some tools write 3 as 3.0."""
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _as_words(text: str) -> str:
    if not text.strip():
        raise ValueError(f"{quoted(text)} is not a word")
    return " ".join(text.lower().split())


_Whole = Annotated[int, Field(strict=True, ge=0, lt=2**31), BeforeValidator(_as_whole)]
_Score = Annotated[float, Field(strict=True, ge=0, le=1)]
_Words = Annotated[StrictStr, AfterValidator(_as_words)]


class _Node(BaseModel, extra="allow"):
    id: _Whole
    label: Annotated[_Words, AfterValidator(lambda noun: clean_nouns(noun)[noun])]
    box: Annotated[list[Any], AfterValidator(parse_region)]
    score: _Score = 1.0
    attributes: list[_Words] = []


class _Edge(BaseModel, extra="allow"):
    subject: _Whole
    predicate: _Words
    object: _Whole
    score: _Score = 1.0


class _Graph(BaseModel, extra="allow"):
    nodes: Annotated[list[_Node], Field(max_length=_MOST_NODES)]
    edges: list[_Edge] = []


class _Record(BaseModel):
    path: StrictStr | None = None
    width: Annotated[_Whole, Field(gt=0)]
    height: Annotated[_Whole, Field(gt=0)]
    graph: _Graph


def parse_graph(record: Any, name: str = "the graph") -> Result:
    """A result without captions. Raises DataError, naming the node or edge at fault."""
    given = _validated(record, name)
    for entries in ([given.graph], given.graph.nodes, given.graph.edges):
        _notice_unknown(entries, name)
    nodes: dict[int, Node] = {}
    for number, node in enumerate(given.graph.nodes):
        try:
            region_in_photo(node.box, given.width, given.height, "'box'")
            if node.id in nodes:
                raise ValueError(f"another node has the id {node.id}")
        except ValueError as error:
            raise DataError(f"{name}, nodes[{number}]: {error}") from error
        x1, y1, x2, y2 = node.box
        attributes = tuple(node.attributes)
        nodes[node.id] = Node(node.id, node.label, (x1, y1, x2, y2), node.score, attributes)
    edges = [Edge(e.subject, e.predicate, e.object, e.score) for e in given.graph.edges]
    # Deleting a node should not mean hunting down its edges.
    if gone := {end for edge in edges for end in (edge.subject, edge.object)} - nodes.keys():
        log.warning("%s: leaving out the edges of missing nodes %s", name, sorted(gone))
    kept = tuple(edge for edge in edges if gone.isdisjoint((edge.subject, edge.object)))
    return Result(given.path, given.width, given.height, (), Graph(tuple(nodes.values()), kept))


def _validated(record: Any, name: str) -> _Record:
    if not isinstance(record, Mapping):
        raise DataError(f"{name}: expected an object with 'width', 'height' and 'graph'")
    check_version(record.get("format_version"), FORMAT_VERSION, name)
    if "error" in record and "graph" not in record:
        raise DataError(f"{name}: has no graph, as its photo failed ({record['error']})")
    try:
        return _Record.model_validate(record)
    except ValidationError as error:
        raise DataError(_explained(error.errors()[0], name)) from error
    except OverflowError as error:
        raise DataError(f"{name}: a box has a number that is too large") from error


def _explained(fault: Mapping[str, Any], name: str) -> str:
    """A fault's place is such as ("width",) or ("graph", "nodes", 3, "attributes", 0)."""
    place = fault["loc"]
    if len(place) > 2 and isinstance(place[2], int):
        name, place = f"{name}, {place[1]}[{place[2]}]", place[3:4]
    field = repr(place[-1]) if place else "it"
    match fault["type"]:
        case "missing":
            return f"{name}: no {field} field"
        case "value_error":
            return f"{name}: {fault['ctx']['error']}"
        case "too_long":
            return f"{name}: has {len(fault['input'])} nodes; the most is {_MOST_NODES}"
        case "model_type":
            wanted = "should be an object"
        case _:
            wanted = fault["msg"].removeprefix("Input ")
    return f"{name}: {field} is {reprlib.repr(fault['input'])}, but {wanted}"


def _notice_unknown(entries: Iterable[BaseModel], name: str) -> None:
    """Warn of unknown fields: a later version may have added them, or they may be misspelt."""
    if unknown := {field for entry in entries for field in entry.model_extra or ()}:
        log.warning("%s: ignoring the unknown fields %s", name, sorted(unknown))
