"""A photo's scene graph while captions are tied to it: nouns rename its nodes, and add some."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from scenecap.captioning.description import Description, SceneCaption, SceneGrounding
from scenecap.captioning.edges import plausible
from scenecap.captioning.evidence import VOLUNTEERED, Evidence, Finding
from scenecap.graph.boxes import Box, box_iou, enclosing_box
from scenecap.graph.scene_graph import Objects, SceneGraph, without_doubt
from scenecap.language.parser import parse_caption
from scenecap.language.wordnet import is_kind_of, nouns_match
from scenecap.results import CONFIDENT, Unsupported
from scenecap.runtime.probabilities import expit
from scenecap.vision.detections import Detections

_SAME_BOX = 0.8


@dataclass
class GraphNode:
    patch: int
    box: Box
    label: str
    score: float
    noun: str | None = None
    """What the first caption that named it called it."""


def relations(text: str, findings: Sequence[Finding]) -> list[tuple[int, str, int]]:
    """What a text says of pairs of its nouns, each by its index in `findings`."""
    heads = [found.thing.name.rpartition(" ")[2] for found in findings]
    once = {head: index for index, head in enumerate(heads) if heads.count(head) == 1}
    parsed = parse_caption(text)
    ends = [once.get(named.lemma.rpartition(" ")[2]) for named in parsed.objects]
    return [
        (a, predicate, b)
        for first, predicate, second in parsed.relations
        if (a := ends[first]) is not None and (b := ends[second]) is not None
    ]


class NamedGraph:
    def __init__(self, detections: Detections) -> None:
        self._detections, objects = detections, detections.graph.objects
        labels = [detections.heads.names.objects[label] for label in objects.labels]
        boxes = [(x1, y1, x2, y2) for x1, y1, x2, y2 in objects.boxes.tolist()]
        self.nodes = list(
            map(GraphNode, detections.patches.tolist(), boxes, labels, objects.scores.tolist())
        )
        self._said: dict[tuple[int, int], tuple[str, float]] = {}
        """The captions' own relations."""

    def add(self, node: GraphNode) -> int:
        self.nodes.append(node)
        return len(self.nodes) - 1

    def unnamed(self) -> list[str]:
        """The labels of the nodes that are shown, but that no caption has named."""
        return [node.label for node in self.nodes if not node.noun and node.score >= CONFIDENT]

    def reconsider(self, evidence: Evidence) -> None:
        """Lower the scores of those that the language model has doubted as well. The heads learnt
        mostly from dogs and people, and see them in any animal or doll."""
        nodes = [n for n in self.nodes if n.noun != n.label and n.label in evidence.answers]
        logits = evidence.logits([node.label for node in nodes])
        for node, probability in zip(nodes, expit(logits + VOLUNTEERED), strict=True):
            node.score *= float(probability)

    def _at(self, patch: int) -> list[int]:
        overlap = box_iou(self._detections.boxes[patch], [node.box for node in self.nodes])[0]
        return [node for node in np.argsort(-overlap).tolist() if overlap[node] >= _SAME_BOX]

    def node_for(self, patch: int, noun: str, score: float) -> int:
        """The node at a patch, under this name. One that has another name is left as it is."""
        free = (n for n in self._at(patch) if nouns_match(self.nodes[n].noun or noun, noun))
        if (index := next(free, None)) is None:
            x1, y1, x2, y2 = self._detections.boxes[patch].tolist()
            index = self.add(GraphNode(patch, (x1, y1, x2, y2), noun, score))
        node = self.nodes[index]
        fuller = node.label.endswith(f" {noun}") and node.score >= CONFIDENT
        if node.noun is None and not (node.label == noun or fuller or is_kind_of(node.label, noun)):
            node.label, node.score = noun, score
        node.noun = node.noun or noun
        return index

    def caption(
        self,
        text: str,
        score: float,
        boxed: Sequence[Finding],
        unsupported: Sequence[Unsupported] = (),
        pinned: Mapping[Finding, tuple[int, ...]] | None = None,
    ) -> SceneCaption:
        """`pinned` has the nodes of nouns that stand for what was pointed at."""
        groundings = []
        for found in boxed:
            span, name = found.thing.span, found.thing.name
            nodes = (pinned or {}).get(found) or tuple(
                dict.fromkeys(self.node_for(p, name, found.score) for p in found.place.patches)
            )
            box = enclosing_box(self.nodes[node].box for node in nodes)
            groundings.append(SceneGrounding(text[slice(*span)], span, nodes, box, found.score))
        self._relate(text, boxed, groundings)
        members = tuple(sorted({node for grounding in groundings for node in grounding.members}))
        return SceneCaption(text, score, members, tuple(groundings), tuple(unsupported))

    def _relate(self, text: str, boxed: Sequence[Finding], own: Sequence[SceneGrounding]) -> None:
        for first, predicate, second in relations(text, boxed):
            a, b = own[first], own[second]
            if a.node != b.node:
                self._said.setdefault((a.node, b.node), (predicate, min(a.score, b.score)))

    def _edges(self) -> list[tuple[int, str, int, float]]:
        """The captions' relations, then the heads' for other pairs, as far as they are possible."""
        graph, predicates = self._detections.graph, self._detections.heads.names.predicates
        edges = [(a, predicate, b, score) for (a, b), (predicate, score) in self._said.items()]
        for (a, predicate, b), score in zip(
            graph.triples.tolist(), graph.triple_scores, strict=True
        ):
            if (a, b) not in self._said and (b, a) not in self._said:
                edges.append((a, predicates[predicate], b, score))
        ends = [(node.label, node.box) for node in self.nodes]
        return [edge for edge in edges if plausible(ends[edge[0]], edge[1], ends[edge[2]])]

    def description(self, captions: Sequence[SceneCaption]) -> Description:
        graph, names, edges = self._detections.graph, self._detections.heads.names, self._edges()
        labels = {name: i for i, name in enumerate(dict.fromkeys(n.label for n in self.nodes))}
        predicates = {name: i for i, name in enumerate(dict.fromkeys(edge[1] for edge in edges))}
        indices = np.array([labels[node.label] for node in self.nodes])
        objects = Objects(
            np.array([node.box for node in self.nodes]),
            np.zeros((len(indices), 0), np.float16),
            indices,
            np.array([node.score for node in self.nodes]),
            np.pad(graph.objects.salience, (0, len(indices) - len(graph.objects))),
            *without_doubt(indices),
        )
        triples = np.array([(a, predicates[name], b) for a, name, b, _ in edges], int).reshape(
            -1, 3
        )
        scores = np.array([edge[3] for edge in edges])
        whole = SceneGraph(objects, graph.attributes, triples, scores, graph.photo_feature)
        names = replace(names, objects=tuple(labels), predicates=tuple(predicates))
        return Description(whole, names, captions)
