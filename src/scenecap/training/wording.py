"""A dataset's fixed wording, such as a trigger word or "Archive print showing".

It parses as a noun but names nothing in the photo, so the evidence filter would never pass it.
"""

from collections import Counter
from collections.abc import Container, Sequence
from dataclasses import replace

from scenecap.language.grammar import closed_class, word_set
from scenecap.language.nouns import Noun
from scenecap.language.support import Labels
from scenecap.training.mentions import ParsedReference

_FRAMING = word_set("of showing depicting")
_ADJECTIVES = 2


def _frames(words: Sequence[str], noun: Noun) -> bool:
    """True of "ohwx, a dog" and "a cyanotype of a dog", but not of "a small centrifuge"."""
    before = words[max(noun.start - _ADJECTIVES - 1, 0) : noun.start]
    counted = next(filter(None, map(closed_class, reversed(before))), None) in ("DET", "NUM")
    following = words[noun.head + 1 : noun.head + 2]
    return not (counted or noun.plural) or not _FRAMING.isdisjoint(following)


def fixed_wording(captions: Sequence[ParsedReference], labels: Labels) -> set[str]:
    """The nouns that frame more than half of the captions, and are no label."""
    counts = Counter(
        lemma
        for words, mentions in captions
        for lemma in {m.noun.lemma for m in mentions if _frames(words, m.noun)}
    )
    common = (lemma for lemma, count in counts.items() if 2 * count > len(captions))
    return {lemma for lemma in common if labels.exactly(lemma) is None}


def as_plain_words(caption: ParsedReference, wording: Container[str]) -> ParsedReference:
    """Each of these nouns becomes one plain word, so that no part of it implies a thing."""
    words, kept, shift = list(caption[0]), [], 0
    for mention in caption[1]:
        start, head = mention.noun.start - shift, mention.noun.head - shift
        if mention.noun.lemma in wording:
            words[start : head + 1] = [" ".join(words[start : head + 1])]
            shift += head - start
        else:
            kept.append(replace(mention, noun=replace(mention.noun, start=start, head=head)))
    return words, kept
