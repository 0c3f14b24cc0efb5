"""Further captions, each decoded from a sub-graph: a seed, alone or with a neighbour."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice

from scenecap.language.inflection import article
from scenecap.language.people import is_person
from scenecap.language.support import is_setting
from scenecap.language.wordnet import is_kind_of
from scenecap.models.description import SceneCaption
from scenecap.models.writer.adding import adds, guesses_a_place
from scenecap.models.writer.colours import miscoloured, uncoloured
from scenecap.models.writer.composing import Composer
from scenecap.models.writer.confirming import confirmed
from scenecap.models.writer.fuller_names import with_fuller_names
from scenecap.models.writer.gate import Sentence
from scenecap.models.writer.people import other_people, people_by_side
from scenecap.models.writer.placing import box_of, side_of
from scenecap.models.writer.search import Draft, Start
from scenecap.models.writer.seeds import SURE, Seed, interest, named_seeds, new_seeds
from scenecap.models.writer.sub_graphs import SubGraph, is_fitting, sub_graph_of

_BEAM, _DRAFTS = 2, 3
_SPARE_SEEDS, _PEOPLE = 3, 2
_BONUS = 0.45
_CLOSER_LOOKS = 3
"""Where new things are few, so many of those already named may get a sentence of their own."""
_WORTH_RETRYING = 0.1
"""The least score of a seed that is written about again."""
_LEAST_AGREEMENT = -1.0
"""The untuned model's log-odds that a sentence about a pair is true."""
_LEAST_ACTION = -2.0
"""The same for what a person does with a seed. Lower, as it doubts any small thing."""
_APART = ("next", "near", "beside")
"""Nobody stands next to what they bear."""
_LANDMARK = 2.0
"""Both witnesses' least log-odds for a neighbour that a seed is placed beside."""
_BESIDE = re.compile(r" (next to|behind|standing in front of) ")
"""Of a thing, its "in front of" is as often false as true."""
_VERB = re.compile(r"\b(is|are|has|have|hangs?|lies?|rests?|sits?|stands?)\b")


@dataclass
class Part:
    seed: Seed
    graph: SubGraph | None
    drafts: list[Draft] = field(default_factory=list)
    paired: list[Draft] = field(default_factory=list)
    """About the seed and a neighbour that does not bear it."""
    beside: list[Draft] = field(default_factory=list)
    """About the same pair, where the seed's own sentence only guesses a place."""
    placed: list[Draft] = field(default_factory=list)
    """Which open with the side that its box is on."""

    @property
    def bearer(self) -> Seed | None:
        return self.graph.bearer if self.graph else None


def _seeds(composer: Composer, favoured: Sequence[str], looks: int) -> list[Seed]:
    """New things, truer names for named ones, people, clothes and settings, and closer looks."""
    evidence, said, every = composer.evidence, composer.names_said, composer.graph.nodes
    nodes = [(node.noun, node) for node in every if node.noun]
    taken = [Seed(noun, node.patch, node.box) for noun, node in nodes if not is_setting(noun)]
    new = [s for s in new_seeds(evidence, said, taken, favoured) if not is_fitting(s, every)]
    seeds = confirmed(composer.tree, evidence, [*new, *named_seeds(evidence, every)], favoured)
    seeds = with_fuller_names(evidence, seeds, said)
    people = other_people(evidence, [node.box for noun, node in nodes if is_person(noun)])
    things = [seed for seed in seeds if interest(seed.label) == 1 and seed.label not in said]
    backdrop = [seed for seed in seeds if interest(seed.label) < 1]
    again = [seed for seed in seeds if seed not in things + backdrop]
    several = people_by_side(evidence, composer.graph)
    return [*things, *several, *people[:_PEOPLE], *backdrop, *again[-looks:]]


def _led(composer: Composer, seed: Seed) -> Start:
    """Opening with "The …", the writer tells how a thing looks rather than where it is."""
    return composer.about([seed.label], [seed.box], _BEAM, f"the {seed.label}")


def _at(side: str) -> str:
    return f"{'in' if side == 'middle' else 'on'} the {side},"


def _placed(composer: Composer, seed: Seed) -> Start:
    """Told where a thing is, the writer need not make up what it is on or with."""
    return composer.about([seed.label], [seed.box], _BEAM, f"{_at(side_of(seed.box))} there")


def _dressed(composer: Composer, seed: Seed) -> Start:
    """Clothes can be checked, whereas it would guess what one of several people is doing."""
    opening = f"{_at(seed.side)} {article(seed.label)} {seed.label} is wearing"
    return composer.about([seed.label], [seed.box], _BEAM, opening)


def _start(composer: Composer, part: Part) -> Start:
    seed, graph = part.seed, part.graph
    if seed.named:
        return _led(composer, seed)
    if seed.side:
        return _dressed(composer, seed)
    if not (graph and graph.bearer):
        return composer.about([seed.label], [seed.box], _BEAM)
    # Alone, a hat would be laid on a table.
    paired = composer.about(graph.nouns, graph.boxes, _BEAM)
    untrue = (*_APART, *("hold",) * is_kind_of(seed.label, "clothing"))
    return replace(paired, avoid=paired.avoid + untrue)


