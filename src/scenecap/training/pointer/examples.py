"""A caption as the pointer decoder learns it: tokens, and the nodes that each name stands for."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from scenecap.graph.boxes import box_iou
from scenecap.graph.scene_graph import Objects
from scenecap.language.names import (
    COPY_PLURAL,
    COPY_SINGULAR,
    UNKNOWN_NAME,
    NameVocabulary,
    join_names,
)
from scenecap.language.support import Labels, Support
from scenecap.language.vocabulary import END
from scenecap.language.wordnet import noun_lemma
from scenecap.training.mentions import ParsedReference, ReferenceNoun
from scenecap.training.papers.examples import MAX_WORDS

_GROUP = 4
_PLAUSIBLE = 0.05
"""The least share with which a node is taken for a noun that has no box."""


@dataclass(frozen=True, slots=True)
class EncodedCaption:
    """A caption with M names, over a graph with S slots."""

    tokens: np.ndarray
    """(T,) ids, closed by END unless the caption was cut short."""
    names: np.ndarray
    """(M, 3) each name's position, its main slot, and its target among the names."""
    members: np.ndarray
    """(M, S) all the slots that it names. Slot 0 stands for a thing that has no node."""


def _boxed_nodes(mention: ReferenceNoun, objects: Objects, shares: np.ndarray) -> list[int]:
    assert mention.phrase
    overlap = box_iou(mention.phrase.boxes, objects.boxes)
    # A loose box with the right label is still the thing that was meant.
    fits = (overlap > 0.5) | ((overlap > 0.25) & (shares > 0.3))
    worth = np.where(fits, overlap + shares / 3 + objects.salience / 4, 0)
    order = np.argsort(-worth.max(1))
    return list(dict.fromkeys(worth.argmax(1)[order][fits[order].any(1)].tolist()))


def _likely_nodes(mention: ReferenceNoun, objects: Objects, shares: np.ndarray) -> list[int]:
    worth = shares * (shares > _PLAUSIBLE) * (objects.salience + objects.scores / 20)
    best = np.argsort(-worth, kind="stable")[: _GROUP if mention.noun.plural else 1]
    return [int(node) for node in best if worth[node] > worth.max() / 5]


class CaptionEncoder:
    """Turns a caption's words into tokens, and ties its names to nodes."""

    def __init__(self, vocabulary: NameVocabulary, labels: Labels) -> None:
        self.vocabulary, self.labels = vocabulary, labels
        self._support = Support(labels, vocabulary.names)
        self._compounds = {*labels.names, *map(noun_lemma, vocabulary.names)}

    def encode(
        self,
        caption: ParsedReference,
        objects: Objects,
        nodes_of: Callable[[ReferenceNoun, int], list[int]],
    ) -> EncodedCaption:
        """`nodes_of` gives the nodes, best first, of a mention and of its id among the names."""
        words, mentions = caption
        joined = join_names((words, [mention.noun for mention in mentions]), self._compounds)
        tokens = np.array([*self.vocabulary.encode(joined), END][: MAX_WORDS + 1], np.int32)
        first = len(self.vocabulary.plain)
        positions = np.flatnonzero(tokens >= first).tolist()
        names = np.zeros((len(positions), 3), np.int32)
        members = np.zeros((len(positions), len(objects) + 1), bool)
        for row, (position, mention) in enumerate(zip(positions, mentions, strict=False)):
            target = int(tokens[position]) - first
            nodes = nodes_of(mention, target)[: None if mention.noun.plural else 1]
            slots = [node + 1 for node in nodes] or [0]
            name = joined[position][1:-1]
            if nodes and self.labels.exactly(name) == objects.labels[nodes[0]]:
                known = target != UNKNOWN_NAME
                target = COPY_PLURAL if mention.noun.plural else COPY_SINGULAR
                tokens[position] = tokens[position] if known else first + target
            names[row], members[row, slots] = (position, slots[0], target), True
        return EncodedCaption(tokens, names, members)

    def encode_photo(
        self, captions: Sequence[ParsedReference], objects: Objects
    ) -> tuple[EncodedCaption, ...]:
        """Nouns find their nodes by their phrase boxes, or else by the nodes' labels."""
        used = np.zeros(len(objects), bool)
        supported = self._support.shares(objects)

        def nodes_of(mention: ReferenceNoun, name: int) -> list[int]:
            own = objects.labels == self.labels.exactly(mention.noun.lemma)
            shares = np.maximum(supported[name], own)
            if mention.phrase:
                nodes = _boxed_nodes(mention, objects, shares)
            else:
                nodes = _likely_nodes(mention, objects, shares * ~used)
            used[nodes[: None if mention.noun.plural else 1]] = True
            return nodes

        encoded = []
        for caption in captions:
            used[:] = False
            encoded.append(self.encode(caption, objects, nodes_of))
        return tuple(encoded)
