"""Which of the detector's labels are evidence for which nouns."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np
from cachetools import cachedmethod

from scenecap.graph.scene_graph import Objects
from scenecap.language.grammar import word_set
from scenecap.language.wordnet import (
    is_kind_of,
    is_noun,
    noun_category,
    noun_lemma,
    senses,
    senses_above,
)

_NEAREST_LABEL = 3
"""Hypernym links within which a label stands for a noun that is no label: poodle → dog."""
_LABEL_SETS = 8
"""How many label sets stay indexed. The heads make `Labels` anew hundreds of times a photo."""
_BODY = 8
"""WordNet's category of body parts."""
_PARTS = word_set(
    "armrest base beak blade brim bumper button cockpit collar crust drawer engine fender fin "
    "floret frame fur fuselage handle handlebar headboard headlight hood hoof horn hubcap key "
    "knob leg letter lid logo mane muzzle number paw pedal pocket rim screen seat sleeve snout "
    "spoke spot stem strap stripe tag tail tire trunk tusk wheel whisker windshield wing"
)
_SETTINGS = (
    "beach", "body of water", "building", "court", "field", "floor", "forest",
    "geographical area", "geological formation", "grass", "ground", "path", "playground", "road",
    "room", "sky", "snow", "soil", "walkway", "wall",
)  # fmt: skip


@lru_cache(1 << 16)
def is_setting(noun: str) -> bool:
    """Whether a noun names where things are (a park, a street, snow) rather than a thing."""
    return any(is_kind_of(noun, kind) for kind in _SETTINGS)


def is_part(noun: str) -> bool:
    """Whether a noun names a piece of a body or of a thing, which is no subject for a caption."""
    return noun.rpartition(" ")[2] in _PARTS or noun_category(noun) == _BODY


def label_of_ending(noun: str, label_of: Callable[[str], int | None]) -> int | None:
    """The label of a noun, or else of its longest ending that has one: leather sofa → sofa."""
    words = noun.split()
    labels = (label_of(" ".join(words[start:])) for start in range(len(words)))
    return next((label for label in labels if label is not None), None)


@lru_cache(_LABEL_SETS)
def _by_spelling(names: tuple[str, ...]) -> dict[str, int]:
    return {name.replace(" ", ""): index for index, name in enumerate(names)}


@lru_cache(_LABEL_SETS)
def _by_sense(names: tuple[str, ...]) -> dict[int, int]:
    known = [(index, name) for index, name in enumerate(names) if is_noun(name)]
    return {sense: index for index, name in reversed(known) for sense in senses(name)[:1]}


class Labels:
    """The detector's labels, and each one's family."""

    def __init__(self, names: Sequence[str], families: np.ndarray) -> None:
        self.names, self.families = tuple(names), families
        self._ids = _by_spelling(self.names)

    def exactly(self, noun: str) -> int | None:
        """The label that is this very noun, in the singular and however it is spaced."""
        lemma = "person" if noun == "people" else noun_lemma(noun)
        return self._ids.get(lemma.replace(" ", ""), self._ids.get(noun.replace(" ", "")))

    def spelling(self, noun: str) -> str:
        """The noun as a label: the existing one, or else its singular."""
        label = self.exactly(noun)
        return noun_lemma(noun) if label is None else self.names[label]

    def closest(self, noun: str) -> int | None:
        """The label for a noun, for its longest known ending, or for a near hypernym."""
        if (label := label_of_ending(noun, self.exactly)) is not None:
            return label
        if is_kind_of(noun, "person"):
            return self._ids.get("person")
        above = (s for s, links in senses_above(noun).items() if links <= _NEAREST_LABEL)
        by_sense = _by_sense(self.names)
        return next((by_sense[sense] for sense in above if sense in by_sense), None)

    def family_of(self, noun: str) -> int | None:
        label = self.closest(noun)
        return None if label is None else int(self.families[label])


class Support:
    """A label supports the nouns of its family (skier: "man") and its hypernyms (dog: "animal")."""

    def __init__(self, labels: Labels, nouns: Sequence[str]) -> None:
        self._labels, self._count = labels, len(nouns)
        self._by_family: dict[int, list[int]] = defaultdict(list)
        self._by_sense: dict[int, list[int]] = defaultdict(list)
        self._rows: dict[object, np.ndarray] = {}
        for index, noun in enumerate(nouns):
            label = labels.closest(noun) if noun else None
            if label is not None:
                self._by_family[labels.families[label]].append(index)
            # WordNet would take a "stop sign" that it lacks for any sign.
            for sense in senses(noun)[:1] if " " not in noun else ():
                self._by_sense[sense].append(index)

    @cachedmethod(lambda self: self._rows)
    def _supported_by(self, label: int) -> np.ndarray:
        nouns = set(self._by_family.get(self._labels.families[label], ()))
        for sense in senses_above(self._labels.names[label]):
            nouns.update(self._by_sense.get(sense, ()))
        return np.array(sorted(nouns), int)

    def shares(self, objects: Objects) -> np.ndarray:
        """(nouns, N) how likely each noun is for each node, relative to the node's own label."""
        families = self._labels.families[objects.alternatives]
        own = (objects.probabilities * (families == families[:, :1])).sum(1, keepdims=True)
        relative = (objects.probabilities / np.maximum(own, 1e-9)).tolist()
        shares = np.zeros((len(objects), self._count), np.float32)
        for row, labels, probabilities in zip(
            shares, objects.alternatives.tolist(), relative, strict=True
        ):
            for label, probability in zip(labels, probabilities, strict=True):
                row[self._supported_by(label)] += probability
        return np.asarray(np.minimum(shares.T, 1))
