"""Split a caption into the noun phrases that name objects, and the words that link them."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from scenecap.language import wordnet
from scenecap.language.grammar import COLOURS, closed_class, word_set
from scenecap.language.nouns import PICTURES, PLACES, QUANTIFIERS
from scenecap.language.tagger import HEAD, MODIFIER, tag

_MEASURES = QUANTIFIERS - {"body"} | PICTURES | word_set("area bit expanse part section view")
_POSITIONS = PLACES | word_set("midst")
_NO_OBJECT = word_set("close color front full high indoors left more open other outdoors right")


@dataclass(slots=True)
class NounPhrase:
    head: int
    word: str
    """The head's lemma."""
    link: list[str]
    """The words since the previous phrase, without articles: "is", "on", "top", "of"."""
    modifiers: list[str] = field(default_factory=list)
    """Numbers, adjectives and compound words before the head, in order."""
    possessed: bool = False
    """Whether it starts with "his", "her", "its" or "their"."""


def _start(tokens: Sequence[str], tags: list[int], head: int, limit: int) -> int:
    """Where the phrase that ends at `head` starts, at `limit` or later."""
    start = head
    while start > limit:
        word_class = closed_class(tokens[start - 1])
        coordinated = (
            word_class == "AND"
            and limit < start - 1 < head - 1
            and (tags[start - 2] == MODIFIER or {tokens[start - 2], tokens[start]} <= COLOURS)
        )
        if coordinated:
            start -= 2
        elif tags[start - 1] == MODIFIER or word_class == "NUM":
            start -= 1
        else:
            return start - (word_class == "DET")
    return start


def _names_no_object(tokens: Sequence[str], head: int, has_article: bool) -> bool:
    word = tokens[head]
    if word in COLOURS:
        return word != "orange" or not has_article
    return word in _NO_OBJECT or (head > 0 and (tokens[head - 1], word) == ("on", "top"))


def split_phrases(tokens: Sequence[str]) -> tuple[list[NounPhrase], list[str]]:
    """The phrases in order, and the words after the last one."""
    tags = tag(tokens)
    phrases: list[NounPhrase] = []
    link: list[str] = []
    measures: list[str] = []
    position = 0
    for head in (index for index, value in enumerate(tags) if value == HEAD):
        start = _start(tokens, tags, head, position)
        has_article = closed_class(tokens[start]) == "DET"
        if _names_no_object(tokens, head, has_article):
            continue
        link += [token for token in tokens[position:start] if closed_class(token) != "DET"]
        modifiers = [t for t in tokens[start:head] if closed_class(t) not in ("DET", "AND")]
        word, position = wordnet.noun_lemma(tokens[head]), head + 1
        if tuple(tokens[position : position + 1]) == ("of",) and HEAD in tags[position:]:
            if word in _POSITIONS and link and closed_class(link[-1]) == "PREP":
                link += [*(m for m in modifiers if m in _POSITIONS), tokens[head]]
                continue
            if word in _MEASURES or (word == "body" and "water" in tokens[position:]):
                # "two large slices of pizza" is pizza, with the rest as its attributes.
                measures = [] if word in PICTURES else [*measures, *modifiers, f"{word} of"]
                position += 1
                continue
        possessed = tokens[start] in ("his", "her", "its", "their")
        phrases.append(NounPhrase(head, word, link, measures + modifiers, possessed))
        link, measures = [], []
    return phrases, link + [t for t in tokens[position:] if closed_class(t) != "DET"]
