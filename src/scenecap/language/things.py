"""The visible things that a text names, by their place in it as it was written."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from scenecap.language.grammar import COLOURS, closed_class, word_set
from scenecap.language.nouns import Noun, find_nouns
from scenecap.language.support import is_setting
from scenecap.language.tagger import MODIFIER, tag
from scenecap.language.wordnet import is_kind_of, is_noun, word_classes

_TOKEN = re.compile(r"""["“][^"“”]*["”]|['’]s\b|\w+(?:-\w+)*|[,;:.!?\n]""")
_MEDIA = word_set(
    "artwork cartoon collage diagram drawing illustration painting poster print render rendering "
    "screenshot sketch watercolor"
)
_AMBIENT = word_set(
    "atmosphere city countryside downtown farm horizon landscape light lighting market nature "
    "outside park rain shade shadow sun sunlight sunrise sunset surface town village wild zoo"
)
_WEARING = word_set("in wearing wears with")
_COUNTS = {"two": 2, "pair": 2, "couple": 2, "three": 3, "four": 4, "five": 5, "six": 6}


@dataclass(frozen=True, slots=True)
class Thing:
    span: tuple[int, int]
    """The noun's characters in the text."""
    name: str
    """Singular and in lower case, with the rest of its compound: "tennis player"."""
    phrase: str
    """The name with its adjectives."""
    plural: bool = False
    count: int | None = None
    """How many the text says that there are."""
    scenery: bool = False
    """A place, the light or the picture's medium, which may be there without an outline."""
    worn: bool = False
    """Whether it tells which one the thing before it is: the "hat" of "a man in a hat"."""


def _sentences(text: str) -> list[list[tuple[str, tuple[int, int]]]]:
    """Words for the tagger, which knows no punctuation, with their spans."""
    sentences: list[list[tuple[str, tuple[int, int]]]] = [[]]
    for match in _TOKEN.finditer(text):
        word, words = match[0].lower().replace("’", "'"), sentences[-1]
        if word in ".!?;:\n":
            sentences.append([])
        elif word[0] in '"“':  # Quoted words are writing in the photo, not things.
            words.append(("it", match.span()))
        else:
            # A comma has to part "cup, saucer", which would otherwise be one compound.
            if words and words[-1][0] == ",":
                comma = words.pop()
                words += [] if closed_class(word) else [("and", comma[1])]
            words.append((word, match.span()))
    return [[word for word in words if word[0] != ","] for words in sentences]


def _with_its_colour(words: Sequence[str], noun: Noun) -> Noun:
    """A red panda is no panda. Before an everyday noun a colour only describes: WordNet's
    "black cat" is a marten, and its "greeneye" a fish."""
    name = f"{words[noun.start - 1]} {noun.lemma}"
    species = is_noun(name) and is_kind_of(name, "animal") and not is_kind_of(name, noun.lemma)
    rare = not word_classes(noun.lemma).get("noun")
    if noun.start and words[noun.start - 1] in COLOURS and species and rare:
        return replace(noun, start=noun.start - 1, lemma=name)
    return noun


def _is_one_of_its_colours(words: Sequence[str]) -> bool:
    """The tagger sees a fruit in "an orange and white cat"."""
    return len(words) > 2 and words[1] == "and" and {words[0], words[2]} <= COLOURS


@lru_cache(1 << 12)
def find_things(text: str) -> tuple[Thing, ...]:
    things: list[Thing] = []
    for sentence in filter(None, _sentences(text)):
        words, spans = zip(*sentence, strict=True)
        tags, last = tag(words), -1
        for noun in (_with_its_colour(words, noun) for noun in find_nouns(words)):
            start, head = noun.start, words[noun.head]
            if _is_one_of_its_colours(words[noun.head :]):
                continue
            while start > last + 1 and (
                tags[start - 1] == MODIFIER
                or (words[start - 1] == "and" and start > last + 2 and words[start - 2] in COLOURS)
                or words[start - 1] in COLOURS
            ):
                start -= 1
            link = words[last + 1 : start]
            opens = last < 0 and len(link) <= 1
            medium = head in _MEDIA and (opens or words[noun.head + 1 :][:1] == ("of",))
            # The head stands for "tennis player", but not for "hot dog".
            first = noun.head if is_kind_of(noun.lemma, head) else noun.start
            counts = (_COUNTS.get(word) for word in reversed(words[last + 1 : noun.start]))
            things.append(
                Thing(
                    span=(spans[first][0], spans[noun.head][1]),
                    name="person" if noun.lemma == "people" else noun.lemma,
                    phrase=" ".join(words[start : noun.head + 1]),
                    plural=noun.plural,
                    count=next(filter(None, counts), None) if noun.plural else None,
                    scenery=medium or head in _AMBIENT or is_setting(noun.lemma),
                    worn=last >= 0 and len(link) <= 3 and not _WEARING.isdisjoint(link),
                )
            )
            last = noun.head
    return tuple(things)
