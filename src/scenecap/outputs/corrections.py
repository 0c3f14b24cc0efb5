"""Fit a caption's spans to its text again, after someone has corrected the text by hand."""

import re
from collections import defaultdict
from dataclasses import replace
from itertools import pairwise, product

from scenecap.outputs.text import marked_nouns
from scenecap.results import Caption, Grounding, Unsupported

# Not `\w`, as scripts without spaces have a word's neighbours right beside it.
_LETTER = "[A-Za-zÀ-ÖØ-öø-ÿ]"


def _fits(noun: Grounding | Unsupported, text: str) -> bool:
    start, end = noun.span
    whole = 0 <= start < end <= len(text) and not re.match(_LETTER * 2, text[end - 1 :])
    return whole and text[start:end].lower() == noun.word.lower()


def _paired(old: list[int], new: list[int]) -> dict[int, int]:
    """For one word's old and new starts, which index of `new` each index of `old` moves to."""
    if len(old) == len(new):
        return {index: index for index in range(len(old))}
    pairs: dict[int, int] = {}
    choices = product(range(len(old)), range(len(new)))
    for before, after in sorted(choices, key=lambda pair: abs(old[pair[0]] - new[pair[1]])):
        if before not in pairs and after not in pairs.values():
            pairs[before] = after
    return pairs


def realigned(caption: Caption) -> Caption:
    """Each boxed or unsupported word moves to where it now stands, or is dropped if it is gone."""
    nouns, text = marked_nouns(caption), caption.text
    boxed = sorted(grounding.span for grounding in caption.groundings)
    if all(_fits(noun, text) for noun in nouns) and all(a[1] <= b[0] for a, b in pairwise(boxed)):
        return caption
    by_word: dict[str, list[Grounding | Unsupported]] = defaultdict(list)
    for noun in nouns:
        by_word[noun.word.lower()].append(noun)
    moved: list[Grounding | Unsupported] = []
    # The longest first, so that "ball" does not take the end of "tennis ball".
    for word in sorted(filter(None, by_word), key=len, reverse=True):
        places = [
            found
            for found in re.finditer(f"(?<!{_LETTER}){re.escape(word)}(?!{_LETTER})", text, re.I)
            if not any(found.start() < n.span[1] and n.span[0] < found.end() for n in moved)
        ]
        own = by_word[word]
        pairs = _paired([noun.span[0] for noun in own], [found.start() for found in places])
        moved += [
            replace(own[a], word=places[b][0], span=places[b].span()) for a, b in pairs.items()
        ]
    moved.sort(key=lambda noun: noun.span)
    return replace(
        caption,
        groundings=tuple(noun for noun in moved if isinstance(noun, Grounding)),
        unsupported=tuple(noun for noun in moved if isinstance(noun, Unsupported)),
    )
