"""Whether a sentence would say again what its paragraph has said."""

import re
from collections.abc import Sequence

from scenecap.language.people import is_person
from scenecap.language.wordnet import nouns_match
from scenecap.models.evidence import Finding
from scenecap.models.named_graph import NamedGraph
from scenecap.models.writer.colours import colours_of
from scenecap.models.writer.gate import Sentence, things_of

_LISTED = ("in", "on", "at", "wearing", "holding")
"""Sentences that share these are joined into a list."""


def _statements(text: str) -> set[tuple[str, ...]]:
    """Each verb with the words on either side, and any mention of the background."""
    words = [word for word in re.findall(r"\w+", text.lower()) if word not in ("a", "an", "the")]
    verbs = {
        (subject, verb, after)
        for subject, verb, after in zip(words, words[1:], words[2:], strict=False)
        if verb in ("is", "are") and after not in _LISTED
    }
    return verbs | {(word,) for word in words if word == "background"}


def _coloured(sentence: Sentence) -> set[str]:
    return {t.name for t in sentence.things if colours_of(t, sentence.text, sentence.things)}


def _placed(sentence: Sentence) -> str | None:
    """Its subject, if that is a thing which it says to be on something."""
    things = sentence.things
    resting = len(things) > 1 and re.search(r"\b(is|are|sits?)( \w+)? on\b", sentence.text)
    return things[0].name if resting and not is_person(things[0].name) else None


def _is_renamed(found: Finding, graph: NamedGraph) -> bool:
    """A "television" after "a tv". A counter may share its box with cabinets, and is not them."""
    name = found.thing.name
    return any(
        nouns_match(name, noun) or (is_person(name) and is_person(noun))
        for noun in graph.named_at(found.place.patches[0])
    )


def repeats(said: Sequence[Sentence], graph: NamedGraph, sentence: Sentence) -> bool:
    """By introducing a thing anew, colouring or placing it again, or saying the same of it."""
    names = {thing.name for thing in things_of(said)}
    subject, *others = sentence.findings
    if subject.thing.name in names:
        # "A person" may be one of "the people", but "a computer" adds nothing to "computers".
        anew = not is_person(subject.thing.name) and not sentence.text.startswith("The ")
    else:
        anew = bool(graph.named_at(subject.place.patches[0]))
    coloured, placed = _coloured(sentence), _placed(sentence)
    statements = _statements(sentence.text)
    return (
        anew
        or any(found.thing.name not in names and _is_renamed(found, graph) for found in others)
        or any(subject.thing.name in coloured & _coloured(earlier) for earlier in said)
        or (placed is not None and placed in map(_placed, said))
        or any(statements & _statements(earlier.text) for earlier in said)
    )
