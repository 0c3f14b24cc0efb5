"""What a model says of a scene graph, and the Result that it becomes.

Like the SceneGraph's, the boxes here are shares of the photo. Only a Result has pixels.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from scenecap.graph.boxes import Box, scale_box
from scenecap.graph.scene_graph import GraphNames, SceneGraph
from scenecap.results import Caption, Edge, Graph, Grounding, Node, Result, Unsupported


@dataclass(frozen=True)
class SceneGrounding:
    """A noun of a caption, and the nodes that it names, the main one first."""

    word: str
    span: tuple[int, int]
    members: tuple[int, ...]
    box: Box
    score: float

    @property
    def node(self) -> int:
        return self.members[0]


N = TypeVar("N", SceneGrounding, Unsupported)


@dataclass(frozen=True)
class SceneCaption:
    text: str
    score: float
    nodes: tuple[int, ...]
    groundings: tuple[SceneGrounding, ...]
    unsupported: tuple[Unsupported, ...] = ()

    def shifted(self, offset: int) -> "SceneCaption":
        """The caption with its spans moved `offset` characters on."""

        def moved(noun: N) -> N:
            return replace(noun, span=(noun.span[0] + offset, noun.span[1] + offset))

        nouns = tuple(map(moved, self.groundings)), tuple(map(moved, self.unsupported))
        return SceneCaption(self.text, self.score, self.nodes, *nouns)


def paragraph(captions: Sequence[SceneCaption], opening: str = "") -> SceneCaption:
    """Several sentences as one caption, which has their common opening only once."""
    whole = captions[0]
    for caption in captions[1:]:
        sentence = caption.text.removeprefix(opening).lstrip()
        ended = whole.text.rstrip('"”)').endswith((".", "!", "?"))
        before = whole.text + (" " if ended else ". ")
        text = before + sentence[0].upper() + sentence[1:]
        moved = caption.shifted(len(text) - len(caption.text))
        whole = SceneCaption(
            text,
            whole.score * caption.score,
            tuple(sorted({*whole.nodes, *caption.nodes})),
            whole.groundings
            + tuple(replace(g, word=text[slice(*g.span)]) for g in moved.groundings),
            whole.unsupported
            + tuple(replace(u, word=text[slice(*u.span)]) for u in moved.unsupported),
        )
    return whole


@dataclass(frozen=True)
class Description:
    """Captions, best first, and the graph that they refer to, which describing may have changed."""

    graph: SceneGraph
    names: GraphNames
    captions: Sequence[SceneCaption] = ()
    not_found: Sequence[str] = ()
    """Nouns that were asked about, as the user gave them."""
    unanswered: Sequence[str] = ()
    review: Sequence[str] = ()
    """Reasons for a review that cannot be read from the captions, such as "not a photo"."""


def _rounded(score: float) -> float:
    return round(float(score), 4)


def build_result(
    said: Description, path: str | None, size: tuple[int, int], preview: bytes | None = None
) -> Result:
    """Indices become words, and shares of the photo become pixels."""

    def pixels(box: Iterable[float]) -> Box:
        x1, y1, x2, y2 = (round(value, 2) for value in scale_box(box, *size))
        return x1, y1, x2, y2

    def caption(own: SceneCaption) -> Caption:
        groundings = tuple(
            Grounding(g.word, g.span, g.node, pixels(g.box), _rounded(g.score), g.members)
            for g in own.groundings
        )
        return Caption(own.text, _rounded(own.score), own.nodes, groundings, own.unsupported)

    graph, names, objects = said.graph, said.names, said.graph.objects
    nodes = tuple(
        Node(
            id=index,
            label=names.objects[objects.labels[index]],
            box=pixels(objects.boxes[index]),
            score=_rounded(objects.scores[index]),
            attributes=tuple(
                names.attributes[a] for node, a in graph.attributes.tolist() if node == index
            ),
        )
        for index in range(len(objects))
    )
    edges = tuple(
        Edge(subject, names.predicates[predicate], target, _rounded(score))
        for (subject, predicate, target), score in zip(
            graph.triples.tolist(), graph.triple_scores, strict=True
        )
    )
    captions = tuple(map(caption, said.captions))
    notes = tuple(said.not_found), tuple(said.unanswered), tuple(said.review)
    return Result(path, *size, captions, Graph(nodes, edges), *notes, preview=preview)
