"""Choose among verified candidates: a threshold on their scores, and NMS over their sub-graphs."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from scenecap.captioning.evidence import Finding
from scenecap.captioning.regions import Target
from scenecap.captioning.verifier import Verdict
from scenecap.graph.boxes import box_iou
from scenecap.language.claims import spans_overlap
from scenecap.language.grammar import closed_class
from scenecap.language.people import is_person
from scenecap.language.wordnet import noun_lemma, nouns_match
from scenecap.vlm.protocol import Part

_OVERLAP = 0.5
"""A caption with no new thing is suppressed if more than this share of its words has been said."""
_SAME_BOX = 0.8
_BASE = 0.3
"""What a true sentence is worth without a new noun, in units of salience."""
_LEAST_WORTH = 3 / 7
"""What a later caption has to be worth, as a share of the caution."""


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
    def nouns(self) -> dict[str, float]:
        """Each with its salience."""
        words = self.verdict.words
        return {
            thing.name: max(
                (w.salience for w in words if spans_overlap(w.span, thing.span)), default=0
            )
            for thing in (found.thing for found in self.verdict.findings)
        }

    @cached_property
    def subgraph(self) -> set[str]:
        """Its things, attributes and relations, as words."""
        words = (self.verdict.text[slice(*word.span)].lower() for word in self.verdict.words)
        return {noun_lemma(word) for word in words if not closed_class(word)}

    def worth(self, said: Collection[str] = ()) -> float:
        """The probability that it is true and not dull, times what its new nouns add. Truth alone
        would choose "an animal" over "a sheep"."""
        new = [noun for noun in self.nouns if not any(nouns_match(noun, own) for own in said)]
        added = sum(self.nouns[noun] for noun in new)
        return self.score * (1 - self.verdict.dull) * (_BASE + added)


def later_threshold(caution: float) -> float:
    """A photo needs a first caption, but can do without a doubtful later one."""
    return float(caution ** (1 / 4))


def best(candidates: Sequence[Candidate]) -> Candidate:
    """No noun is worth a sentence that is likelier false than true, if there is another. Where a
    user has chosen the subject, naming anything else earns nothing."""
    likely = [own for own in candidates if own.score >= 0.5] or candidates
    return max(likely, key=lambda own: own.worth(own.nouns if own.pinned else ()))


def _same_box(new: Finding, old: Finding, boxes: np.ndarray) -> bool:
    return bool(box_iou(*boxes[[new.place.patches[0], old.place.patches[0]]])[0, 0] >= _SAME_BOX)


def _conflict(new: Finding, old: Finding) -> bool:
    """One box cannot be a bottle in one caption and a cup in the next."""
    names = new.thing.name, old.thing.name
    same_kind = nouns_match(*names) or not set(names[0].split()).isdisjoint(names[1].split())
    if new.thing.scenery or old.thing.scenery or same_kind:
        return False
    return not (new.thing.worn or old.thing.worn or any(map(is_person, names)))


def suppress(
    candidates: Sequence[Candidate],
    said: Sequence[Candidate],
    count: int,
    boxes: np.ndarray,
    caution: float,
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
        renamed = [(f, old) for f in new for old in earlier if _same_box(f, old, boxes)]
        words |= {found.thing.name for found, _ in renamed}  # "The surface" is the table's node.
        repeats = len(candidate.subgraph & words) > _OVERLAP * len(candidate.subgraph)
        adds_node = any(not f.thing.scenery and f.thing.name not in words for f in new)
        if (repeats and not adds_node) or any(_conflict(*pair) for pair in renamed):
            return 0.0
        worth = candidate.worth(nouns)
        return candidate.score * worth * (worth >= _LEAST_WORTH * caution or bool(candidate.pinned))

    while len(kept) < len(said) + count:
        left = [own for own in candidates if own not in kept and gain(own)]
        # One caption for each part, unless a user chose it: two would tend to say the same.
        left = [own for own in left if own.pinned or all(own.part != k.part for k in kept)]
        if not left:
            break
        kept.append(max(left, key=gain))
    return kept[len(said) :]
