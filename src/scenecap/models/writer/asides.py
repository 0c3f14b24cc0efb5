"""What the untuned model adds: the subject's looks, the setting, the light and any writing."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice

from scenecap.language.people import is_person
from scenecap.language.things import Thing, find_things
from scenecap.models.description import SceneCaption
from scenecap.models.edges import is_worn
from scenecap.models.writer.colours import colours_of, miscoloured
from scenecap.models.writer.composing import LEAST_LATER, Composer, substance
from scenecap.models.writer.gate import Sentence, things_of
from scenecap.models.writer.going_on import going_on
from scenecap.models.writer.placing import box_of, places_hold, side_of
from scenecap.models.writer.pretrained import asking, plain
from scenecap.models.writer.search import Draft, Start, search
from scenecap.models.writer.seeds import interest, same_kind
from scenecap.models.writer.tree import STOCK
from scenecap.models.writer.witness import answers

_TOKENS, _BONUS = 22, 0.3
_BACKGROUND = Start(
    asking("Describe the background in one short sentence."), STOCK, "In the background,", beam=2
)
_LIGHT = Start(asking("Describe the lighting in one short sentence."), STOCK, "The scene is lit by")
_WRITING = Start(asking("What does the largest text say?"), STOCK, 'The text reads "')
_SIDES = {
    side: Start(asking(f"What is on the {side} side?"), STOCK, f"On the {side}, there", 2)
    for side in ("left", "right")
}
_PADDING = re.compile(r" in colou?r(?=\.$)")
_PLACED = 0.3
"""The least score of a box that a side is told by."""
_UNSEEDED = 3.0
"""Both witnesses' log-odds plus the detector's, for a caption's thing that no seed stood for."""
_SUBJECTS = 2
_FEW = 3
"""The subject's looks get a caption if fewer than these have followed the first, and none has gone
back to its things. Clothes always may."""
_LEAST_LIGHT = -3.2
"""The least log-probability of what it says of the light. Below that it is guessing."""
_HAS_WRITING = 2.0
_LEGIBLE = -0.2
"""The least mean log-probability of what it reads. It makes small print up."""


@dataclass(frozen=True)
class Asides:
    """The drafts for each, best first."""

    subject: list[Draft]
    sides: dict[str, list[Draft]]
    background: list[Draft]
    light: list[Draft]
    writing: list[Draft]


def _subjects(composer: Composer) -> list[Thing]:
    return [thing for thing in composer.said[0].things if not thing.scenery]


def _looks(composer: Composer, subject: Thing) -> list[Start]:
    """Of people only their clothes, since it would guess their mood and origin."""
    noun = composer.said[0].text[slice(*subject.span)].lower()
    opening = f"The {noun} {'are' if subject.plural else 'is'}"

    def start(what: str, words: str) -> Start:
        return Start(asking(f"Describe the {what}{plain(noun)} in one sentence."), STOCK, words, 2)

    if not is_person(subject.name):
        return [start("", f"The {noun}"), start("colors of the ", opening)]
    return [start("clothes of the ", f"{opening} wearing")]


def _written(composer: Composer, groups: Sequence[Sequence[Start]]) -> list[list[Draft]]:
    """Each group's drafts, from one search."""
    drafts = iter(search(composer.tree, [*chain(*groups)], _TOKENS, bonus=_BONUS))
    return [[*chain(*islice(drafts, len(group)))] for group in groups]


def asides(composer: Composer) -> Asides:
    has_writing = bool(answers(composer.tree, ["large written word"])[0] >= _HAS_WRITING)
    sides = ([start] for start in _SIDES.values())
    looks = [start for subject in _subjects(composer)[:1] for start in _looks(composer, subject)]
    groups = [looks, [_BACKGROUND], [_LIGHT], [_WRITING] * has_writing, *sides]
    subject, background, light, writing, *of_sides = _written(composer, groups)
    return Asides(subject, dict(zip(_SIDES, of_sides, strict=True)), background, light, writing)


def first_sound(
    composer: Composer,
    drafts: Sequence[Draft],
    later: Sequence[Sentence] = (),
    skip: int = 0,
    holds: Callable[[Sentence], bool] = bool,
) -> list[Sentence]:
    """The best draft that is true, and whose things after `skip` are all new."""
    said, evidence = things_of(composer.said), composer.evidence
    words = substance(" ".join(sentence.text for sentence in composer.said))

    def is_new(thing: Thing) -> bool:
        kin = any(same_kind(evidence, thing.name, earlier.name) for earlier in said)
        echoed = not words.isdisjoint(substance(thing.name))
        return thing.phrase.startswith(("more ", "other ")) or not (kin or echoed)

    # The gate expects the model's opening.
    opened = [
        replace(draft, text=f"{composer.config.opening} {_PADDING.sub('', draft.text)}".strip())
        for draft in drafts
        if all(map(is_new, find_things(draft.text)[skip:]))
    ]
    sound = (
        going_on(composer, later, sentence)
        for sentence in composer.gate.passed(opened)
        if composer.new_words(sentence)
        and holds(sentence)
        and not miscoloured(evidence.sight, sentence.text, sentence.findings)
    )
    return [*islice(filter(None, sound), 1)]


