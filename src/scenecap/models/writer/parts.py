"""Further captions, each decoded from a sub-graph: a seed, alone or with a neighbour."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import chain

from scenecap.graph.boxes import box_area, enclosing_box
from scenecap.language.people import is_person
from scenecap.language.support import is_setting
from scenecap.language.wordnet import is_kind_of
from scenecap.models.description import SceneCaption
from scenecap.models.edges import plausible
from scenecap.models.named_graph import relations
from scenecap.models.writer.colours import colours_hold, colours_of
from scenecap.models.writer.composing import LEAST_LATER, NEW_WORDS, Composer, substance
from scenecap.models.writer.gate import Sentence, things_of
from scenecap.models.writer.search import Start
from scenecap.models.writer.seeds import Seed, confirmed_seeds, interest, is_named_by
from scenecap.models.writer.sub_graphs import SubGraph, is_fitting, sub_graph_of
from scenecap.results import CONFIDENT

_BEAM, _DRAFTS = 2, 3
_SPARE_SEEDS = 3
_BONUS = 0.45
_LEAST_BOX, _LEAST_UNSCORED = 0.15, 0.35
"""Higher than the first caption's, since a part can be left out; more so if the heads missed it."""
_WIDE, _UNSURE = 0.5, 0.5
"""The share of the photo above which, and the chance below which, a box is no outline."""
_CLOSER_LOOKS, _PROSE_LOOKS = 2, 4
"""Where new things are few, so many of those already named may get a sentence of their own."""
_APART = ("next", "near", "beside")
"""Nobody stands next to what they bear."""
_EMPTY = re.compile(r"\bis an?\b|\bis on\.|^An? \w+ and an? \w+\.$")
"""A definition, a guess at a switch, or the prompt's nouns said back."""
_VERB = re.compile(r"\b(is|are|has|have|hangs?|lies?|rests?|sits?|stands?)\b")


def _names_said(composer: Composer) -> list[str]:
    return [thing.name for thing in things_of(composer.said)]


def _seeds(composer: Composer, favoured: Sequence[str], looks: int) -> list[Seed]:
    nodes = [(node.noun, node) for node in composer.graph.nodes if node.noun]
    taken = [node.box for noun, node in nodes if not is_setting(noun)]
    named = {
        noun: Seed(noun, node.patch, node.box, named=True)
        for noun, node in reversed(nodes)
        if interest(noun) == 1 and not is_person(noun)
    }
    new = confirmed_seeds(composer.evidence, _names_said(composer), taken, favoured)
    new = [seed for seed in new if not is_fitting(seed, composer.graph.nodes)]
    return [*new, *[*named.values()][-looks:]]


def _starts(composer: Composer, seed: Seed, graph: SubGraph | None) -> list[Start]:
    """One about the seed alone, and one about its sub-graph. A named seed is led to its subject."""
    if seed.named:
        return [composer.about([seed.label], [seed.box], _BEAM, f"the {seed.label}")]
    alone = composer.about([seed.label], [seed.box], _BEAM)
    if not graph:
        return [alone]
    paired = composer.about(graph.nouns, graph.boxes, _BEAM)
    if not graph.bearer:
        return [alone, paired]
    # Alone, a hat would be laid on a table.
    untrue = (*_APART, *("hold",) * is_kind_of(seed.label, "clothing"))
    return [replace(paired, avoid=paired.avoid + untrue)]


def _stands_where_said(composer: Composer, sentence: Sentence) -> bool:
    """Looking at a part, the writer guesses what it is on or next to."""
    boxes, findings = composer.evidence.sight.boxes, sentence.findings
    ends = [(f.thing.name, enclosing_box(boxes[list(f.place.patches)])) for f in findings]
    # A market or an office has no outline to test against.
    wide = [
        box_area(box) > _WIDE or f.place.chance < _UNSURE
        for f, (_, box) in zip(findings, ends, strict=True)
    ]
    return all(
        plausible(ends[first], predicate, ends[second])
        for first, predicate, second in relations(sentence.text, findings)
        if not (
            findings[second].thing.scenery or (predicate.endswith(("in", "at")) and wide[second])
        )
    )


def _looks_closer(composer: Composer, sentence: Sentence, seed: Seed) -> bool:
    """With a colour, a material or another thing. "Very tall" and "clean" cannot be checked."""
    first, *others = sentence.findings
    things, new = sentence.things, composer.new_words(sentence)
    sure = (f for f in others if f.score >= CONFIDENT and interest(f.thing.name) == 1)
    return first.thing.name == seed.label and (
        not new.isdisjoint(colours_of(first.thing, sentence.text, things))
        or ("make" in new and len(new) >= NEW_WORDS)
        or any(substance(found.thing.name) <= new for found in sure)
    )


def _introduces(composer: Composer, sentence: Sentence, seed: Seed) -> bool:
    mostly_new = 2 * len(composer.new_words(sentence)) >= len(substance(sentence.text))
    return any(
        found.boxed
        and (seed.score or found.score >= _LEAST_UNSCORED)
        and is_named_by(seed, found.thing.name, composer.evidence)
        and found.thing.name not in _names_said(composer)
        and not composer.graph.named_at(found.place.patches[0])
        for found in sentence.findings[: None if mostly_new else 1]
    )


def _adds(composer: Composer, sentence: Sentence, seed: Seed) -> bool:
    subject, *others = (found.thing.name for found in sentence.findings)
    if sentence.score < LEAST_LATER or subject in others or _EMPTY.search(sentence.text):
        return False
    if sentence.draft.vague:  # A part that is a guess need not be said at all.
        return False
    if any(found.score < _LEAST_BOX for found in sentence.findings if not found.thing.scenery):
        return False
    return (
        (_looks_closer if seed.named else _introduces)(composer, sentence, seed)
        and _stands_where_said(composer, sentence)
        and colours_hold(composer.evidence.sight, sentence.text, sentence.findings)
    )


def parts(
    composer: Composer,
    count: int,
    favoured: Sequence[str] = (),
    prose: Callable[[Sentence], Sentence | None] | None = None,
) -> list[SceneCaption]:
    """Up to `count` captions, each with a thing or a fact that the earlier ones lack.

    `prose` fits a sentence into a paragraph, where it needs a verb, or refuses it.
    """
    looks = _PROSE_LOOKS if prose else _CLOSER_LOOKS
    seeds = _seeds(composer, favoured, looks)[: count + _SPARE_SEEDS]
    graphs = [sub_graph_of(seed, composer.graph.nodes) for seed in seeds]
    starts = [_starts(composer, *pair) for pair in zip(seeds, graphs, strict=True)]
    written = iter(composer.drafts([*chain(*starts)], _BONUS) if seeds else ())
    drafts = [[draft for _ in own for draft in next(written)[:_DRAFTS]] for own in starts]
    composer.gate.prepare(chain(*drafts))
    captions: list[SceneCaption] = []
    for seed, graph, own in zip(seeds, graphs, drafts, strict=True):
        if len(captions) >= count:
            break
        placed = [seed, graph.bearer] if graph and graph.bearer else [seed]
        passed = composer.gate.passed(own, seeds=placed)
        clauses = [one for one in passed if _VERB.search(one.text)]
        options = clauses if prose else [*clauses, *(one for one in passed if one not in clauses)]
        adding = (one for one in options if _adds(composer, one, seed))
        if sentence := next(filter(None, map(prose, adding) if prose else adding), None):
            captions.append(composer.say(sentence))
    return captions
