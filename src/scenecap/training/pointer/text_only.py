"""Scene graphs for scenes that have captions and boxes but no photo.

Each object borrows its labels, their probabilities and its score from a real node that training
captions call by the same noun, so that it is wrong as often, and in the same ways, as the detector.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache

import numpy as np

from scenecap.datasets.scenes import Scene
from scenecap.graph.boxes import Box, box_area
from scenecap.graph.scene_graph import Objects, SceneGraph, without_doubt
from scenecap.training.mentions import ParsedReference, ReferenceNoun
from scenecap.training.pointer.examples import CaptionEncoder, EncodedCaption

_NODES = 16
_GROUP = 4
_MISSED = 0.08
_MISSED_WITHOUT_BOX = 0.25
_JITTER = 0.05
_ATTRIBUTE_KEPT = 0.5
_DISTRACTOR = 0.3
"""Scales the score and the salience of the nodes that fill a graph up."""
_ENOUGH_DONORS = 3


@dataclass(eq=False)
class _Thing:
    box: Box | None
    labels: list[int]
    """The label of its instance box, and that of each mention."""
    captions: set[int] = field(default_factory=set)
    attributes: list[int] = field(default_factory=list)
    node: int | None = None


class GraphSimulator:
    def __init__(self, attributes: Sequence[str], encoder: CaptionEncoder) -> None:
        self._encoder, self._labels = encoder, encoder.labels
        self._attributes = {word: index for index, word in enumerate(attributes)}
        self._photos: list[Objects] = []
        self._donors: dict[int, list[tuple[int, int]]] = defaultdict(list)
        self._label = cache(self._labels.closest)

    def learn(
        self,
        objects: Objects,
        captions: Sequence[ParsedReference],
        encoded: Sequence[EncodedCaption],
    ) -> None:
        """Note what the detector made of the things that a real photo's captions name."""
        for (_, mentions), one in zip(captions, encoded, strict=True):
            for mention, slot in zip(mentions, one.names[:, 1].tolist(), strict=False):
                if slot and (label := self._label(mention.noun.lemma)) is not None:
                    self._donors[label].append((len(self._photos), slot - 1))
        self._photos.append(replace(objects, features=np.zeros((len(objects), 0), np.float16)))

    def _things(
        self, scene: Scene, captions: Sequence[ParsedReference]
    ) -> tuple[list[_Thing], dict[int, list[_Thing]]]:
        """The scene's objects, and those that each mention (by its `id`) means."""
        largest = sorted(scene.instances or (), key=lambda instance: -box_area(instance.box))
        labelled = [(instance.box, self._label(instance.label)) for instance in largest]
        things = [_Thing(box, [label]) for box, label in labelled if label is not None]
        boxed: dict[Box, _Thing] = {}
        meant: dict[int, list[_Thing]] = {}
        families = self._labels.families
        every = [(i, words, m) for i, (words, mentions) in enumerate(captions) for m in mentions]
        for index, words, mention in sorted(every, key=lambda item: item[2].phrase is None):
            if (label := self._label(mention.noun.lemma)) is None:
                continue
            if mention.phrase:
                boxes = mention.phrase.boxes[:_GROUP]
                own = [boxed.setdefault(box, _Thing(box, [])) for box in boxes]
            else:
                kin = [t for t in things if families[t.labels[0]] == families[label]]
                own = kin[:_GROUP] if mention.noun.plural else kin[:1]
                own = own or [_Thing(None, []) for _ in range(1 + mention.noun.plural)]
            before = words[max(mention.noun.start - 1, 0) : mention.noun.start]
            for thing in own:
                things += [] if thing.labels else [thing]
                thing.labels.append(label)
                thing.captions.add(index)
                thing.attributes += [self._attributes[w] for w in before if w in self._attributes]
            meant[id(mention)] = own
        return sorted(things, key=lambda thing: -len(thing.captions)), meant

    def _detect(self, thing: _Thing, share: float, rng: np.random.Generator) -> tuple[Objects, int]:
        """One node, and the photo that it is borrowed from."""
        label = thing.labels[rng.integers(len(thing.labels))]
        donors = self._donors.get(label, [])
        if rng.random() * (len(donors) + _ENOUGH_DONORS) < len(donors):
            photo, row = donors[rng.integers(len(donors))]
            node = self._photos[photo][row : row + 1]
        else:
            photo, row = int(rng.integers(len(self._photos))), int(rng.integers(6))
            alternatives, probabilities = without_doubt(np.array([label]))
            node = replace(
                self._photos[photo][row : row + 1],
                labels=alternatives[:, 0],
                alternatives=alternatives,
                probabilities=probabilities * rng.uniform(0.3, 1),
            )
        box = node.boxes[0] if thing.box is None else np.array(thing.box)
        box = (box + rng.normal(0, _JITTER, 4) * np.tile(box[2:] - box[:2], 2)).clip(0, 1)
        salience = (node.salience + rng.random() / 2) * (share + 0.1) / 1.4
        return replace(node, boxes=box[None], salience=salience.clip(0, 1)), photo

    def simulate(
        self, scene: Scene, captions: Sequence[ParsedReference], rng: np.random.Generator
    ) -> tuple[SceneGraph, tuple[EncodedCaption, ...]]:
        things, meant = self._things(scene, captions)
        parts: list[Objects] = []
        attributes, similar = [], int(rng.integers(len(self._photos)))
        for thing in things:
            missed = _MISSED_WITHOUT_BOX if thing.box is None else _MISSED
            if len(parts) == _NODES or rng.random() < missed / max(len(thing.captions), 1):
                continue
            thing.node = len(parts)
            node, photo = self._detect(thing, len(thing.captions) / len(captions), rng)
            similar = photo if len(parts) < 2 else similar
            parts.append(node)
            if thing.attributes and rng.random() < 1 - _ATTRIBUTE_KEPT ** len(thing.attributes):
                attributes.append((thing.node, rng.choice(thing.attributes)))
        spare = self._photos[similar]
        spare = spare[np.argsort(-spare.salience)[4:][: max(_NODES - len(parts), 0)]]
        parts.append(
            replace(spare, scores=spare.scores * _DISTRACTOR, salience=spare.salience * _DISTRACTOR)
        )
        columns = zip(*(vars(part).values() for part in parts), strict=True)
        objects = Objects(*map(np.concatenate, columns))
        described = np.array(attributes, int).reshape(-1, 2)

        def nodes_of(mention: ReferenceNoun, name: int) -> list[int]:
            return [thing.node for thing in meant.get(id(mention), ()) if thing.node is not None]

        encoded = tuple(self._encoder.encode(caption, objects, nodes_of) for caption in captions)
        # The captions' own triples would give their verbs away, so these graphs have no edges.
        return SceneGraph(
            objects, described, np.zeros((0, 3), int), np.zeros(0), np.zeros(0)
        ), encoded
