"""Decide what each link and each loose adjective of a caption is about.

The result keeps the caption's own wording; `parser` puts it in FACTUAL's.
"""

import re
from dataclasses import dataclass, field
from functools import lru_cache

from scenecap.language import wordnet
from scenecap.language.grammar import closed_class, word_set
from scenecap.language.nouns import PLACES
from scenecap.language.phrases import NounPhrase

_CATEGORIES: dict[int | None, str] = {5: "animal", 8: "body", 13: "food"}
_POSITIONS = PLACES | word_set("astride close full midst sides")
_SETTINGS = word_set("air background distance foreground mid-air midair")
# These only introduce another verb: "is trying to catch".
_AUXILIARIES = word_set("appear attempt can could get prepare seem try will would")


@dataclass(slots=True)
class Attachments:
    """Phrases are given by their place in the caption."""

    links: list[tuple[int, str, int]] = field(default_factory=list)
    descriptions: list[tuple[int, str]] = field(default_factory=list)


@lru_cache(1 << 14)
def kind_of(noun: str) -> str:
    """The coarse type that decides attachment and wording."""
    if wordnet.is_kind_of(noun, "person"):
        return "person"
    if any(wordnet.is_kind_of(noun, worn) for worn in ("clothing", "shoe", "glasses", "jewelry")):
        return "clothing"
    if wordnet.is_kind_of(noun, "vehicle"):
        return "thing"
    if any(wordnet.is_kind_of(noun, holder) for holder in ("container", "tableware", "tray")):
        return "container"
    return _CATEGORIES.get(wordnet.noun_category(noun), "thing")


@lru_cache(1 << 16)
def _is_verb(word: str) -> bool:
    if word_class := closed_class(word):
        return word_class == "HAVE"
    counts = wordnet.word_classes(word)
    if word in _POSITIONS or "verb" not in counts:
        return not counts and word.endswith("ing")
    other = max(counts.get("adj", -1), counts.get("adv", -1))
    return wordnet.verb_lemma(word) != word or counts["verb"] > other


@lru_cache(1 << 16)
def _is_adverb(word: str) -> bool:
    if word_class := closed_class(word):
        return word_class == "ADV"
    counts = wordnet.word_classes(word)
    return word not in _POSITIONS and "adv" in counts and counts["adv"] == max(counts.values())


def ongoing(word: str) -> str:
    """A present-tense verb as its participle, so that "a dog runs" is "a dog running"."""
    lemma = wordnet.verb_lemma(word)
    if not _is_verb(word) or _is_participle(word) or "adj" in wordnet.word_classes(word):
        return word
    if re.fullmatch(r"[^aeiou]*[aeiou][^aeiouwxy]", lemma):
        return f"{lemma}{lemma[-1]}ing"
    return re.sub(r"(?<!e)e$", "", re.sub(r"ie$", "y", lemma)) + "ing"


def _is_participle(verb: str) -> bool:
    return wordnet.verb_lemma(verb) != verb and not verb.endswith("s")


def _is_description(word: str) -> bool:
    if closed_class(word) or word in _POSITIONS or wordnet.verb_lemma(word) in _AUXILIARIES:
        return False
    return not _is_adverb(word)


def _split_link(words: list[str]) -> tuple[str, list[str], list[str]]:
    """A link's last verb, the prepositions after it, and the words that are neither."""
    words = [word for word in words if not _is_adverb(word)]
    end = len(words)
    while end and (closed_class(words[end - 1]) == "PREP" or words[end - 1] in _POSITIONS):
        end -= 1
    if end and _is_verb(words[end - 1]):
        return words[end - 1], words[end:], words[: end - 1]
    return "", words[end:], words[:end]


