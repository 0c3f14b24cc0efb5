"""A user's graph as the model reads one: without a photo, and with no doubt about its labels."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from scenecap.errors import RegionError, printable, quoted
from scenecap.graph.boxes import Box, box_area, box_iou, scale_box
from scenecap.graph.scene_graph import Objects, SceneGraph, without_doubt
from scenecap.graph.user_input import region_in_photo
from scenecap.results import Caption, Result
from scenecap.vision.heads import GraphHeads

log = logging.getLogger(__name__)
_REGION_MATCH = 0.5


def _indices(words: Iterable[str], known: Sequence[str], kind: str, name: str) -> dict[str, int]:
    indices = {word: index for index, word in enumerate(known)}
    if unknown := sorted(set(words) - indices.keys()):
        notice = "%s: ignoring the %s %s. Known: %s"
        log.warning(notice, printable(name), kind, quoted(unknown), ", ".join(known))
    return indices


def to_scene_graph(given: Result, heads: GraphHeads) -> SceneGraph:
    """`heads` has to know every label. Nodes are numbered by their place in the list."""
    nodes, edges, name = given.graph.nodes, given.graph.edges, given.path or "the graph"
    names, known = heads.names, heads.labels
    # The exact spelling first: "glasses" are not several of "glass".
    own = {label: index for index, label in enumerate(names.objects)}
    labels = np.array([own.get(node.label, known.exactly(node.label)) for node in nodes], int)
    shares = [region_in_photo(node.box, given.width, given.height, name) for node in nodes]
    boxes = np.array(shares, np.float32).reshape(-1, 4)
    scores = np.array([node.score for node in nodes], np.float32)
    # A record has no salience. On real photos it follows this product (r = 0.7, in logarithms).
    salience = scores * np.sqrt(box_area(boxes)).astype(np.float32)
    features = np.zeros((len(nodes), 0), np.float16)
    objects = Objects(boxes, features, labels, scores, salience, *without_doubt(labels))

    described = [(row, word) for row, node in enumerate(nodes) for word in node.attributes]
    attributes = _indices((word for _, word in described), names.attributes, "attributes", name)
    pairs = [(row, attributes[word]) for row, word in described if word in attributes]
    predicates = _indices((e.predicate for e in edges), names.predicates, "predicates", name)
    edges = tuple(edge for edge in edges if edge.predicate in predicates)
    rows = {node.id: row for row, node in enumerate(nodes)}
    triples = [(rows[e.subject], predicates[e.predicate], rows[e.object]) for e in edges]
    return SceneGraph(
        objects,
        np.array(pairs, int).reshape(-1, 2),
        np.array(triples, int).reshape(-1, 3),
        np.array([edge.score for edge in edges], np.float32),
        photo_feature=np.zeros(0),
    )


def node_at(region: Box, given: Result) -> int:
    """The place of the node at a region, given in shares. Without a photo none can be added."""
    box = tuple(round(value, 6) for value in scale_box(region, given.width, given.height))
    nodes = given.graph.nodes
    overlap = box_iou(box, [node.box for node in nodes])[0]
    if not (overlap >= _REGION_MATCH).any():
        raise RegionError(f"{given.path or 'the graph'}: region {box} matches no node's box")
    preference = overlap + np.array([node.score for node in nodes]) / 4
    return int(np.where(overlap >= _REGION_MATCH, preference, 0).argmax())


def with_given_ids(result: Result, given: Result) -> Result:
    """Put the user's graph back, and their ids in place of the nodes' places."""
    ids = [node.id for node in given.graph.nodes]

    def renumbered(caption: Caption) -> Caption:
        groundings = tuple(
            replace(g, node=ids[g.node], members=tuple(ids[row] for row in g.members))
            for g in caption.groundings
        )
        nodes = tuple(sorted(ids[row] for row in caption.nodes))
        return replace(caption, nodes=nodes, groundings=groundings)

    return replace(result, captions=tuple(map(renumbered, result.captions)), graph=given.graph)
