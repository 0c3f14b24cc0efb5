"""One request's captions: what has been said, the whole photo's caption, and a target's."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import chain

from scenecap.graph.boxes import Box
from scenecap.language.grammar import closed_class
from scenecap.language.inflection import article, is_countable
from scenecap.language.nouns import is_plural
from scenecap.language.wordnet import noun_lemma, verb_lemma
from scenecap.models.description import SceneCaption
from scenecap.models.evidence import Evidence, Finding
from scenecap.models.named_graph import NamedGraph
from scenecap.models.writer.config import WriterConfig
from scenecap.models.writer.counting import uncounted
from scenecap.models.writer.gate import Gate, Sentence, things_of
from scenecap.models.writer.hedging import beginnings, closed
from scenecap.models.writer.pretrained import WHOLE, about, encode, plain
from scenecap.models.writer.rewards import favoured_words, sure_nodes
from scenecap.models.writer.search import Draft, Sampling, Start, search
from scenecap.models.writer.targets import Target
from scenecap.models.writer.tree import Manner, Tree
from scenecap.models.writer.witness import agreement, count_chance

PART_BONUS = 0.2
_BEYOND_NOUN = 2
"""The least tokens beside the noun. Left to itself it often says no more than "A chair."."""
_IDLE = ("floor", "ground", "placed", "left", "right")
"""What the writer says of a part when it does not know where that is."""
LEAST_LATER = 0.45
"""The least score of a caption that nobody asked for."""
NEW_WORDS = 2
"""A further caption of one target needs this many words of substance that the others lack."""


def substance(text: str) -> set[str]:
    words = (word for word in re.findall(r"\w+", text.lower()) if not closed_class(word))
    return {verb_lemma(noun_lemma(word)) for word in words}


def _finding_of(sentence: Sentence, target: Target) -> Finding | None:
    """The noun that says the target, in its very words."""
    needed = substance(target.words)
    exact = (found for found in sentence.findings if needed <= substance(found.thing.phrase))
    # "A man in a red shirt" spreads over several nouns.
    spread = (f for f in sentence.findings if f.thing.name == target.name)
    return next(exact, None) or next(spread, None) if needed <= substance(sentence.text) else None


class Composer:
    """Everything said is tied to `graph`."""

    def __init__(
        self, tree: Tree, evidence: Evidence, config: WriterConfig, sampling: Sampling | None = None
    ) -> None:
        self.tree, self.evidence, self.config, self._sampling = tree, evidence, config, sampling
        self.graph = NamedGraph(evidence.sight)
        self.gate = Gate(evidence, self.graph, config)
        self.said: list[Sentence] = []

    @property
    def names_said(self) -> list[str]:
        return [thing.name for thing in things_of(self.said)]

    def unopened(self, sentence: Sentence) -> str:
        """Its text without the model's opening."""
        return sentence.text[len(self.config.opening) :].strip()

    def agreement(self, sentence: Sentence) -> float:
        """The untuned model's log-odds that it is true."""
        return float(agreement(self.tree, [self.unopened(sentence)])[0])

    def drafts(self, starts: Sequence[Start], bonus: float) -> list[list[Draft]]:
        config = self.config
        opened = [replace(s, opening=f"{config.opening} {s.opening}".strip()) for s in starts]
        return search(
            self.tree,
            opened,
            config.longest,
            bonus=bonus,
            sampling=self._sampling,
            one_sentence=config.one_sentence,
        )

    def say(
        self, sentence: Sentence, pinned: dict[Finding, tuple[int, ...]] | None = None
    ) -> SceneCaption:
        self.said.append(sentence)
        boxed = [
            f for f in sentence.findings if f.boxed or not f.thing.scenery or f in (pinned or ())
        ]
        return self.graph.caption(sentence.text, sentence.score, boxed, pinned=pinned)

    def whole_drafts(self, avoid: Sequence[str] = ()) -> list[Draft]:
        start = Start(WHOLE, Manner(self.config.strength), beam=self.config.beam)
        favoured = () if self._sampling else favoured_words(self.evidence, self.config.node_reward)
        start = replace(start, avoid=(*avoid,), favoured=favoured)
        # Samples do not compete as beams do, so each needs a start of its own.
        starts = [replace(start, beam=1)] * start.beam if self._sampling else [start]
        return [d for own in self.drafts(starts, self.config.token_bonus) for d in own]

    def whole(self, drafts: Sequence[Draft]) -> Sentence | None:
        """The best of these that passes; or else of new ones without the nouns that failed.

        The last resort is to end one of them early.
        """
        passed = partial(self.gate.passed, rewarded=sure_nodes(self.evidence))
        sentences = passed(drafts)
        for _ in range(2):
            if not sentences and self.gate.refused:
                avoid = [word for name in sorted(self.gate.refused) for word in name.split()[-1:]]
                sentences = passed(self.whole_drafts(avoid))
        sentences = sentences or passed([*chain.from_iterable(map(beginnings, drafts))])
        return next(filter(None, map(self._finished, sentences)), None)

    def _finished(self, sentence: Sentence) -> Sentence | None:
        if not self.config.caution:
            return sentence
        text = closed(uncounted(sentence.text, sentence.things, partial(count_chance, self.tree)))
        if text == sentence.text:
            return sentence
        return next(iter(self.gate.passed([replace(sentence.draft, text=text)])), None)

    def about(
        self, nouns: Sequence[str], focus: Sequence[Box], beam: int, opening: str = ""
    ) -> Start:
        shortest = len(encode(" a " + plain(nouns[0]))) + _BEYOND_NOUN
        opening = opening if self.config.opening else opening[:1].upper() + opening[1:]
        avoid = tuple(word for word in _IDLE if word not in " ".join(nouns))
        return Start(about(nouns), Manner(1.0, tuple(focus)), opening, beam, shortest, avoid)

    def new_words(self, sentence: Sentence) -> set[str]:
        return substance(sentence.text).difference(*(substance(s.text) for s in self.said))

    def _starts_for(self, targets: Sequence[Target]) -> list[Start]:
        nouns = [target.words for target in targets]
        boxes = [self.graph.nodes[node].box for target in targets for node in target.nodes]
        words = targets[0].words
        counted = is_countable(words) and not is_plural(words)
        opening = f"{article(words) if counted else 'the'} {words}"
        # The second is sure to say it.
        return [self.about(nouns, boxes, self.config.beam), self.about(nouns, boxes, 1, opening)]

    def of_targets(self, targets: Sequence[Target], count: int) -> list[SceneCaption]:
        """Captions that name the targets, on their nodes; those that name the most come first."""
        groups = [targets[:4], *([target] for target in targets[:count] if targets[1:])]
        starts = [start for group in groups for start in self._starts_for(group)]
        granted, options = [target.name for target in targets], []
        for drafts in self.drafts(starts, PART_BONUS):
            for sentence in self.gate.passed(drafts, granted):
                nouns = {_finding_of(sentence, t): t for t in reversed(targets)}
                options.append((sentence, {f: t for f, t in nouns.items() if f}))
        captions, covered = list[SceneCaption](), set[Target]()
        for sentence, named in sorted(options, key=lambda option: -len(option[1])):
            adds = len(self.new_words(sentence)) >= NEW_WORDS and sentence.score >= LEAST_LATER
            if named and len(captions) < count and (adds or not covered >= {*named.values()}):
                covered.update(named.values())
                captions.append(self._say_pinned(sentence, named))
        return captions

    def _say_pinned(self, sentence: Sentence, named: dict[Finding, Target]) -> SceneCaption:
        caption = self.say(sentence, {found: target.nodes for found, target in named.items()})
        scores = {found.thing.span: target.score for found, target in named.items()}
        groundings = (replace(g, score=scores.get(g.span, g.score)) for g in caption.groundings)
        return replace(caption, groundings=tuple(groundings))
