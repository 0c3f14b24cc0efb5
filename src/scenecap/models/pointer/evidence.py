"""What one photo's nodes allow a caption to name, and the nodes that a name then stands for."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from scenecap.graph.boxes import box_area, box_intersection
from scenecap.graph.scene_graph import Objects
from scenecap.language.inflection import plural
from scenecap.language.names import NameVocabulary
from scenecap.language.support import Labels, Support, is_part, is_setting
from scenecap.language.wordnet import is_kind_of

_FURTHER_MEMBER = 0.5
"""Once one node supports a plural, the others need only this share of the caution."""
_MINOR_MEMBER = 0.2
"""A node with less than this share of the best one's worth is background, not one of "the dogs"."""
_RIVAL = 0.8
"""A count is wrong if the next node has this share of the worth of the last that it covers."""
_POINTED_SHARE = 0.03
_INSIDE = 0.7
_SETTING, _WORN = 6.0, 3.0
"""A score is the probability of the right box. That understates the presence of a park, which has
no outline, and of a shirt or a hand, whose box shares a patch with its person's."""


class Lexicon:
    """A model's names and its detector's labels."""

    def __init__(self, vocabulary: NameVocabulary, labels: Labels) -> None:
        self.vocabulary, self.labels = vocabulary, labels

    @cached_property
    def support(self) -> Support:
        return Support(self.labels, self.vocabulary.names)

    @cached_property
    def leniency(self) -> np.ndarray:
        """(names, 1) the factor by which the filter raises each name's scores."""

        def factor(name: str) -> float:
            if is_setting(name):
                return _SETTING
            return _WORN if is_part(name) or is_kind_of(name, "clothing") else 1.0

        return np.array([[factor(name)] for name in self.vocabulary.names], np.float32)


class Evidence:
    """The names are the vocabulary's, then those of the nodes' labels that it lacks."""

    def __init__(
        self, lexicon: Lexicon, objects: Objects, caution: float, pointed: Sequence[int] = ()
    ) -> None:
        vocabulary, self.objects, self.caution = lexicon.vocabulary, objects, caution
        self.families = lexicon.labels.families[objects.labels]
        self.names, self.plural = list(vocabulary.names), list(vocabulary.plural)
        self.copies = np.zeros((len(objects), 2), int)
        """The names that each node's label gives, in the singular and in the plural."""
        ids, shares = dict(vocabulary.name_ids), [lexicon.support.shares(objects)]
        for node, index in enumerate(objects.labels.tolist()):
            label = lexicon.labels.names[index]
            for column, name in enumerate((label, plural(label))):
                if name not in ids:
                    ids[name] = len(self.names)
                    self.names.append(name)
                    self.plural.append(name != label)
                    shares.append((objects.labels == index)[None])
                self.copies[node, column] = ids[name]
        self.shares = np.concatenate(shares, dtype=np.float32)
        """(names, N) how likely each name is for a node, relative to the node's label."""
        self.shares[self.copies, np.arange(len(objects))[:, None]] = 1
        self.scores = self.shares * objects.scores
        """(names, N) the probability that a node is such a thing, with the right box."""
        self.strength = self.scores.copy()
        """What the filter reads: the scores with leniency, raised for what was pointed at."""
        known = slice(len(vocabulary.names))
        self.strength[known] = np.minimum(lexicon.leniency * self.scores[known], 1)
        self.pointed = np.isin(np.arange(len(objects)), pointed)
        for node in pointed:
            shares_here = self.shares[:, node]
            self.strength[:, node] = np.where(
                shares_here >= _POINTED_SHARE, np.maximum(shares_here, caution), 0
            )

    @cached_property
    def most_alike(self) -> int:
        """The most nodes that any one name could stand for."""
        return int((self.strength >= _FURTHER_MEMBER * self.caution).sum(1).max())

    def _holds_group(self, node: int, strength: np.ndarray) -> bool:
        """Whether a node's box is around two or more smaller things that have this strength."""
        boxes = self.objects.boxes
        areas = box_area(boxes)
        inside = box_intersection(boxes[node], boxes)[0] > _INSIDE * areas
        members = inside & (areas < _INSIDE * areas[node]) & (strength >= self.caution)
        return bool(members.sum() >= 2)

    def nodes(
        self, name: int, count: int | None, free: np.ndarray, pointer: np.ndarray
    ) -> tuple[int, ...]:
        """The nodes that a name stands for, the main one first; none if it lacks evidence.

        `count` is 1 for a singular and None for a plural without a number. `free` (N,) marks the
        nodes not yet named, and `pointer` (N,) is where the decoder points.
        """
        strength = self.strength[name] * free
        supported = (strength >= self.caution) & free
        if not supported.any():
            return ()
        main = int(((pointer + 1e-4) * (strength + 1e-4) * supported).argmax())
        if count == 1:
            return (main,)
        if count is None and self.pointed[main] and self._holds_group(main, strength):
            return (main,)
        # Someone who points at one woman does not want to hear of "a group of people".
        strength = strength * (self.pointed == self.pointed[main])
        supported &= strength > 0
        worth = strength * np.sqrt(self.objects.salience + 0.01)
        others = np.flatnonzero(strength >= max(_FURTHER_MEMBER * self.caution, 0.01))
        ranked = [main, *(n for n in others[np.argsort(-worth[others])].tolist() if n != main)]
        if count is None:
            count = max(2, sum(worth[ranked] >= _MINOR_MEMBER * worth.max()))
        elif self.caution and len(ranked) > count:
            rival = ranked[count]
            if supported[rival] and worth[rival] > _RIVAL * worth[ranked[count - 1]]:
                return ()
        return tuple(ranked[:count]) if len(ranked) >= count or not self.caution else ()
