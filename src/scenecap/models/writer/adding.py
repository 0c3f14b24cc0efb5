"""Whether a sentence about a part is sound, and says something that the earlier ones lack."""

import re

from scenecap.language.people import is_person
from scenecap.language.support import is_setting
from scenecap.language.wordnet import is_kind_of
from scenecap.models.edges import is_worn
from scenecap.models.evidence import Finding
from scenecap.models.writer.colours import colours_of, miscoloured
from scenecap.models.writer.composing import LEAST_LATER, NEW_WORDS, Composer, substance
from scenecap.models.writer.gate import Sentence, things_of
from scenecap.models.writer.placing import hangs_too_low, places_hold
from scenecap.models.writer.seeds import Seed, interest, is_named_by, narrows, same_kind
from scenecap.results import CONFIDENT

_LEAST_BOX, _LEAST_UNSCORED = 0.13, 0.35
"""Higher than the first caption's, since a part can be left out; more so if the heads missed it."""
_LEAST_AGAIN = 0.35
"""For a closer look, which would describe whatever else is in a doubtful box."""
_LEAST_OTHER_BOX = 0.3
"""For a thing that is not the seed, or every seed would lie on one doubtful desk."""
_LEAST_OTHER = 0.0
"""Both witnesses' log-odds plus the detector's, for a new thing that is not the seed."""
_LEAST_PLACE = 0.0
"""Both witnesses' log-odds for a new setting. It puts any tree in a forest."""
_EMPTY = re.compile(
    r"(?<!there )\bis (an?|about)\b|\b(is|are) ([io]n\.|in the air\b|wearing clothes\.)"
    r"|^An? \w+( and an? \w+)?\.$"
)
"""A definition, a guess at a book, a switch or a place, or the prompt's nouns said back."""
_ONLY_PLACED = re.compile(r" (is|are) (in|on) (an?|the) (\w+ )?\w+\.$")
_PLACING = re.compile(r" (is|are|stands?|hangs?)( hanging)? (in|on|at|from|near|next to) ")
_ON_A_THING = re.compile(r"(in|on) (an?|the) (?!middle|corner|center|side)")
_DEPTH = re.compile(r"\b(background|distance|foreground)\.$")
_HUNG = ("art", "clock", "mirror", "picture", "poster")


def guesses_a_place(sentence: Sentence) -> bool:
    """True of "A rail is in the middle of a park". Boxes can tell only what a thing is on or in."""
    subject, *others = sentence.things
    placing = _PLACING.match(sentence.text, subject.span[1])
    if not placing or is_person(subject.name) or _DEPTH.search(sentence.text):
        return False
    if not (others and _ON_A_THING.match(sentence.text, placing.start(3))):
        return True
    hung = others[0].name == "wall" and any(is_kind_of(subject.name, kind) for kind in _HUNG)
    return (others[0].scenery or others[0].name == "ceiling") and not hung


def is_idle(sentence: Sentence) -> bool:
    """True of "A street is in a city", "A bathroom sink is in a bathroom", and "A man is on a
    table", which he only overlaps.
    """
    if len(sentence.things) < 2 or not (placed := _ONLY_PLACED.search(sentence.text)):
        return False
    subject, *_, place = sentence.things
    if is_person(subject.name):
        return placed[2] == "on" and not place.scenery
    implied = place.scenery and subject.name.startswith(f"{place.name} ")
    return implied or is_setting(subject.name) or subject.name == "ceiling"


def _has_people(composer: Composer) -> bool:
    return any(map(is_person, composer.names_said))


def _looks_closer(composer: Composer, sentence: Sentence, seed: Seed) -> bool:
    """With a truer name, a colour, a material or another thing. "Clean" cannot be checked."""
    first, *others = sentence.findings
    things, new = sentence.things, composer.new_words(sentence)
    # "Held by a person" says nothing after the player who holds it.
    others = [f for f in others if not (is_person(f.thing.name) and _has_people(composer))]
    sure = (f for f in others if f.score >= CONFIDENT and interest(f.thing.name) == 1)
    of_seed = first.thing.name == seed.label and first.score >= _LEAST_AGAIN
    return of_seed and (
        substance(seed.label) <= new
        or not new.isdisjoint(colours_of(first.thing, sentence.text, things))
        or ("make" in new and len(new) >= NEW_WORDS)
        or any(substance(found.thing.name) <= new for found in sure)
    )


