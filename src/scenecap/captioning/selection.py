"""Choose among verified candidates: a threshold on their scores, and NMS over their sub-graphs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from scenecap.captioning.evidence import Finding
from scenecap.captioning.regions import Target
from scenecap.captioning.verifier import Verdict
from scenecap.graph.boxes import box_iou
from scenecap.language.grammar import closed_class
from scenecap.language.people import is_person
from scenecap.language.wordnet import noun_lemma, nouns_match
from scenecap.vlm.protocol import Part

_OVERLAP = 0.5
"""A caption is suppressed if more than this share of its sub-graph has been said."""
_SAME_BOX = 0.8


@dataclass(frozen=True)
class Candidate:
    part: Part
    verdict: Verdict
    pinned: Mapping[Finding, Target] = field(default_factory=dict)
    """Its nouns that stand for what the user chose."""

    @property
    def score(self) -> float:
        return self.verdict.score

    @cached_property
    def nouns(self) -> set[str]:
        return {found.thing.name for found in self.verdict.findings}

    @cached_property
    def subgraph(self) -> set[str]:
        """Its things, attributes and relations, as words."""
        words = (self.verdict.text[slice(*word.span)].lower() for word in self.verdict.words)
        return {noun_lemma(word) for word in words if not closed_class(word)}


def later_threshold(caution: float) -> float:
    """A photo needs a first caption, but can do without a doubtful later one."""
    return float(caution ** (1 / 3))


def best(candidates: Sequence[Candidate], named: Mapping[str, float]) -> Candidate:
    """The one most likely to be true and worth reading, with a reward for the nouns in `named`."""

    def worth(candidate: Candidate) -> float:
        reward = sum(named.get(noun, 0) for noun in candidate.nouns)
        return candidate.score * (1 - candidate.verdict.dull) * (1 + 2 * reward)

    return max(candidates, key=worth)


def _conflict(new: Finding, old: Finding, boxes: np.ndarray) -> bool:
    """One box cannot be a bottle in one caption and a cup in the next."""
    same_box = box_iou(*boxes[[new.place.patches[0], old.place.patches[0]]])[0, 0] >= _SAME_BOX
    names = new.thing.name, old.thing.name
    same_kind = nouns_match(*names) or not set(names[0].split()).isdisjoint(names[1].split())
    if new.thing.scenery or old.thing.scenery or not same_box or same_kind:
        return False
    return not (new.thing.worn or old.thing.worn or any(map(is_person, names)))


def suppress(
    candidates: Sequence[Candidate], said: Sequence[Candidate], count: int, boxes: np.ndarray
) -> list[Candidate]:
    """Up to `count` more, each the one that adds most to all that has been said (Sub-GC, 3.4).

    `boxes` (P, 4) are the detector's, which the candidates' findings index.
    """
    kept = list(said)

    def gain(candidate: Candidate) -> float:
        words = set[str]().union(*(other.subgraph for other in kept))
        nouns = set[str]().union(*(other.nouns for other in kept))
        earlier = [found for other in kept for found in other.verdict.findings]
        new = [f for f in candidate.verdict.findings if f.thing.name not in nouns]
        if len(candidate.subgraph & words) > _OVERLAP * len(candidate.subgraph) or any(
            _conflict(found, old, boxes) for found in new for old in earlier
        ):
            return 0.0
        added = sum(not any(nouns_match(f.thing.name, noun) for noun in nouns) for f in new)
        return candidate.score**2 * (1 - candidate.verdict.dull) * (1 + 0.2 * min(added, 2))

    while len(kept) < len(said) + count:
        left = [own for own in candidates if own not in kept and gain(own)]
        # One caption for each part, unless a user chose it: two would tend to say the same.
        left = [own for own in left if own.pinned or all(own.part != k.part for k in kept)]
        if not left:
            break
        kept.append(max(left, key=gain))
    return kept[len(said) :]
