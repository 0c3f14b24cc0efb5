"""One request's captions: the whole photo's, one for each sub-graph, or those of a target."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from scenecap.language.grammar import closed_class
from scenecap.language.inflection import article, is_countable
from scenecap.language.nouns import is_plural
from scenecap.language.support import is_setting
from scenecap.language.wordnet import noun_lemma, verb_lemma
from scenecap.models.description import SceneCaption
from scenecap.models.evidence import Evidence, Finding
from scenecap.models.named_graph import NamedGraph
from scenecap.models.writer.config import WriterConfig
from scenecap.models.writer.gate import Gate, Sentence
from scenecap.models.writer.pretrained import WHOLE, about
from scenecap.models.writer.search import Draft, Sampling, Start, search
from scenecap.models.writer.seeds import confirmed_nodes, same_kind
from scenecap.models.writer.targets import Target
from scenecap.models.writer.tree import Manner, Tree

_PART_BEAM, _PART_BONUS = 2, 0.2
_SPARE_SEEDS = 4
_LEAST_LATER = 0.3
"""The least score of a caption that nobody asked for."""
_NEW_WORDS = 2
"""A further caption of one target needs this many words of substance that the others lack."""


def _substance(text: str) -> set[str]:
    words = (word for word in re.findall(r"\w+", text.lower()) if not closed_class(word))
    return {verb_lemma(noun_lemma(word)) for word in words}


def _finding_of(sentence: Sentence, target: Target) -> Finding | None:
    """The noun that says the target, in its very words."""
    needed = _substance(target.words)
    exact = (found for found in sentence.findings if needed <= _substance(found.thing.phrase))
    # "A man in a red shirt" spreads over several nouns.
    spread = (f for f in sentence.findings if f.thing.name == target.name)
    return next(exact, None) or next(spread, None) if needed <= _substance(sentence.text) else None


class Composer:
    """Everything said is tied to `graph`."""

    def __init__(
        self, tree: Tree, evidence: Evidence, config: WriterConfig, sampling: Sampling | None = None
    ) -> None:
        self.tree, self.evidence, self.config, self._sampling = tree, evidence, config, sampling
        self.graph = NamedGraph(evidence.sight)
        self.gate = Gate(evidence, self.graph, config)
        self.said: list[Sentence] = []

    def drafts(
        self, starts: Sequence[Start], bonus: float, avoid: Sequence[str] = ()
    ) -> list[list[Draft]]:
        config = self.config
        opened = [replace(s, opening=f"{config.opening} {s.opening}".strip()) for s in starts]
        return search(
            self.tree,
            opened,
            config.longest,
            bonus=bonus,
            avoid=avoid,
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
        # Samples do not compete as beams do, so each needs a start of its own.
        starts = [replace(start, beam=1)] * start.beam if self._sampling else [start]
        return [d for own in self.drafts(starts, self.config.token_bonus, avoid) for d in own]

    def whole(self, drafts: Sequence[Draft]) -> Sentence | None:
        """The best of these that passes; or else of new ones without the nouns that failed."""
        sentences = self.gate.passed(drafts)
        for _ in range(2):
            if not sentences and self.gate.refused:
                avoid = [word for name in sorted(self.gate.refused) for word in name.split()[-1:]]
                sentences = self.gate.passed(self.whole_drafts(avoid))
        return sentences[0] if sentences else None

    def _about(
        self, nouns: Sequence[str], nodes: Sequence[int], beam: int, opening: str = ""
    ) -> Start:
        focus = tuple(self.graph.nodes[node].box for node in nodes)
        return Start(about(nouns), Manner(1.0, focus), opening, beam)

    def _names_said(self) -> list[str]:
        return [found.thing.name for sentence in self.said for found in sentence.findings]

    def parts(
        self,
        count: int,
        favoured: Sequence[str] = (),
        say: Callable[[Sentence], SceneCaption] | None = None,
    ) -> list[SceneCaption]:
        """Up to `count` captions, each with a subject that no earlier one has named."""
        nodes = self.graph.nodes
        taken = np.reshape([n.box for n in nodes if n.noun and not is_setting(n.noun)], (-1, 4))
        seeds = confirmed_nodes(
            self.evidence, self._names_said(), taken, count + _SPARE_SEEDS, favoured
        )
        seeds, captions = seeds[: count + 1], list[SceneCaption]()
        labels = [nodes[seed].label for seed in seeds]
        starts = [
            self._about([label], [seed], _PART_BEAM)
            for label, seed in zip(labels, seeds, strict=True)
        ]
        drafts = self.drafts(starts, _PART_BONUS) if starts else []
        self.gate.prepare(draft for own in drafts for draft in own[:3])
        for label, own in zip(labels, drafts, strict=True):
            if len(captions) < count:
                fresh = (s for s in self.gate.passed(own) if self._adds(s, label))
                captions += [(say or self.say)(sentence) for sentence in list(fresh)[:1]]
        return captions

    def _adds(self, sentence: Sentence, label: str) -> bool:
        subject = sentence.findings[0]
        return (
            sentence.score >= _LEAST_LATER
            and subject.boxed
            and same_kind(self.evidence, subject.thing.name, label)
            and subject.thing.name not in self._names_said()
            and not self.graph.named_at(subject.place.patches[0])
        )

    def _starts_for(self, targets: Sequence[Target]) -> list[Start]:
        nouns, nodes = [t.words for t in targets], [n for t in targets for n in t.nodes]
        words = targets[0].words
        counted = is_countable(words) and not is_plural(words)
        opening = f"{article(words) if counted else 'the'} {words}"
        opening = opening if self.config.opening else opening[0].upper() + opening[1:]
        # The second is sure to say it.
        return [self._about(nouns, nodes, self.config.beam), self._about(nouns, nodes, 1, opening)]

    def of_targets(self, targets: Sequence[Target], count: int) -> list[SceneCaption]:
        """Captions that name the targets, on their nodes; those that name the most come first."""
        groups = [targets[:4], *([target] for target in targets[:count] if targets[1:])]
        starts = [start for group in groups for start in self._starts_for(group)]
        granted, options = [target.name for target in targets], []
        for drafts in self.drafts(starts, _PART_BONUS):
            for sentence in self.gate.passed(drafts, granted):
                nouns = {_finding_of(sentence, t): t for t in reversed(targets)}
                options.append((sentence, {f: t for f, t in nouns.items() if f}))
        captions, covered = list[SceneCaption](), set[Target]()
        for sentence, named in sorted(options, key=lambda option: -len(option[1])):
            new = _substance(sentence.text).difference(*(_substance(s.text) for s in self.said))
            adds = len(new) >= _NEW_WORDS and sentence.score >= _LEAST_LATER
            if named and len(captions) < count and (adds or not covered >= {*named.values()}):
                covered.update(named.values())
                captions.append(self._say_pinned(sentence, named))
        return captions

    def _say_pinned(self, sentence: Sentence, named: dict[Finding, Target]) -> SceneCaption:
        caption = self.say(sentence, {found: target.nodes for found, target in named.items()})
        scores = {found.thing.span: target.score for found, target in named.items()}
        groundings = (replace(g, score=scores.get(g.span, g.score)) for g in caption.groundings)
        return replace(caption, groundings=tuple(groundings))