class _Reader:
    """Walks a caption from left to right, remembering the clause it is in."""

    def __init__(self, phrases: list[NounPhrase]) -> None:
        self.phrases = phrases
        self.found = Attachments()
        self.subjects = [0]
        self.latest = [0]
        """The last phrase, with those joined to it by "and"."""
        self.relation: tuple[list[int], str] | None = None
        """The subjects and predicate that led to `latest`."""
        self.action: tuple[list[int], str] | None = None
        """The clause's last verb and who does it."""

    def _is(self, index: int, *kinds: str) -> bool:
        return kind_of(self.phrases[index].word) in kinds

    def _nearest_being(self) -> list[int]:
        beings = [i for i in range(self.latest[-1] + 1) if self._is(i, "person", "animal")]
        return self.subjects if not beings or beings[-1] in self.subjects else beings[-1:]

    def _doer(self, verb: str, before: list[str]) -> list[int]:
        """Who does a verb, or is described by an adjective, that comes after the words `before`."""
        classes = [closed_class(word) for word in before]
        if "who" in before:
            return self._nearest_being()
        if "REL" in classes:
            return self.latest
        if {"AND", "SUB"}.intersection(classes):
            return self.action[0] if self.action else self.subjects
        if "BE" in classes or (verb and not _is_participle(verb)):
            return self.subjects
        if self._is(self.latest[-1], "person", "animal"):
            accompanies = self.relation and self.relation[1] in ("with", "on", "in")
            return self.subjects if accompanies and not self.action else self.latest
        active = verb.endswith("ing") or wordnet.verb_lemma(verb) == "dress"
        if active and (self._is(self.subjects[0], "person", "animal") or not self.action):
            return self._nearest_being() if verb == "wearing" else self.subjects
        return self.latest

    def _holder(self, prepositions: list[str], before: list[str], index: int) -> list[int]:
        """What a preposition without a verb attaches to."""
        if before:
            return self._doer("", before)
        if self._is(self.latest[-1], "person") and self.relation != (self.subjects, "with"):
            return self.latest
        if self._is(index, "clothing") and prepositions in (["in"], ["with"]):
            return self._nearest_being()
        if self.relation and self.phrases[self.latest[-1]].word in _SETTINGS:
            return self.relation[0]
        if prepositions == ["with"]:
            companion = self._is(index, "person", "animal", "body")
            return self.action[0] if self.action and companion else self.latest
        if self.relation and not self._is(index, "body"):
            subjects, predicate = self.relation
            if self._is(self.latest[-1], "clothing", "body") or (
                predicate == "with" and self.phrases[index].word not in _SETTINGS
            ):
                return subjects
            if self.action and self._is(subjects[0], "person", "animal"):
                return subjects
        return self.latest

    def _describe(self, words: list[str]) -> None:
        for position, word in enumerate(words):
            if _is_description(word):
                doers = self._doer(word if _is_verb(word) else "", words[:position])
                self.found.descriptions += [(doer, ongoing(word)) for doer in doers]

    def _relate(self, subjects: list[int], predicate: str, index: int) -> None:
        self.found.links += [(s, predicate, index) for s in subjects if s != index]
        self.relation = (subjects, predicate)

    def _start_clause(self, index: int) -> None:
        self.subjects, self.latest, self.relation, self.action = [index], [index], None, None

    def _coordinate(self, index: int, following: list[str]) -> None:
        """After "and" or a lost comma: one more of the same, or the subject of a new clause."""
        word = following[0] if following else ""
        has_verb = closed_class(word) == "BE" or (_is_verb(word) and not word.endswith("ed"))
        being = self._is(index, "person", "animal")
        if self.relation is None and self.action is None:
            self.subjects = self.latest = [*self.latest, index]
        elif being and not self._is(self.latest[-1], "person", "animal") and not self.action:
            self.subjects, self.latest, self.relation = [*self.subjects, index], [index], None
        elif self.relation is None or (
            (self.action and has_verb and (being or not _is_participle(word)))
            and not self._is(index, "clothing")
        ):
            self._start_clause(index)
        else:
            self._relate(*self.relation, index)
            self.latest = [*self.latest, index]

    def _follow_verb(self, verb: str, prepositions: list[str], rest: list[str], index: int) -> None:
        doers = self._doer(verb, rest)
        # Only the "-ed" of a passive is kept: "covered with" differs from "covers".
        passive = prepositions and _is_participle(verb) and not verb.endswith("ing")
        lemma = wordnet.verb_lemma(verb)
        if lemma != "wear" and not passive:
            self.action = (doers, lemma)
        self._relate(doers, " ".join([verb if passive else lemma, *prepositions]), index)

    def _follow_pronoun(self, words: list[str]) -> list[str]:
        """Read "a plate with food on it" as food on plate, and return the words after it."""
        for position, word in enumerate(words):
            if word in ("it", "them", "him") and position:
                verb, prepositions, _ = _split_link(words[:position])
                if self.relation and prepositions:
                    holders, predicate = self.relation
                    if predicate in ("with", "have"):
                        stated = {(h, predicate, i) for h in holders for i in self.latest}
                        self.found.links = [x for x in self.found.links if x not in stated]
                    name = " ".join([wordnet.verb_lemma(verb), *prepositions]).strip()
                    self.found.links += [(i, name, holders[0]) for i in self.latest]
                return words[position + 1 :]
        return words

    def read(self, index: int, source: int, following: list[str]) -> None:
        """Attach phrase `index` by the link of phrase `source`: in "on a man's head", its owner."""
        link = self._follow_pronoun(self.phrases[source].link)
        if link == ["of"]:
            self.found.links.append((self.latest[-1], "of", index))
            return
        verb, prepositions, rest = _split_link(link)
        if not verb or "to" not in rest:
            self._describe(rest)
        if verb:
            self._follow_verb(verb, prepositions, rest, index)
        elif prepositions == ["as"] and following and _is_verb(following[0]):
            self._start_clause(index)
        elif prepositions:
            self._relate(self._holder(prepositions, rest, index), " ".join(prepositions), index)
        elif link and closed_class(link[-1]) in ("SUB", "REL", "BE"):
            self._start_clause(index)
        else:
            self._coordinate(index, following)
            return
        self.latest = [index]

    def finish(self, words: list[str]) -> None:
        self._describe(self._follow_pronoun(words))

    def add_owner(self, index: int) -> None:
        """Read "his hand" as the subject's."""
        owners = [i for i in self.subjects if i < index]
        if owners and self.phrases[index].possessed and self._is(index, "body"):
            self.found.links.append((owners[0], "'s", index))


def attach(phrases: list[NounPhrase], ending: list[str]) -> Attachments:
    """`ending` holds the words after the last phrase."""
    reader = _Reader(phrases)
    followers = [*(phrase.link for phrase in phrases[1:]), ending]
    source = 0
    for index, following in enumerate(followers[: len(phrases)]):
        if following == ["'s"] and index + 1 < len(phrases):
            reader.found.links.append((index, "'s", index + 1))
            continue
        if source:
            reader.read(index, source, following)
            reader.add_owner(index)
        else:
            reader.subjects = reader.latest = [index]
        source = index + 1
    if phrases:
        reader.finish(ending)
    return reader.found
