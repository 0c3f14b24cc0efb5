"""A paragraph's things of which nothing more can be vouched for than that they are there."""

import re
from collections.abc import Sequence
from dataclasses import replace

from scenecap.language.inflection import article, is_countable
from scenecap.language.nouns import is_plural
from scenecap.language.people import is_person
from scenecap.language.things import Thing, find_things
from scenecap.language.wordnet import PLURAL_ONLY, is_kind_of, noun_category
from scenecap.models.description import SceneCaption
from scenecap.models.evidence import Finding
from scenecap.models.writer.adding import first_mention
from scenecap.models.writer.composing import Composer
from scenecap.models.writer.gate import Sentence
from scenecap.models.writer.joining import in_a_row
from scenecap.models.writer.parts import Part, checked
from scenecap.models.writer.repeats import is_echo, is_renamed
from scenecap.models.writer.seeds import is_named_by

_SUBSTANCES = 27
"""WordNet's category."""


def noun_phrase(thing: Thing, text: str) -> str:
    """With its adjectives, as it would be introduced: "a white tap"."""
    counted = re.search(rf"(?i)\ban? {re.escape(thing.phrase)}", text)
    substance = noun_category(thing.name) == _SUBSTANCES and not counted
    mass = substance or not is_countable(thing.name)
    return thing.phrase if thing.plural or mass else f"{article(thing.phrase)} {thing.phrase}"


def _is_named_already(found: Finding, composer: Composer) -> bool:
    """A lamp's shade is named with its device, and wine with "a wine glass"."""
    name, around = found.thing.name, composer.graph.named_over(found.place.patches[0])
    within = any(is_kind_of(noun, "device") or name in noun.split() for noun in around)
    return within or is_renamed(found, composer.graph) or is_echo(name, composer.said)


def mention(composer: Composer, part: Part) -> Sentence | None:
    """The seed in its drafts' words. Not a person, who may be counted twice, or their things."""
    seed, opening = part.seed, composer.config.opening
    if part.bearer or is_person(seed.label) or seed.label == "ceiling":
        return None
    cut = [
        replace(draft, text=f"{opening} {noun_phrase(thing, draft.text)}".strip())
        for draft in part.drafts
        for thing in find_things(draft.text)
        if is_named_by(seed, thing.name, composer.evidence)
    ]
    for sentence in checked(composer, part, cut):
        text, found = composer.unopened(sentence), first_mention(composer, sentence, seed)
        if found and not _is_named_already(found, composer):
            shift = len(sentence.text) - len(text)
            start, end = (index - shift for index in found.thing.span)
            found = replace(found, thing=replace(found.thing, span=(start, end)))
            return Sentence(replace(sentence.draft, text=text), (found,))
    return None


def listed(mentions: Sequence[SceneCaption]) -> SceneCaption:
    first, *others = mentions
    commas = [", "] * (len(others) - 1) + [" and "]
    rest = (piece for pair in zip(commas, others, strict=False) for piece in pair)
    several = is_plural(first.text) or first.text.rpartition(" ")[2] in PLURAL_ONLY
    return in_a_row(f"There {'are' if several else 'is'} also ", first, *rest, ".")