def _introduces(composer: Composer, sentence: Sentence, seed: Seed) -> bool:
    mostly_new = 2 * len(composer.new_words(sentence)) >= len(substance(sentence.text))
    # "A woman is wearing a hat" is about the hat, even if all its other words have been said.
    about_it = mostly_new or len(sentence.things) == 2
    return any(
        found.boxed
        and (seed.score or found.score >= _LEAST_UNSCORED)
        and is_named_by(seed, found.thing.name, composer.evidence)
        and (found.thing.name not in composer.names_said or (is_person(seed.label) and mostly_new))
        and all(
            narrows(seed, noun) or (is_setting(noun) and not is_setting(seed.label))
            for noun in composer.graph.named_at(found.place.patches[0])
        )
        for found in sentence.findings[: None if about_it else 1]
    )


def _tells_apart(composer: Composer, sentence: Sentence, seed: Seed) -> bool:
    """Anyone wears a shirt, so it takes a colour; and a team's white shirts are told only once."""
    worn, said = sentence.findings[1:], {thing.phrase for thing in things_of(composer.said)}
    return all(is_worn(found.thing.name) for found in worn) and any(
        colours_of(found.thing, sentence.text, sentence.things)
        and found.thing.phrase not in said
        and not any(map(is_worn, composer.graph.named_at(found.place.patches[0])))
        for found in worn
    )


def _is_guess(composer: Composer, found: Finding, seed: Seed) -> bool:
    """Looking at a part, the writer cannot count, and makes up a table for it to lie on."""
    thing, evidence = found.thing, composer.evidence
    counts = {(said.name, said.count) for said in things_of(composer.said)}
    if thing.count and (thing.name, thing.count) not in counts:
        return True
    if not thing.scenery and found.score < _LEAST_BOX:
        return True
    if is_named_by(seed, thing.name, evidence):
        return False
    new = thing.name not in composer.names_said
    if thing.scenery:
        return new and evidence.odds([thing.name])[0] < _LEAST_PLACE
    if is_person(thing.name) and not _has_people(composer):
        # Their own seed would have come first. This is the wearer of a doll's jacket.
        return True
    return found.score < _LEAST_OTHER_BOX or (
        new and evidence.summed_odds(thing.name) < _LEAST_OTHER
    )


def first_mention(composer: Composer, sentence: Sentence, seed: Seed) -> Finding | None:
    """Its noun for a node that nothing has named yet, whatever else it says."""
    graph, evidence = composer.graph, composer.evidence
    named = (found for found in sentence.findings if is_named_by(seed, found.thing.name, evidence))
    if not seed.score or sentence.draft.vague or not (found := next(named, None)):
        return None
    name = found.thing.name
    kin = (said for said in composer.names_said if same_kind(evidence, name, said))
    taken = [*kin, *graph.named_at(found.place.patches[0])]
    new = name not in composer.names_said and all(narrows(seed, noun) for noun in taken)
    return found if new and not found.thing.scenery else None


def adds(composer: Composer, sentence: Sentence, seed: Seed) -> bool:
    subject, *others = (thing.name for thing in sentence.things)
    if sentence.score < LEAST_LATER or subject in others or _EMPTY.search(sentence.text):
        return False
    # A part that needs a broad word for a guess need not be said at all.
    if sentence.draft.vague or is_idle(sentence):
        return False
    is_news = _looks_closer if seed.named else _tells_apart if seed.side else _introduces
    claims = composer.evidence.sight, sentence.text, sentence.findings
    return (
        not any(_is_guess(composer, found, seed) for found in sentence.findings)
        and is_news(composer, sentence, seed)
        and places_hold(*claims)
        and not hangs_too_low(composer.evidence.sight, sentence.findings)
        and not miscoloured(*claims)
    )
