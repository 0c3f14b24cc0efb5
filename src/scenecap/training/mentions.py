"""A reference caption's words, its nouns, and the boxes that people gave those nouns."""

from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate
from typing import TypeAlias

from scenecap.datasets.scenes import Phrase, Reference, Scene
from scenecap.language.nouns import Noun, find_nouns
from scenecap.language.vocabulary import caption_words


@dataclass(frozen=True, slots=True)
class ReferenceNoun:
    noun: Noun
    phrase: Phrase | None
    """The boxed phrase that this noun heads."""


ParsedReference: TypeAlias = tuple[list[str], list[ReferenceNoun]]


@lru_cache(1 << 16)
def _token_count(word: str) -> int:
    return len(caption_words(word))


def read_mentions(reference: Reference) -> ParsedReference:
    words = caption_words(reference.text)
    nouns = find_nouns(words)
    heads: dict[int, Phrase] = {}
    if reference.phrases:
        starts = [0, *accumulate(map(_token_count, reference.text.split()))]
        # Where a word's tokens depend on its neighbours, the phrases cannot be placed.
        for phrase in reference.phrases if starts[-1] == len(words) else ():
            inside = range(starts[phrase.start], starts[phrase.end])
            # "two dogs of one breed" is about its first noun, but "a man 's hand" is not.
            own = (
                n.head
                for n in nouns
                if n.head in inside and "'s" not in words[n.head + 1 : n.head + 2]
            )
            if phrase.boxes and (head := next(own, None)) is not None:
                heads[head] = phrase
    return words, [ReferenceNoun(noun, heads.get(noun.head)) for noun in nouns]


def read_captions(scene: Scene) -> list[ParsedReference]:
    return [read_mentions(reference) for reference in scene.references]
