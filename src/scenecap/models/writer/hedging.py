"""Saying less than a draft does: a broader word for a guess, or only the draft's beginning."""

import re
from collections.abc import Collection, Iterator
from dataclasses import replace

from scenecap.language.inflection import article, plural
from scenecap.language.things import Thing, find_things
from scenecap.language.wordnet import is_kind_of, is_noun, noun_category
from scenecap.models.evidence import Evidence
from scenecap.models.writer.search import Draft

_ANIMALS, _ARTIFACTS, _FOODS = 5, 6, 13
_KINDS = {
    "bird": _ANIMALS,
    "insect": _ANIMALS,
    "animal": _ANIMALS,
    "musical instrument": _ARTIFACTS,
    "fruit": _FOODS,
}
"""Kinds whose members look alike, and whose own name still tells a reader something. Each has
its WordNet category, which keeps a word to its main sense: a "mouse pad" is no animal."""
_GUESS, _HESITANT = 0.2, -1.5
_UNFINISHED = re.compile(r"(?i)\b(between|both|either|puts?|putting|places|placing)\b")


def _kind_of(name: str) -> str | None:
    category = noun_category(name)
    kinds = (kind for kind, own in _KINDS.items() if own == category and is_kind_of(name, kind))
    kind = next(kinds, None)
    return None if kind is None or is_kind_of(kind, name) else kind


def certainty(draft: Draft, thing: Thing, evidence: Evidence) -> float:
    """That a thing is of just this kind. Both witnesses say yes to a near miss, but less firmly."""
    words = " ".join(thing.phrase.split()[-len(thing.name.split()) :])
    # A "baby zebra" is as sure as its zebra.
    name = thing.name if is_noun(thing.name) else thing.name.rpartition(" ")[2]
    evidence.odds([name])
    detected = float(evidence.sight.logits([name]).max())
    # A word may be unlikely only because the sentence could have gone on to another thing.
    chosen = max(draft.log_prob_of(words), _HESITANT)
    return chosen + (evidence.answers[name] + detected) / 2


def broadened(draft: Draft, evidence: Evidence, trusted: Collection[str] = ()) -> Draft:
    """With "an animal" for a "porcupine" that was a guess."""
    text = draft.text
    for thing in reversed(find_things(text)):
        kind = thing.name not in trusted and not thing.scenery and _kind_of(thing.name)
        if kind and certainty(draft, thing, evidence) < _GUESS:
            words = rf"(?i)(\ban? )?(\S+ ){{{thing.name.count(' ')}}}\S+$"
            if found := re.search(words, text[: thing.span[1]]):
                # "Goldfish" and "deer" are one only if the word before them says so.
                alone = re.search(rf"(?i)\b(an?|one|the) {re.escape(thing.phrase)}$", found.string)
                unmarked = plural(thing.name) == thing.name or thing.name.endswith("fish")
                several = thing.plural or (unmarked and not alone)
                word = plural(kind) if several else kind
                new = f"{article(word)} {word}" if found[1] else word
                new = new.capitalize() if found[0][0].isupper() and not found.start() else new
                text = text[: found.start()] + new + text[thing.span[1] :]
    return draft if text == draft.text else replace(draft, text=text, vague=True)


def beginnings(draft: Draft) -> Iterator[Draft]:
    """The draft up to each of its things that ends a phrase, longest first."""
    for thing in reversed(find_things(draft.text)[:-1]):
        text, rest = draft.text[: thing.span[1]], draft.text[thing.span[1] :]
        if not re.match(r"['’]| of\b", rest) and not _UNFINISHED.search(text):
            yield replace(draft, text=text + ".")


def closed(text: str) -> str:
    """With an "and" in a list that ended early: "A backpack, a phone."."""
    things = find_things(text)
    if len(things) < 2:
        return text
    before, final = (thing.name for thing in things[-2:])
    # "A poodle, a dog" and a word that needs explaining are one thing each.
    if not is_noun(before) or is_kind_of(before, final) or is_kind_of(final, before):
        return text
    head, last = text[: things[-2].span[1]], text[things[-2].span[1] :]
    listed = re.fullmatch(rf"(?i),( an?| some)? {re.escape(things[-1].phrase)}\.", last)
    return f"{head} and{last[1:]}" if listed else text