def _write(composer: Composer, starts: Sequence[tuple[list[Draft], Start]]) -> None:
    """Add each start's best drafts to its list."""
    written = composer.drafts([start for _, start in starts], _BONUS) if starts else ()
    for (kept, _), drafts in zip(starts, written, strict=True):
        kept += drafts[:_DRAFTS]
    composer.gate.prepare(draft for kept, _ in starts for draft in kept)


def checked(composer: Composer, part: Part, drafts: Sequence[Draft]) -> list[Sentence]:
    """Those that pass the gate, best first, each without the colours that it gets wrong."""
    seeds, sight = [part.seed, *filter(None, [part.bearer])], composer.evidence.sight
    passed = []
    for one in composer.gate.passed(drafts, seeds=seeds):
        text = uncoloured(one.text, miscoloured(sight, one.text, one.findings))
        plain = [replace(one.draft, text=text)]
        passed += [one] if text == one.text else composer.gate.passed(plain, seeds=seeds)
    return passed


def has_verb(sentence: Sentence) -> bool:
    return bool(_VERB.search(sentence.text))


def _sound(composer: Composer, part: Part, drafts: Sequence[Draft]) -> list[Sentence]:
    """Those that may be said now, the ones with a verb first."""
    passed = sorted(checked(composer, part, drafts), key=has_verb, reverse=True)
    return [one for one in passed if adds(composer, one, part.seed)]


def _is_landmark(composer: Composer, seed: Seed, graph: SubGraph) -> bool:
    """Whether the seed's neighbour is surely there, and neither's box lies in the other's."""
    sure = composer.evidence.odds(noun for noun in graph.nouns if noun != seed.label) >= _LANDMARK
    return bool(sure.all()) and not graph.nested


def _further_starts(composer: Composer, part: Part) -> Iterator[tuple[list[Draft], Start]]:
    """Told to name a neighbour, the writer lays curtains on the bed in front of them. So a pair is
    only for a person's gear, and for a seed of which little or nothing else can be said.
    """
    seed, graph = part.seed, part.graph
    # Without its wearer, a shoe would only get a guess at its colour.
    if seed.named or seed.side or is_kind_of(seed.label, "footwear"):
        return
    sound = _sound(composer, part, part.drafts)
    failed = not sound
    if failed and seed.chance >= SURE and interest(seed.label) == 1:
        yield part.placed, _placed(composer, seed)
    if part.bearer:
        return
    if graph and (failed or graph.wielded):
        yield part.paired, composer.about(graph.nouns, graph.boxes, _BEAM)
    elif graph and guesses_a_place(sound[0]) and _is_landmark(composer, seed, graph):
        yield part.beside, composer.about(graph.nouns, graph.boxes, _BEAM)
    if failed and interest(seed.label) == 1 and seed.score >= _WORTH_RETRYING:
        # What it would be on has been tried.
        led = _led(composer, seed)
        yield part.drafts, replace(led, avoid=(*led.avoid, "on"))


def written_parts(
    composer: Composer,
    count: int,
    favoured: Sequence[str] = (),
    looks: int = _CLOSER_LOOKS,
    behind: Collection[str] = (),
) -> list[Part]:
    """Enough for `count` captions, with their drafts.

    The things named in `behind` are in the background, and so are no seed's neighbours.
    """
    seeds = _seeds(composer, favoured, looks)
    # People's clothes are often refused, and are then not to have cost another seed its turn.
    seeds = seeds[: count + _SPARE_SEEDS + sum(bool(seed.side) for seed in seeds)]
    near = [node for node in composer.graph.nodes if node.noun not in behind]
    own = [Part(seed, sub_graph_of(seed, near)) for seed in seeds]
    _write(composer, [(part.drafts, _start(composer, part)) for part in own])
    _write(composer, [one for part in own for one in _further_starts(composer, part)])
    return own


def _may_do(composer: Composer, sentence: Sentence) -> bool:
    """Boxes show that a person touches a shoe, but not whether they sit on it."""
    subject, *others = sentence.things
    used = any(not (thing.scenery or thing.worn) for thing in others)
    if not (is_person(subject.name) and used):
        return True
    return composer.agreement(sentence) >= _LEAST_ACTION


def options(composer: Composer, part: Part) -> Iterator[Sentence]:
    """What may be said of a part now, best first."""
    beside = [draft for draft in part.beside[:1] if _BESIDE.search(draft.text)]
    for paired in _sound(composer, part, part.paired + beside)[:1]:
        if composer.agreement(paired) >= _LEAST_AGREEMENT:
            yield paired
    yield from (one for one in _sound(composer, part, part.drafts) if _may_do(composer, one))
    for placed in _sound(composer, part, part.placed):
        if side_of(box_of(composer.evidence.sight, placed.findings[0])) == side_of(part.seed.box):
            yield placed


def parts(composer: Composer, count: int, favoured: Sequence[str] = ()) -> list[SceneCaption]:
    """Up to `count` captions, each with a thing or a fact that the earlier ones lack."""
    written = written_parts(composer, count, favoured)
    # Lazily, so that each is chosen once the one before it has been said.
    best = (next(options(composer, part), None) for part in written)
    return [composer.say(sentence) for sentence in islice(filter(None, best), count)]
