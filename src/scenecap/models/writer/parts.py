"""Further captions, each decoded from a sub-graph: a seed, and whoever bears it."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from scenecap.graph.boxes import enclosing_box
from scenecap.language.people import is_person
from scenecap.language.support import is_setting
from scenecap.language.wordnet import is_kind_of
from scenecap.models.description import SceneCaption
from scenecap.models.edges import plausible
from scenecap.models.named_graph import relations
from scenecap.models.writer.colours import colours_hold
from scenecap.models.writer.composing import LEAST_LATER, NEW_WORDS, PART_BONUS, Composer, substance
from scenecap.models.writer.gate import Sentence
from scenecap.models.writer.search import Start
from scenecap.models.writer.seeds import Seed, bearer_of, confirmed_seeds, interest, is_named_by

_BEAM = 2
_SPARE_SEEDS = 2
_PROSE_BONUS = 0.45
_LEAST_BOX = 0.2
"""Higher than the first caption's, since a part can be left out."""
_CLOSER_LOOKS = 2
"""Where new things are few, so many of those already named may get a sentence of their own."""
_APART = ("next", "near", "beside")
"""Nobody stands next to what they bear."""
_EMPTY = re.compile(r"\bis an?\b|^An? \w+ and an? \w+\.$")
"""A definition, or the prompt's nouns said back."""
_FRAGMENT = re.compile(r"(?i)the (\w+ ){1,2}of (the|an?)( \w+){1,2}\.?")


def _names_said(composer: Composer) -> list[str]:
    return [found.thing.name for sentence in composer.said for found in sentence.findings]


def _seeds(composer: Composer, favoured: Sequence[str]) -> list[Seed]:
    nodes = [(node.noun, node) for node in composer.graph.nodes if node.noun]
    taken = [node.box for noun, node in nodes if not is_setting(noun)]
    named = {
        noun: Seed(noun, node.patch, node.box, named=True)
        for noun, node in reversed(nodes)
        if interest(noun) == 1 and not is_person(noun)
    }
    new = confirmed_seeds(composer.evidence, _names_said(composer), taken, favoured)
    return [*new, *[*named.values()][-_CLOSER_LOOKS:]]


def _starts(composer: Composer, seed: Seed) -> tuple[Start, Start]:
    """A free one, and one that is led to the subject, and so has to say something of it."""
    bearer = bearer_of(seed, composer.graph.nodes)
    nouns = [bearer, seed.label] if bearer else [seed.label]
    untrue = (*_APART, *("hold",) * is_kind_of(seed.label, "clothing")) if bearer else ()
    free, led = (
        composer.about(nouns, [seed.box], _BEAM),
        composer.about(nouns, [seed.box], 1, f"the {nouns[0]}"),
    )
    return replace(free, avoid=free.avoid + untrue), replace(led, avoid=led.avoid + untrue)


def _stands_where_said(composer: Composer, sentence: Sentence) -> bool:
    """Looking at a part, the writer guesses what it is on."""
    boxes, findings = composer.evidence.sight.boxes, sentence.findings
    ends = [(f.thing.name, enclosing_box(boxes[list(f.place.patches)])) for f in findings]
    return all(
        plausible(ends[first], "on", ends[second])
        for first, predicate, second in relations(sentence.text, findings)
        if "on" in predicate.split() and not findings[second].thing.scenery
    )


def _adds(composer: Composer, sentence: Sentence, seed: Seed) -> bool:
    subject, *others = (found.thing.name for found in sentence.findings)
    if sentence.score < LEAST_LATER or subject in others or _EMPTY.search(sentence.text):
        return False
    if any(found.score < _LEAST_BOX for found in sentence.findings if not found.thing.scenery):
        return False
    new = len(composer.new_words(sentence))
    mostly_new = 2 * new >= len(substance(sentence.text))
    if seed.named:
        adds = mostly_new and new >= NEW_WORDS and subject == seed.label
    else:
        adds = any(
            found.boxed
            and is_named_by(seed, found.thing.name, composer.evidence)
            and found.thing.name not in _names_said(composer)
            and not composer.graph.named_at(found.place.patches[0])
            for found in sentence.findings[: None if mostly_new else 1]
        )
    return (
        adds
        and _stands_where_said(composer, sentence)
        and colours_hold(composer.evidence.sight, sentence.text, sentence.findings)
    )


def _goes_on(composer: Composer, sentence: Sentence) -> bool:
    """In a paragraph, nothing is introduced twice, and "The roof of the house." is no sentence."""
    if re.match(r"The \w", text := sentence.text[len(composer.config.opening) :].strip(), re.I):
        return not _FRAGMENT.fullmatch(text)
    return not any(composer.graph.named_at(found.place.patches[0]) for found in sentence.findings)


def parts(
    composer: Composer,
    count: int,
    favoured: Sequence[str] = (),
    prose: Callable[[Sentence], Sentence] | None = None,
) -> list[SceneCaption]:
    """Up to `count` captions, each with a thing or a fact that the earlier ones lack.

    `prose` fits a sentence into a paragraph. The led drafts then come first: they have a verb.
    """
    seeds = _seeds(composer, favoured)[: count + _SPARE_SEEDS]
    starts = [start for seed in seeds for start in _starts(composer, seed)]
    drafts = composer.drafts(starts, _PROSE_BONUS if prose else PART_BONUS) if starts else []
    composer.gate.prepare(draft for own in drafts for draft in own[:3])
    captions: list[SceneCaption] = []
    for seed, free, led in zip(seeds, drafts[::2], drafts[1::2], strict=True):
        passed = (
            sentence
            for own in ((led, free) if prose else (free, led))
            for sentence in composer.gate.passed(own, seed=seed)
            if not prose or _goes_on(composer, sentence)
        )
        adding = (sentence for sentence in passed if _adds(composer, sentence, seed))
        if len(captions) < count and (sentence := next(adding, None)):
            captions.append(composer.say(prose(sentence) if prose else sentence))
    return captions
