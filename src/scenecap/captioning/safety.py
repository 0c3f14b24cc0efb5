"""What is never said of a person, because looks do not show it. The lists are model-labelled."""

import re

from scenecap.language.grammar import word_set
from scenecap.language.inflection import article
from scenecap.language.people import is_person
from scenecap.language.things import find_things
from scenecap.language.wordnet import is_kind_of, noun_lemma

_TRAITS = word_set(
    "aboriginal afghan african african-american american amish arab arabic asian asian-american "
    "australian brazilian british buddhist canadian catholic caucasian chinese christian "
    "dark-skinned eastern egyptian english ethnic european filipino foreign french german hindu "
    "hispanic indian indigenous irish islamic israeli italian japanese jewish korean latin latina "
    "latino light-skinned mexican middle-eastern muslim native oriental orthodox pakistani russian "
    "scottish sikh spanish thai tibetan tribal turkish vietnamese "
    "anorexic autistic blind crippled deaf depressed disabled drunk fat gay handicapped homeless "
    "ill injured insane lesbian obese overweight paralyzed poor pregnant retarded sick "
    "transgender crazy evil stupid ugly"
)
_SKIN = word_set("black brown colored white")
_LABELS = word_set(
    "addict alcoholic amputee atheist beggar bitch bum cripple cunt dyke fag faggot gangster gypsy "
    "hobo hooker idiot illegal imam immigrant invalid jew jihadi junkie killer loser migrant monk "
    "moron nazi negro nigga nigger nun patient pedophile pervert priest prisoner prostitute rabbi "
    "racist rapist refugee retard slave slut suspect terrorist thug tranny whore"
)
_ACCUSED = ("bad person", "criminal", "wrongdoer", "unwelcome person", "simpleton", "sick person")


def presumes(phrase: str) -> bool:
    """Whether a noun phrase accuses or demeans someone, or gives their origin, faith or health."""
    *modifiers, head = noun_lemma(phrase).split()
    if head in _LABELS or (head in _TRAITS and not modifiers and head not in ("blind", "fat")):
        return True
    if not is_person(noun_lemma(phrase)):
        return False
    traits = _TRAITS | _LABELS
    accused = any(is_kind_of(head, kind) for kind in _ACCUSED)
    return accused or not traits.isdisjoint(modifiers) or not _SKIN.isdisjoint(modifiers[-1:])


def without_presuming(text: str) -> str | None:
    """The text without such adjectives before people; None if it presumes in some other way."""
    for thing in reversed(find_things(text)):
        if not presumes(thing.phrase):
            continue
        *modifiers, head = thing.phrase.split()
        start = text.lower().rfind(modifiers[0], 0, thing.span[1]) if modifiers else -1
        kept = [word for word in modifiers if word not in _TRAITS | _SKIN | {"and", "middle"}]
        if start < 0 or presumes(phrase := " ".join([*kept, head])):
            return None
        before = re.sub(r"\b([Aa])n? $", rf"\1{article(phrase)[1:]} ", text[:start])
        text = before + (phrase if before else phrase.capitalize()) + text[thing.span[1] :]
    people = [thing for thing in find_things(text) if is_person(thing.name)]
    # "The man is Asian", "a woman named Ada" and "President Lincoln".
    claimed = re.findall(r"\b(?:is|are|looks?|be) (?:an? )?([\w-]+)(?:[.,]| and|$)", text.lower())
    named = any(re.match(r",? (named |called )?[A-Z]", text[thing.span[1] :]) for thing in people)
    return None if people and (named or not _TRAITS.isdisjoint(claimed)) else text
