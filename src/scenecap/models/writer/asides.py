"""What the untuned model adds to a paragraph: the subject's looks, the setting, light and text."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import islice

from scenecap.graph.boxes import enclosing_box
from scenecap.language.people import is_person
from scenecap.language.things import Thing, find_things
from scenecap.models.writer.colours import colours_of, miscoloured
from scenecap.models.writer.composing import Composer, substance
from scenecap.models.writer.gate import Sentence, things_of
from scenecap.models.writer.going_on import going_on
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
_SIDES = {"left": (0.0, 0.4), "right": (0.6, 1.0)}
"""Where the middle of a box has to be, as shares of the photo's width."""
_PLACED = 0.3
"""The least score of a box that a side is told by."""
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


def _subject_starts(first: Sentence) -> list[Start]:
    """Of people only their clothes, since it would guess their mood and origin."""
    if not (things := [thing for thing in first.things if not thing.scenery]):
        return []
    noun = first.text[slice(*things[0].span)].lower()
    opening = f"The {noun} {'are' if things[0].plural else 'is'}"
    asked = {"": f"The {noun}", "colors of the ": opening}
    if is_person(things[0].name):
        asked = {"clothes of the ": f"{opening} wearing"}
    return [
        Start(asking(f"Describe the {what}{plain(noun)} in one sentence."), STOCK, words, 2)
        for what, words in asked.items()
    ]


def asides(composer: Composer) -> Asides:
    """All are written in one search."""
    written = answers(composer.tree, ["large written word"])[0] >= _HAS_WRITING
    sides = [
        Start(asking(f"What is on the {side} side?"), STOCK, f"On the {side}, there", 2)
        for side in _SIDES
    ]
    subject = _subject_starts(composer.said[0])
    starts = [_BACKGROUND, _LIGHT, *sides, *subject, *[_WRITING] * int(written)]
    background, light, left, right, *rest = search(composer.tree, starts, _TOKENS, bonus=_BONUS)
    writing = rest.pop() if written else []
    looks = [draft for drafts in rest for draft in drafts if _can_be_checked(draft)]
    return Asides(looks, {"left": left, "right": right}, background, light, writing)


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
        replace(draft, text=f"{composer.config.opening} {draft.text}".strip())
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
    if re.search(r"\bis an?\b", draft.text):  # It would go on to guess a make or a breed.
        return False
    coloured = any(colours_of(thing, draft.text, things) for thing in things)
    # Anyone wears clothes.
    others = (t for t in things[1:] if not (t.scenery or is_person(things[0].name)))
    return coloured or any(others)


def on_side(
    composer: Composer, side: str, drafts: Sequence[Draft], later: Sequence[Sentence]
) -> list[Sentence]:
    """It sees things that no seed stands for, but can hardly tell left from right."""
    (least, most), boxes = _SIDES[side], composer.evidence.sight.boxes

    def is_there(sentence: Sentence) -> bool:
        found = sentence.findings[0]
        x1, _, x2, _ = enclosing_box(boxes[list(found.place.patches)])
        sure = found.score >= _PLACED and interest(found.thing.name) > 0
        return sure and len(sentence.things) == 1 and least <= (x1 + x2) / 2 <= most

    return first_sound(composer, drafts, later, holds=is_there)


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
