"""From the writer's drafts to sentences that may be said, best first."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from scenecap.graph.boxes import box_iou
from scenecap.language.grammar import closed_class
from scenecap.language.people import gender, is_person, without_presuming
from scenecap.language.things import Thing, find_things
from scenecap.language.wordnet import is_noun
from scenecap.models.evidence import Evidence, Finding
from scenecap.models.named_graph import NamedGraph
from scenecap.models.writer.config import WriterConfig
from scenecap.models.writer.hedging import broadened
from scenecap.models.writer.placing import places_hold
from scenecap.models.writer.search import Draft
from scenecap.models.writer.seeds import Seed, is_named_by
from scenecap.results import CONFIDENT
from scenecap.vision.localiser import Place

_CHECKED = 8
"""Drafts whose nouns are asked about at once. The others are looked at only if all these fail."""
_VAGUE = 1.5
"""In nats. A broad word is surer to be true, and would otherwise beat a draft that needs none."""
_MISPLACED = 1.8
"""In nats, for a relation that the boxes do not allow. They may be the ones that are wrong."""
_CONFIRMED = 2.0
"""A node's reward counts so many times once its noun has passed. In the search it is unchecked."""
_ON_NODE = 0.7
"""The IoU from which a noun's box is a node's."""
_CERTAIN = 0.9
"""The writer's word is no guess if it is the label of a node with this score."""
_LEGIBLE = -0.5
"""The least log-probability of a number, or of words in quotation marks."""
_SOMETHING, _FIRM = 0.25, 0.95
"""Without a node that scores the first, or a thing as sure as the second, a picture is blank."""
_META = re.compile(
    r"(?i)\b((this|the) (image|photo|picture) (we|shows|is|depicts)|caption|of the image)\b"
)
_CAN_END = re.compile(
    r"(?i)\b(up|down|out|off|around|by|outside|inside|away|on|in|over|behind|below|above|it|them|other|together)\W*$"
)


@dataclass(frozen=True)
class Sentence:
    draft: Draft
    findings: tuple[Finding, ...]

    @property
    def text(self) -> str:
        return self.draft.text

    @property
    def things(self) -> list[Thing]:
        return [found.thing for found in self.findings]

    @property
    def score(self) -> float:
        """The chance that all its things are there, lowered where the writer hesitated."""
        fluency = math.exp(self.draft.log_prob / self.draft.length)
        return math.prod(found.presence for found in self.findings) * math.sqrt(fluency)


def things_of(sentences: Iterable[Sentence]) -> list[Thing]:
    return [thing for sentence in sentences for thing in sentence.things]


def _is_whole(text: str) -> bool:
    last = re.findall(r"[\w']+", text.lower())[-1:]
    if any(t.plural and text.lower().startswith(f"a {t.phrase}") for t in find_things(text)[:1]):
        return False
    return bool(last) and (not closed_class(last[0]) or bool(_CAN_END.search(text)))


def _says_twice(text: str, things: Sequence[Thing]) -> bool:
    """True of "a cup and a cup", but not of "a dog and another dog" or "… of the cup"."""
    if re.search(r"\b(\w+) and \1\b", text):
        return True
    again = (t for index, t in enumerate(things) if t.phrase in {e.phrase for e in things[:index]})
    return any(not re.search(r"(other|the)( \w+)? $", text[: thing.span[0]]) for thing in again)


def _misreads(draft: Draft) -> bool:
    """It makes up writing that is too small to read, but then with some hesitation."""
    read = re.findall(r'(?<=")\w[^"]*\w|\b\d[\d:-]*\d\b', draft.text)
    return any(draft.log_prob_of(words) < _LEGIBLE for words in read)


