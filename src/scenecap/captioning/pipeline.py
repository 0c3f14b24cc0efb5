"""A photo's parts → candidates for each → verify → select → ground."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress

from scenecap.captioning.description import Description, SceneCaption, paragraph
from scenecap.captioning.evidence import Finding
from scenecap.captioning.medium import is_photo
from scenecap.captioning.named_graph import NamedGraph
from scenecap.captioning.parts import propose
from scenecap.captioning.regions import Target, asked_about, pointed_at
from scenecap.captioning.request import Request
from scenecap.captioning.review import NOT_A_PHOTO
from scenecap.captioning.safety import presumes, without_presuming
from scenecap.captioning.selection import Candidate, best, later_threshold, suppress
from scenecap.captioning.verifier import Checker, Verdict
from scenecap.language.wordnet import nouns_match
from scenecap.results import Unsupported
from scenecap.vlm.protocol import WHOLE, Part, Writer

_SPARE_PARTS, _MOST_PARTS = 3, 14
_SENTENCES = 6
"""The most sentences of a detailed description."""
_TOGETHER = 3
"""The most chosen things that one sentence is asked to relate."""


def _pinned(verdict: Verdict, targets: Sequence[Target]) -> dict[Finding, Target]:
    """The first noun that can stand for each target. One box is not "two men"."""
    pinned: dict[Finding, Target] = {}
    for target in targets:
        for found in (found for found in verdict.findings if found not in pinned):
            thing = found.thing
            named = target.words in thing.phrase or target.words == thing.name
            if named and nouns_match(thing.name, target.name) and not thing.count:
                pinned[found] = target
                break
    return pinned


@dataclass(frozen=True)
class Pipeline:
    """Writes, checks and boxes the captions of one photo for one request."""

    writer: Writer
    checker: Checker
    graph: NamedGraph
    given: bool = False
    """Whether the writer is another than the shipped one."""
    opening: str = ""
    """What every sentence begins with, unchecked."""

    def candidates(
        self, parts: Mapping[Part, Sequence[Target]], request: Request
    ) -> list[Candidate]:
        """The candidates that are safe to say, and that name all their part's targets."""
        start, written = len(self.opening), self.writer.write([*parts], request.sampling)
        safe = {
            (part, self.opening + text): None
            for part, own in zip(parts, written, strict=True)
            for hypothesis in own
            if (text := without_presuming(hypothesis.text[start:]))
        }
        verdicts = self.checker([text for _, text in safe], self.given, start, self.graph.unnamed())
        found = (
            Candidate(part, verdict, _pinned(verdict, parts[part]))
            for (part, _), verdict in zip(safe, verdicts, strict=True)
        )
        return [c for c in found if c.verdict.words and len(c.pinned) == len(parts[c.part])]

    def passes(self, candidate: Candidate, caution: float, later: bool = False) -> bool:
        return candidate.score >= (later_threshold(caution) if later else caution)

    def ranked(self, said: Sequence[Candidate]) -> list[Candidate]:
        return [*said[:1], *sorted(said[1:], key=lambda candidate: -candidate.score)]

    def parts(self, first: Candidate, request: Request, count: int, caution: float) -> list[Part]:
        """Enough to find `count` later captions among. A sentence is no truer than its subject, so
        none is written about a part that is too doubtful itself."""
        count, named = min(count + _SPARE_PARTS, _MOST_PARTS), self.writer.parts()
        parts = propose(self.checker.evidence, named, request.labels, count, first.nouns)
        presences = self.checker.presences([part.nouns[0] for part in parts])
        return [*compress(parts, presences >= later_threshold(caution))]

    def _of_photo(self, request: Request, n: int, caution: float) -> list[Candidate]:
        # On its own, or the other parts would change its rounding, and so `n` the first caption.
        first = [c for c in self.candidates({WHOLE: ()}, request) if self.passes(c, caution)]
        said = [best(first)] if first else []
        if not said or n == 1 or not (parts := self.parts(said[0], request, n - 1, caution)):
            return said
        candidates = self.candidates(dict.fromkeys(parts, ()), request)
        later = [c for c in candidates if self.passes(c, caution, later=True)]
        return said + suppress(later, said, n - 1, self.checker.evidence.detections.boxes, caution)

    def part_of(self, targets: Sequence[Target]) -> Part:
        boxes = (self.graph.nodes[node].box for target in targets for node in target.nodes)
        return Part(tuple(target.words for target in targets), tuple(boxes))

    def _of_targets(
        self, targets: list[Target], request: Request, n: int, caution: float
    ) -> list[Candidate]:
        """One sentence about them all if it is sure, and otherwise one about each."""
        groups = [targets] * (1 < len(targets) <= _TOGETHER) + [[own] for own in targets[:n]]
        candidates = self.candidates({self.part_of(group): group for group in groups}, request)
        sure = [c for c in candidates if self.passes(c, caution, later=True)]
        said: list[Candidate] = []
        for group in groups:
            pool = sure if group[1:] else [c for c in candidates if self.passes(c, caution)]
            own = [c for c in pool if c.part == self.part_of(group)]
            if own and not any(group[0] in other.pinned.values() for other in said):
                said.append(best(own))
        boxes = self.checker.evidence.detections.boxes
        return said[:n] + suppress(sure, said, n - len(said), boxes, caution)

    def caption(self, verdict: Verdict, pinned: Mapping[Finding, Target]) -> SceneCaption:
        """Tie its nouns to nodes. One that the photo does not bear out gets none."""
        unsupported, boxed, nodes = list(verdict.unsupported), [], {}
        for found in verdict.findings:
            start, end = found.thing.span
            doubted = any(u.span[0] < end and start < u.span[1] for u in unsupported)
            if target := pinned.get(found):
                boxed.append(
                    replace(found, presence=target.score, place=replace(found.place, probability=1))
                )
                nodes[boxed[-1]] = target.nodes
            elif presumes(found.thing.name) and not doubted:
                unsupported.append(Unsupported(verdict.text[start:end], (start, end)))
            elif not doubted and (found.boxed or not found.thing.scenery):
                boxed.append(found)
        unsupported.sort(key=lambda own: own.span)
        return self.graph.caption(verdict.text, verdict.score, boxed, unsupported, nodes)

    def describe(self, request: Request, caution: float) -> Description:
        regions = {
            f"region {number}": pointed_at(self.checker, self.graph, box)
            for number, box in enumerate(request.regions, 1)
        }
        found = asked_about(self.checker, self.graph, [*request.about.values()])
        asked = dict(zip(request.about, found, strict=True))
        targets = list(filter(None, [*regions.values(), *found]))
        n = max(_SENTENCES, len(targets)) if request.detail else request.n
        if regions or asked:
            said = self._of_targets(targets, request, n, caution) if targets else []
        else:
            said = self._of_photo(request, n, caution)
        captions = [self.caption(own.verdict, own.pinned) for own in self.ranked(said)]
        if captions and request.detail:
            captions = [paragraph(captions, self.opening)]
        self.graph.reconsider(self.checker.evidence)
        told = [target for own in said for target in own.pinned.values()]
        not_found = [noun for noun, target in asked.items() if target is None]
        chosen = regions | {noun: target for noun, target in asked.items() if target}
        unanswered = [name for name, target in chosen.items() if target not in told]
        return replace(self._description(captions), not_found=not_found, unanswered=unanswered)

    def ground(self, texts: Sequence[str]) -> Description:
        return self._description([self.caption(own, {}) for own in self.checker(texts)])

    def _description(self, captions: Sequence[SceneCaption]) -> Description:
        review = [] if is_photo(self.checker) else [NOT_A_PHOTO]
        return replace(self.graph.description(captions), review=review)
