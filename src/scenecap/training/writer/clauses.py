"""Sentences about sub-graphs, cut out of people's captions of whole photos.

Each edge of a caption's language graph is a fact that a person saw: "A man in a red hat rides a
horse" holds "A man is wearing a red hat" and "A man is riding a horse".
"""

from collections.abc import Iterator
from dataclasses import dataclass

from scenecap.language.attachment import attach, kind_of, ongoing
from scenecap.language.grammar import closed_class, word_set
from scenecap.language.inflection import article, is_countable
from scenecap.language.phrases import split_phrases
from scenecap.language.support import is_part
from scenecap.language.things import Thing, find_things
from scenecap.language.tokens import tokenize
from scenecap.language.wordnet import PLURAL_ONLY, is_kind_of, verb_lemma
from scenecap.models.edges import is_worn

_SURFACES = word_set("counter countertop desk nightstand plate platter shelf table tray")
_MUTUAL = ("next to", "near", "beside")
_OF_THINGS = ("above", "against", "around", "over")
_PLACING = (
    *_MUTUAL, *_OF_THINGS, "at", "behind", "in", "in front of", "inside", "on", "on top of",
    "under", "underneath",
)  # fmt: skip
"""Other prepositions mean little without their verb."""
_NUMBERS = {2: "two", 3: "three", 4: "four"}


@dataclass(frozen=True)
class Clause:
    """Its things are those of the caption that it comes from."""

    subject: Thing
    predicate: str
    target: Thing
    text: str


def _predicate(link: str, tokens: list[str]) -> str | None:
    """A link as it follows "is"."""
    if link in _PLACING:
        return link
    verb, *rest = link.split()
    said = [word for word in tokens if verb in (word, verb_lemma(word))]
    if closed_class(verb) or not said or verb == "see":
        return None
    if not all(map(closed_class, rest)) and " ".join(rest) not in _PLACING:
        return None
    said_now = said[-1] if said[-1].endswith("ing") else ongoing(said[-1])
    return " ".join([said_now, *rest]) if rest or said_now.endswith("ing") else None


def _facts(
    first: Thing, link: str, second: Thing, tokens: list[str]
) -> Iterator[tuple[Thing, str, Thing]]:
    head = first.name.rpartition(" ")[2]
    if kind_of(first.name) == "person" and link in ("in", "with") and is_worn(second.name):
        yield first, "wearing", second
    elif link in ("with", "have"):
        if head in _SURFACES:
            yield second, "on", first
        elif is_kind_of(head, "room") or head in ("basket", "bowl", "vase"):
            yield second, "in", first
    elif kind_of(first.name) in ("person", "animal") and link in _OF_THINGS:
        return  # In "a man holds a toy over a toilet", it is the toy that is over it.
    elif predicate := _predicate(link, tokens):
        yield first, predicate, second
        mutual = next((words for words in _MUTUAL if predicate.endswith(words)), None)
        if mutual and not (first.scenery or second.scenery):
            yield second, mutual, first


def _introduced(thing: Thing) -> str:
    if thing.plural or not is_countable(thing.name):
        return f"{_NUMBERS.get(thing.count or 0, '')} {thing.phrase}".strip()
    return f"{article(thing.phrase)} {thing.phrase}"


def clauses(text: str) -> list[Clause]:
    tokens, things = list(tokenize(text)), find_things(text)
    phrases, ending = split_phrases(tokens)
    heads = [thing.phrase.rpartition(" ")[2] for thing in things]
    once = {head: t for head, t in zip(heads, things, strict=True) if heads.count(head) == 1}
    ends = [once.get(tokens[phrase.head]) for phrase in phrases]
    links = [
        (first, link, second)
        for a, link, b in attach(phrases, ending).links
        if (first := ends[a]) and (second := ends[b])
    ]
    contents = {first: f" of {second.phrase}" for first, link, second in links if link == "of"}

    def words(thing: Thing) -> str:
        if thing.scenery and f"the {thing.phrase}" in text:
            return f"the {thing.phrase}"
        return _introduced(thing) + contents.get(thing, "") * (kind_of(thing.name) == "container")

    found = []
    for first, predicate, second in (fact for link in links for fact in _facts(*link, tokens)):
        # The parser hangs a person's place on their clothes.
        lifeless = first.scenery or kind_of(first.name) == "clothing"
        if not (lifeless or is_part(first.name) or is_part(second.name)):
            several = first.plural or first.name in PLURAL_ONLY
            said = f"{words(first)} {'are' if several else 'is'} {predicate} {words(second)}."
            found.append(Clause(first, predicate, second, said[0].upper() + said[1:]))
    return found
