"""What captioning returns. Boxes are (x1, y1, x2, y2) pixels of the upright, full-size photo."""

import io
import json
from dataclasses import InitVar, asdict, dataclass, field, replace
from typing import TYPE_CHECKING, Any, TypeAlias

if TYPE_CHECKING:
    from PIL import Image

Box: TypeAlias = tuple[float, float, float, float]

FORMAT_VERSION = 1
CONFIDENT = 0.2
"""The least score of a node that is shown when a graph is printed or drawn."""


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
class Unsupported:
    """One or more words that the photo does not bear out."""

    word: str
    span: tuple[int, int]
    kind: str = "thing"
    """One of thing, colour, attribute, count, action, relation, place, or text for a quote."""


@dataclass(frozen=True)
class Caption:
    """One sentence, or a detailed description, about the sub-graph made of `nodes`."""

    text: str
    score: float
    nodes: tuple[int, ...]
    groundings: tuple[Grounding, ...]
    unsupported: tuple[Unsupported, ...] = ()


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
class TextLine:
    """One line of the writing in a photo."""

    text: str
    box: Box
    score: float


@dataclass(frozen=True)
class Result:
    """The captions of one photo, best first. `path` is None for a photo given from memory."""

    format_version: int = field(default=FORMAT_VERSION, kw_only=True, repr=False)
    path: str | None
    width: int
    height: int
    captions: tuple[Caption, ...]
    graph: Graph
    not_found: tuple[str, ...] = ()
    """The nouns that were asked about and are not in the photo."""
    unanswered: tuple[str, ...] = ()
    """The nouns that were found, and the regions ("region 2"), of which no caption speaks."""
    review: tuple[str, ...] = ()
    """Why a person should look, in a few words each, such as "low score". Empty if no reason."""
    text: tuple[TextLine, ...] = ()
    """The writing in the photo, if it was asked for."""
    # A small JPEG to draw on, where there is no path. As an InitVar it is no part of the record or
    # of comparisons; type checkers would take that to mean that it is not kept.
    if TYPE_CHECKING:
        preview: bytes | None = None
    else:
        preview: InitVar[bytes | None] = None

        def __post_init__(self, preview):
            object.__setattr__(self, "preview", preview)

    def to_dict(self) -> dict[str, Any]:
        """The record that `--format jsonl` prints."""
        return json.loads(json.dumps(asdict(self)))  # Tuples become lists.

    def to_supervision(self, *, all_nodes: bool = False) -> Any:
        """`supervision.Detections` of the nodes that the captions name, or of the whole graph.

        Its `data` has each one's "class_name", "node" id and the "word" that a caption has for it.
        `class_id` holds only within one result. Needs `pip install supervision`.
        """
        from scenecap.outputs.detections import to_supervision

        return to_supervision(self, all_nodes)

    def draw(self) -> "Image.Image":
        """The picture that `--draw` saves; of the graph, if there are no captions."""
        from scenecap.outputs.pictures import draw

        return draw(self)

    def _repr_png_(self) -> bytes:
        """What a notebook shows."""
        file = io.BytesIO()
        self.draw().save(file, "PNG", compress_level=3)
        return file.getvalue()


def node_words(result: Result) -> dict[int, str]:
    """Each named node's noun, from the best caption that has one."""
    groundings = [g for caption in result.captions for g in caption.groundings]
    return {node: g.word for g in reversed(groundings) for node in (g.node, *g.members)}


def nodes_above(result: Result, score: float) -> Result:
    """The result with only the nodes of at least this score, and the edges between them."""
    nodes = {node.id: node for node in result.graph.nodes if node.score >= score}
    edges = (e for e in result.graph.edges if e.subject in nodes and e.object in nodes)
    return replace(result, graph=Graph(tuple(nodes.values()), tuple(edges)))