class Gate:
    def __init__(self, evidence: Evidence, graph: NamedGraph, config: WriterConfig) -> None:
        self._evidence, self._graph, self._config = evidence, graph, config
        self.refused: set[str] = set()
        """The nouns that drafts have failed on."""
        self._certain = {node.label for node in graph.nodes if node.score >= _CERTAIN}

    def _worded(self, drafts: Iterable[Draft]) -> list[Draft]:
        kept, start = [], len(self._config.opening)
        for draft in drafts:
            text = without_presuming(draft.text)
            if text and _is_whole(text) and not (_META.search(text, start) or _misreads(draft)):
                kept += [] if _says_twice(text, find_things(text)) else [replace(draft, text=text)]
        return kept

    def _is_true(self, found: Finding) -> bool:
        caution = self._config.caution
        return not caution or (found.presence >= caution and (found.boxed or found.thing.scenery))

    def _is_fair(self, text: str, found: Finding) -> bool:
        """Nobody changes gender between captions, or is given a name."""
        name, patch = found.thing.name, found.place.patches[0]
        before = {gender(noun) for noun in self._graph.named_at(patch)} - {None}
        if before and gender(name) not in (None, *before):
            return False
        word = text[slice(*found.thing.span)]
        if not word.istitle() or (found.thing.span[0] == 0 and is_noun(name)):
            return True
        people = (node for node in self._graph.nodes if is_person(node.label))
        return not any(node.patch == patch for node in people)

    def _on_seeds(self, found: Finding, seeds: Sequence[Seed]) -> Finding:
        """The pointer learnt from main things, and doubts a small one that the heads see.

        Nor does it know which of several people is meant, or which things are spoken for.
        """
        name, one = found.thing.name, not found.thing.plural
        for seed in seeds:
            unsure = one and (is_person(name) or self._graph.named_at(found.place.patches[0]))
            surer = seed.score > (CONFIDENT if unsure else found.place.chance)
            if surer and is_named_by(seed, name, self._evidence):
                return replace(found, place=Place((seed.patch,), seed.score))
        return found

    def _sentence(
        self, draft: Draft, granted: Sequence[str], seeds: Sequence[Seed]
    ) -> Sentence | None:
        trusted = {*granted, *self._config.own_nouns}
        if self._config.caution:
            draft = broadened(draft, self._evidence, trusted | self._certain)
            if _says_twice(draft.text, find_things(draft.text)):
                return None
        within = next((seed.box for seed in seeds if seed.side), None)
        findings = [
            replace(found, presence=max(found.presence, 0.5))
            if found.thing.name in trusted
            else self._on_seeds(found, seeds)
            for found in self._evidence.check(
                draft.text, start=len(self._config.opening), within=within
            )
        ]
        false = {f.thing.name for f in findings if not self._is_true(f)} - trusted
        self.refused |= false
        if false or not findings or not all(self._is_fair(draft.text, f) for f in findings):
            return None
        return Sentence(draft, tuple(findings)) if granted or self._shows(findings) else None

    def _shows(self, findings: Sequence[Finding]) -> bool:
        """The heads pass over things unlike those that they learnt from."""
        firm = any(found.presence >= _FIRM and not found.thing.scenery for found in findings)
        best = self._evidence.sight.graph.objects.scores.max()
        return bool(firm or best >= _SOMETHING or not self._config.caution)

    def passed(
        self,
        drafts: Sequence[Draft],
        granted: Sequence[str] = (),
        seeds: Sequence[Seed] = (),
        rewarded: Sequence[Seed] = (),
    ) -> list[Sentence]:
        """Nouns in `granted` have been accepted already. Naming a `rewarded` node ranks higher."""
        drafts, sentences = self._worded(drafts), list[Sentence]()
        for first in range(0, len(drafts), _CHECKED):
            self.prepare(drafts[first : first + _CHECKED])
            checked = (self._sentence(draft, granted, seeds) for draft in drafts[first:][:_CHECKED])
            if sentences := list(filter(None, checked)):
                break
        return sorted(sentences, key=lambda sentence: -self._worth(sentence, rewarded))

    def prepare(self, drafts: Iterable[Draft]) -> None:
        """Ask about these drafts' nouns in one batch."""
        self._evidence.odds(thing.name for draft in drafts for thing in find_things(draft.text))

    def _names(self, sentence: Sentence, node: Seed) -> bool:
        """In any words: the writer's "kite" is not worth less than the detector's "parachute"."""
        boxes = self._evidence.sight.boxes
        return any(
            is_named_by(node, found.thing.name, self._evidence)
            or box_iou(node.box, boxes[list(found.place.patches)]).max() > _ON_NODE
            for found in sentence.findings
        )

    def _worth(self, sentence: Sentence, rewarded: Sequence[Seed]) -> float:
        draft, config = sentence.draft, self._config
        chances = sum(math.log(found.presence + 1e-9) for found in sentence.findings)
        named = sum(node.score for node in rewarded if self._names(sentence, node))
        earned = _CONFIRMED * config.node_reward * named + config.token_bonus * draft.length
        misplaced = not places_hold(self._evidence.sight, sentence.text, sentence.findings)
        doubts = _VAGUE * draft.vague + _MISPLACED * misplaced - chances
        return draft.log_prob + earned - doubts * bool(config.caution)