def _can_be_checked(draft: Draft) -> bool:
    """By a colour or by another thing. "Designed to glide" is knowledge, not sight."""
    things = find_things(draft.text)
    # It would guess a make, a breed or a number.
    if re.search(r"\bis an?\b|\d", draft.text) or any(thing.count for thing in things):
        return False
    coloured = any(colours_of(thing, draft.text, things) for thing in things)
    other = any(not thing.scenery for thing in things[1:])
    if things and is_person(things[0].name):
        # Anyone wears clothes, and "wearing white" has no box to check the colour in.
        return coloured and other
    return coloured or other


def of_subject(
    composer: Composer,
    drafts: Sequence[Draft],
    later: Sequence[Sentence] = (),
    holds: Callable[[Sentence], bool] = bool,
) -> list[Sentence]:
    return first_sound(composer, [*filter(_can_be_checked, drafts)], later, 1, holds)


def on_side(
    composer: Composer, side: str, drafts: Sequence[Draft], later: Sequence[Sentence]
) -> list[Sentence]:
    """It sees things that no seed stands for, but can hardly tell left from right."""

    def is_there(sentence: Sentence) -> bool:
        found = sentence.findings[0]
        box = box_of(composer.evidence.sight, found)
        sure = found.score >= _PLACED and interest(found.thing.name) > 0
        return sure and len(sentence.things) == 1 and side_of(box) == side

    return first_sound(composer, drafts, later, holds=is_there)


def as_captions(composer: Composer, count: int) -> list[SceneCaption]:
    """Up to `count`, where the seeds have run out. They would lack a fine-tuned model's opening."""
    if count < 1 or composer.config.opening:
        return []

    def is_boxed(sentence: Sentence) -> bool:
        return sentence.score >= LEAST_LATER and all(found.boxed for found in sentence.findings)

    def fits(sentence: Sentence) -> bool:
        """Clothes are on their wearer, and a "top" is not on the box of "a shirt"."""
        others = (found for found in sentence.findings[1:] if is_worn(found.thing.name))
        taken = (composer.graph.named_at(found.place.patches[0]) for found in others)
        placed = places_hold(composer.evidence.sight, sentence.text, sentence.findings)
        return is_boxed(sentence) and placed and not any(map(is_worn, chain(*taken)))

    def is_sure(sentence: Sentence) -> bool:
        odds = (composer.evidence.summed_odds(thing.name) for thing in sentence.things)
        return is_boxed(sentence) and min(odds) >= _UNSEEDED

    first, *later = composer.said
    known = {thing.name for thing in first.things}
    plain_photo = len(later) < _FEW and not any(s.things[0].name in known for s in later)
    things = _subjects(composer)
    subjects = [t for t in things if is_person(t.name) or (plain_photo and t is things[0])]
    groups = [_looks(composer, subject) for subject in subjects[:_SUBJECTS]]
    *looks, background = _written(composer, [*groups, [_BACKGROUND]])
    sound = (one for drafts in looks for one in of_subject(composer, drafts, holds=fits))
    said = [*map(composer.say, islice(sound, count))]
    if len(said) < count:
        said += map(composer.say, first_sound(composer, background, holds=is_sure))
    return said


def lighting(drafts: Sequence[Draft]) -> list[Sentence]:
    """Light has no outline to box. A lamp would have one, and is often made up."""
    return [
        Sentence(draft, ())
        for draft in drafts[:1]
        if draft.log_prob >= _LEAST_LIGHT and all(t.scenery for t in find_things(draft.text))
    ]


def quoted(drafts: Sequence[Draft], said: str) -> list[Sentence]:
    """A single letter is what it reads where it can read nothing."""
    return [
        Sentence(replace(draft, text=f'The text reads "{words[1]}".'), ())
        for draft in drafts[:1]
        if (words := re.match(r'The text reads "([^"]{2,}?)\.?(?:"|$)', draft.text))
        and draft.log_prob / draft.length >= _LEGIBLE
        and not re.search(rf"(?i)\b{re.escape(words[1])}\b", said)
    ]
