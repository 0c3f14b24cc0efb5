"""One paragraph: the subject, its parts and setting, the light, and any prominent text."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, islice

from scenecap.language.people import is_person
from scenecap.language.things import Thing, find_things
from scenecap.models.description import SceneCaption
from scenecap.models.edges import is_worn
from scenecap.models.writer.adding import first_mention, is_idle
from scenecap.models.writer.colours import colours_of, miscoloured
from scenecap.models.writer.composing import Composer, substance
from scenecap.models.writer.gate import Sentence, things_of
from scenecap.models.writer.joining import in_a_row, in_sentences
from scenecap.models.writer.mentions import guesses_a_place, listed, mention
from scenecap.models.writer.parts import Part, checked, has_verb, options, written_parts
from scenecap.models.writer.pretrained import asking, plain
from scenecap.models.writer.repeats import repeats
from scenecap.models.writer.search import Draft, Start, search
from scenecap.models.writer.seeds import same_kind
from scenecap.models.writer.tree import STOCK
from scenecap.models.writer.witness import agreement, answers

_SENTENCES, _CLOSER_LOOKS, _LISTED = 6, 4, 5
_TOKENS, _BONUS = 22, 0.3
_BACKGROUND = Start(
    asking("Describe the background in one short sentence."), STOCK, "In the background,", beam=2
)
_LIGHT = Start(asking("Describe the lighting in one short sentence."), STOCK, "The scene is lit by")
_WRITING = Start(asking("What does the largest text say?"), STOCK, 'The text reads "')
_NEEDLESS = re.compile(r'wearing (a )?(shirts?|tops?|trousers|pants|clothes)\.$| in the image|"')
"""What goes without saying, and quoted writing, which has a sentence of its own."""
_LEAST_LIGHT = -3.2
"""The least log-probability of what it says of the light. Below that it is guessing."""
_LEAST_AGREEMENT = -0.9
"""In log-odds. The witness also doubts true sentences about small things, so the bar is low."""
_HAS_WRITING = 2.0
_LEGIBLE = -0.2
"""The least mean log-probability of what it reads. It makes small print up."""


def _referring_back(composer: Composer, sentence: Sentence) -> Sentence | None:
    """With "the" for the things that have been introduced, and without the model's opening."""
    known = {(thing.name, thing.plural) for thing in things_of(composer.said)}
    text = composer.unopened(sentence)
    for found in reversed(sentence.findings):
        # Another person than the one in the first sentence stays "a man".
        if (found.thing.name, False) in known and (
            not is_person(found.thing.name) or composer.graph.named_at(found.place.patches[0])
        ):
            phrase = re.escape(found.thing.phrase)
            text = re.sub(rf"(?i)\ban? (?={phrase}\b)", "the ", text, count=1)
    subject = sentence.findings[0].thing
    if subject.plural and (subject.name, True) in known and text.lower().startswith(subject.phrase):
        text = f"the {text[0].lower()}{text[1:]}"
    if not subject.plural and (subject.name, False) not in known and (subject.name, True) in known:
        text = re.sub(r"(?i)^the ", "one ", text)
    text = text[0].upper() + text[1:]
    things = find_things(text)
    if [thing.name for thing in things] != [thing.name for thing in sentence.things]:
        return None
    findings = (replace(f, thing=thing) for f, thing in zip(sentence.findings, things, strict=True))
    return Sentence(replace(sentence.draft, text=text), tuple(findings))


def _is_on_itself(composer: Composer, sentence: Sentence) -> bool:
    """True of "A countertop is on a kitchen counter"."""
    subject, *others = (thing.name for thing in sentence.things)
    things = (name for name in others if not is_person(name))
    return any(same_kind(composer.evidence, subject, name) for name in things)


def _going_on(composer: Composer, later: Sequence[Sentence], draft: Sentence) -> Sentence | None:
    """A sentence as it stands in the paragraph, if it can. The `later` ones are yet to come."""
    kept = {thing.name for thing in things_of(later) if not is_person(thing.name)}
    if kept & {thing.name for thing in draft.things} or _NEEDLESS.search(draft.text):
        return None
    if is_idle(draft) or guesses_a_place(draft) or _is_on_itself(composer, draft):
        return None
    sentence = _referring_back(composer, draft)
    if not sentence or repeats(composer.said, composer.graph, sentence):
        return None
    alone = composer.unopened(draft)
    return sentence if agreement(composer.tree, [alone])[0] >= _LEAST_AGREEMENT else None


