"""Whether a sentence would say again what its paragraph has said."""

import re
from collections.abc import Collection, Sequence

from scenecap.language.people import is_person
from scenecap.language.wordnet import nouns_match, senses, senses_above
from scenecap.models.evidence import Finding
from scenecap.models.named_graph import NamedGraph
from scenecap.models.writer.colours import colours_of
from scenecap.models.writer.gate import Sentence, things_of

_LISTED = ("in", "on", "at", "wearing", "holding")
"""Sentences that share these are joined into a list."""
_SAID_ONCE = re.compile(r"(background|brick|concrete|leather|metal|plastic|stone|wood)(?:en|s)?")


def _statements(text: str) -> set[tuple[str, ...]]:
    """Each verb with the words on either side, and any mention of the background or a material."""
    words = [word for word in re.findall(r"\w+", text.lower()) if word not in ("a", "an", "the")]
    verbs = {
        (subject, verb, after)
        for subject, verb, after in zip(words, words[1:], words[2:], strict=False)
        if verb in ("is", "are") and after not in _LISTED
    }
    return verbs | {(once[1],) for word in words if (once := _SAID_ONCE.fullmatch(word))}


def _coloured(sentence: Sentence) -> set[str]:
    return {t.name for t in sentence.things if colours_of(t, sentence.text, sentence.things)}


def _placed(sentence: Sentence) -> str | None:
    """Its subject, if that is a thing which it says to be on something."""
    things = sentence.things
    resting = len(things) > 1 and re.search(r"\b(is|are|sits?)( \w+)? on\b", sentence.text)
    return things[0].name if resting and not is_person(things[0].name) else None


def _are_akin(first: str, second: str) -> bool:
    """Whether they are two sorts of one thing. To WordNet even a spoon is a container."""
    kinds = [{s for s, links in senses_above(n).items() if links == 1} for n in (first, second)]
    return bool((kinds[0] & kinds[1]).difference(senses("container")))


def is_renamed(found: Finding, graph: NamedGraph) -> bool:
    """A "television" after "a tv", or a "pan" on the pot. A counter is not the cabinets below."""
    name, patch = found.thing.name, found.place.patches[0]
    if is_person(name):
        return any(map(is_person, graph.named_at(patch)))
    forms = {name, name.split()[0]}
    same = any(nouns_match(form, noun) for form in forms for noun in graph.named_at(patch))
    return same or any(_are_akin(name, noun) for noun in graph.named_over(patch))


def is_echo(name: str, said: Sequence[Sentence]) -> bool:
    """Whether a word has implied the thing: "cloudy" a cloud, but not "train station" a train."""
    head, words = name.rpartition(" ")[2], " ".join(sentence.text for sentence in said)
    in_a_name = any(head in thing.name.split() for thing in things_of(said))
    endings = r"(\w?ed|en|\w?y)" + ("" if in_a_name else "?")
    return bool(re.search(rf"(?i)\b{re.escape(head)}{endings}\b", words))


def _adds_nobody(sentence: Sentence, names: Collection[str]) -> bool:
    """True of "People are in the kitchen" after chefs in one."""
    subject, *others = sentence.things
    there = re.match(r" (is|are) (in|on|at) ", sentence.text[subject.span[1] :])
    known = any(map(is_person, names)) and all(thing.name in names for thing in others)
    return bool(is_person(subject.name) and there and known)


def repeats(said: Sequence[Sentence], graph: NamedGraph, sentence: Sentence) -> bool:
    """By introducing a thing anew, colouring or placing it again, or saying the same of it."""
    names = {thing.name for thing in things_of(said)}
    subject = sentence.findings[0]
    if subject.thing.name in names:
        # "A person" may be one of "the people", but "a computer" adds nothing to "computers".
        anew = not is_person(subject.thing.name) and not sentence.text.startswith(("The ", "One "))
    else:
        anew = bool(graph.named_at(subject.place.patches[0])) or is_echo(subject.thing.name, said)
    coloured, placed = _coloured(sentence), _placed(sentence)
    statements = _statements(sentence.text)
    return (
        anew
        or _adds_nobody(sentence, names)
        or any(f.thing.name not in names and is_renamed(f, graph) for f in sentence.findings)
        or any(coloured & _coloured(earlier) for earlier in said)
        or (placed is not None and placed in map(_placed, said))
        or any(statements & _statements(earlier.text) for earlier in said)
    )
