"""What a caption claims: its sentences, their words, and the things that they say are there."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import TypeAlias

from scenecap.language.grammar import COLOURS, closed_class
from scenecap.language.nouns import is_plural, may_be_visible
from scenecap.language.things import Thing, find_things
from scenecap.language.wordnet import is_physical, noun_lemma, word_classes

Span: TypeAlias = tuple[int, int]

_MODEL_TOKEN = re.compile(r"<[^<>\s]+>|\[(?:CLS|SEP|PAD|UNK|MASK|BOS|EOS)\]|\b(?:start|end)seq\b")
# A very long sentence is read in pieces, which bounds the time and memory that it takes.
_SENTENCE = re.compile(
    r"""\w.{0,239}?(?:[.!?]+["”]?(?=\s|$)|(?=\s*$))|\w.{0,239}\b|\w{240}""", re.M
)
_WORD = re.compile(r"\w+(?:['’-]\w+)*")
_DENIAL = re.compile(r"(?i)\b(?:without|no|not|neither|nor|never|lack(?:s|ing)?)\b|n['’]t\b")
_LISTING = re.compile(r"(?i),? (?:or|nor|and)\b|,(?=[^.]*\bn?or\b)")


@dataclass(frozen=True)
class Claims:
    """One sentence. Spans index its own text."""

    text: str
    """The sentence as it was written, but with a capital and a full stop."""
    offset: int
    """Where it begins in the caption."""
    words: tuple[Span, ...]
    things: tuple[Thing, ...]


def spans_overlap(first: Span, second: Span) -> bool:
    return first[0] < second[1] and second[0] < first[1]


def _passed_over(text: str, things: tuple[Thing, ...]) -> list[Thing]:
    """Nouns that the tagger took for something else, or that WordNet calls abstract: "gift"."""
    found = []
    for match in _WORD.finditer(text):
        word, classes = match[0].lower(), word_classes(match[0].lower())
        known = any(t.span[0] <= match.start() < t.span[1] or word in t.phrase for t in things)
        counted = re.search(r"(?i)\b(an?|the|two|three|some) ([\w-]+ )?$", text[: match.start()])
        mainly_noun = "noun" in classes and classes["noun"] >= max(classes.values())
        if known or closed_class(word) or word in COLOURS or not (counted and mainly_noun):
            continue
        if may_be_visible(word) and not text.startswith(" of ", match.end()):
            name = noun_lemma(word)
            found.append(
                Thing(match.span(), name, word, is_plural(word), scenery=not is_physical(name))
            )
    return found


def _denied(text: str, things: list[Thing]) -> list[Span]:
    """The spans from each denial to the end of its nouns: "without a fork or knife"."""
    spans = []
    for denial in _DENIAL.finditer(text):
        end = denial.end()
        for thing in (thing for thing in things if thing.span[0] >= denial.end()):
            between = text[end : thing.span[0]]
            joined = _LISTING.match(text, end) if end > denial.end() else "," not in between
            # "No shirt and a hat" has a hat.
            if not joined or len(between.split()) > 4 or re.match(",? and (?!no )", between):
                break
            end = thing.span[1]
        spans.append((denial.start(), end))
    return spans


@lru_cache(1 << 12)
def claims_of(caption: str, start: int = 0) -> tuple[Claims, ...]:
    """The sentences from character `start` on. A denial or a model's own token claims nothing."""
    blanked, sentences = _MODEL_TOKEN.sub(lambda token: " " * len(token[0]), caption), []
    for match in _SENTENCE.finditer(blanked, start):
        text = match[0][0].upper()[0] + match[0][1:].rstrip()
        text += "" if text.rstrip('"”')[-1] in ".!?" else "."
        things = [*find_things(text), *_passed_over(text, find_things(text))]
        things.sort(key=lambda thing: thing.span)
        denied = _denied(text, things)

        def claimed(span: Span, denied: list[Span] = denied) -> bool:
            return not any(spans_overlap(span, other) for other in denied)

        if words := tuple(filter(claimed, (word.span() for word in _WORD.finditer(text)))):
            there = tuple(thing for thing in things if claimed(thing.span))
            sentences.append(Claims(text, match.start(), words, there))
    return tuple(sentences)
