"""Assemble a Result: indices become words, and shares of the photo become pixels."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from scenecap.graph.boxes import Box, scale_box
from scenecap.graph.scene_graph import GraphNames, SceneGraph
from scenecap.results import Caption, Edge, Graph, Node, Result


def _score(value: float) -> float:
    return round(float(value), 4)


def build_result(
    path: str | None,
    size: tuple[int, int],
    graph: SceneGraph,
    names: GraphNames,
    captions: Sequence[Caption],
    not_found: Sequence[str],
) -> Result:
    def pixels(box: Iterable[float]) -> Box:
        x1, y1, x2, y2 = (round(value, 2) for value in scale_box(box, *size))
        return x1, y1, x2, y2

    objects = graph.objects
    nodes = tuple(
        Node(
            id=index,
            label=names.objects[objects.labels[index]],
            box=pixels(objects.boxes[index]),
            score=_score(objects.scores[index]),
            attributes=tuple(
                names.attributes[a] for node, a in graph.attributes.tolist() if node == index
            ),
        )
        for index in range(len(objects))
    )
    edges = tuple(
        Edge(subject, names.predicates[predicate], target, _score(score))
        for (subject, predicate, target), score in zip(
            graph.triples.tolist(), graph.triple_scores, strict=True
        )
    )
    in_pixels = tuple(
        replace(
            caption,
            score=_score(caption.score),
            groundings=tuple(
                replace(g, box=pixels(g.box), score=_score(g.score)) for g in caption.groundings
            ),
        )
        for caption in captions
    )
    return Result(path, *size, in_pixels, Graph(nodes, edges), tuple(not_found))