def _first_sound(
    composer: Composer, drafts: Sequence[Draft], later: Sequence[Sentence] = (), skip: int = 0
) -> list[Sentence]:
    """The untuned model's best draft that is true, and whose things after `skip` are all new."""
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
        _going_on(composer, later, sentence)
        for sentence in composer.gate.passed(opened)
        if composer.new_words(sentence)
        and not miscoloured(evidence.sight, sentence.text, sentence.findings)
    )
    return [*islice(filter(None, sound), 1)]


def _can_be_checked(draft: Draft) -> bool:
    """By a colour or by another thing. "Designed to glide" is knowledge, not sight."""
    things = find_things(draft.text)
    if re.search(r"\bis an?\b", draft.text):  # It would go on to guess a make or a breed.
        return False
    coloured = any(colours_of(thing, draft.text, things) for thing in things)
    return coloured or any(not thing.scenery for thing in things[1:])


def _subject(composer: Composer, setting: Sequence[Sentence]) -> list[Sentence]:
    """Where parts are few. Not of people, whose mood and origin the untuned model would guess."""
    first = composer.said[0]
    things = [thing for thing in first.things if not thing.scenery]
    if not things or any(is_person(thing.name) for thing in things):
        return []
    noun = first.text[slice(*things[0].span)].lower()
    start = Start(asking(f"Describe the {plain(noun)} in one sentence."), STOCK, f"The {noun}", 2)
    (drafts,) = search(composer.tree, [start], _TOKENS, bonus=_BONUS)
    return _first_sound(composer, [*filter(_can_be_checked, drafts)], setting, skip=1)


def _said_of(composer: Composer, part: Part, setting: Sequence[Sentence]) -> Sentence | None:
    drafts = options(composer, part)
    if part.bearer and is_worn(part.seed.label):
        # As a caption, a hat would add too little to "A woman wearing sunglasses".
        borne = checked(composer, part, part.drafts)
        new = (s for s in borne if len(s.things) == 2 and first_mention(composer, s, part.seed))
        drafts = chain(drafts, new)
    going_on = (_going_on(composer, setting, draft) for draft in drafts if has_verb(draft))
    return next(filter(None, going_on), None)


def _further(
    composer: Composer, setting: Sequence[Sentence], room: int, labels: Sequence[str]
) -> list[SceneCaption]:
    """At most `room` sentences about the parts. The last lists those that got no clause."""
    behind = {thing.name for thing in things_of(setting)}
    parts = written_parts(composer, 2 * room, labels, _CLOSER_LOOKS, behind) if room else []
    said = (_said_of(composer, part, setting) for part in parts)
    clauses = [composer.say(sentence) for sentence in islice(filter(None, said), 2 * room)]
    if len(clauses) < room:
        clauses = [*map(composer.say, _subject(composer, setting)), *clauses]
    left = islice(filter(None, (mention(composer, part) for part in parts)), _LISTED)
    last = [listed(mentions)] if (mentions := list(map(composer.say, left))) else []
    return [*in_sentences(clauses, room - len(last)), *last]


def _light(drafts: Sequence[Draft]) -> list[Sentence]:
    """Light has no outline to box. A lamp would have one, and is often made up."""
    return [
        Sentence(draft, ())
        for draft in drafts[:1]
        if draft.log_prob >= _LEAST_LIGHT and all(t.scenery for t in find_things(draft.text))
    ]


def _writing(drafts: Sequence[Draft], said: str) -> list[Sentence]:
    """A single letter is what it reads where it can read nothing."""
    return [
        Sentence(replace(draft, text=f'The text reads "{words[1]}".'), ())
        for draft in drafts[:1]
        if (words := re.match(r'The text reads "([^"]{2,}?)\.?(?:"|$)', draft.text))
        and draft.log_prob / draft.length >= _LEGIBLE
        and not re.search(rf"(?i)\b{re.escape(words[1])}\b", said)
    ]


def paragraph(
    composer: Composer, opening: Sequence[SceneCaption], labels: Sequence[str]
) -> SceneCaption:
    """Go on from the captions that have been said."""
    written = answers(composer.tree, ["large written word"])[0] >= _HAS_WRITING
    starts = [_BACKGROUND, _LIGHT, *[_WRITING] * int(written)]
    background, light, *writing = search(composer.tree, starts, _TOKENS, bonus=_BONUS)
    # Chosen before the parts, which would spend a sentence on each of its things.
    setting = _first_sound(composer, background)
    said = " ".join(caption.text for caption in opening)
    last = [*setting, *_light(light), *_writing([*chain(*writing)], said)]
    closing = [composer.say(sentence) for sentence in last[: _SENTENCES - len(opening)]]
    room = _SENTENCES - len(opening) - len(closing)
    further = _further(composer, setting, room, labels)
    first, *others = *opening, *further, *closing
    return in_a_row(first, *(piece for sentence in others for piece in (" ", sentence)))
