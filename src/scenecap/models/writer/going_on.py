"""Whether a sentence can go on a paragraph, and how it is worded there."""

import re
from collections.abc import Sequence
from dataclasses import replace

from scenecap.graph.boxes import box_iou
from scenecap.language.people import is_person
from scenecap.language.things import find_things
from scenecap.models.evidence import Finding
from scenecap.models.writer.adding import guesses_a_place, is_idle
from scenecap.models.writer.composing import Composer
from scenecap.models.writer.gate import Sentence, things_of
from scenecap.models.writer.placing import box_of
from scenecap.models.writer.repeats import repeats
from scenecap.models.writer.seeds import same_kind

_NEEDLESS = re.compile(r'wearing (a )?(shirts?|tops?|trousers|pants|clothes)\.$| in the image|"')
"""What goes without saying, and quoted writing, which has a sentence of its own."""
_LEAST_AGREEMENT = -0.9
"""In log-odds. The witness also doubts true sentences about small things, so the bar is low."""
_SAME_PERSON = 0.8
"""The IoU of their boxes."""


def _is_introduced(composer: Composer, found: Finding) -> bool:
    """Another man than the one who has been spoken of stays "a man", even as one of "three men"."""
    name, sight = found.thing.name, composer.evidence.sight
    return any(
        not is_person(name) or box_iou(box_of(sight, said), box_of(sight, found)) >= _SAME_PERSON
        for sentence in composer.said
        for said in sentence.findings
        if said.thing.name == name and not said.thing.plural
    )


def _referring_back(composer: Composer, sentence: Sentence) -> Sentence | None:
    """With "the" for the things that have been introduced, and without the model's opening."""
    known = {(thing.name, thing.plural) for thing in things_of(composer.said)}
    text = composer.unopened(sentence)
    for found in reversed(sentence.findings):
        if _is_introduced(composer, found):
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


def going_on(composer: Composer, later: Sequence[Sentence], draft: Sentence) -> Sentence | None:
    """A sentence as it stands in the paragraph, if it can. The `later` ones are yet to come."""
    kept = {thing.name for thing in things_of(later) if not is_person(thing.name)}
    if kept & {thing.name for thing in draft.things} or _NEEDLESS.search(draft.text):
        return None
    if is_idle(draft) or guesses_a_place(draft) or _is_on_itself(composer, draft):
        return None
    sentence = _referring_back(composer, draft)
    if not sentence or repeats(composer.said, composer.graph, sentence):
        return None
    return sentence if composer.agreement(draft) >= _LEAST_AGREEMENT else None
