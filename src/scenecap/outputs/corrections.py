"""Fit a caption's spans to its text again, after someone has corrected the text by hand."""

import re
from collections import defaultdict
from dataclasses import replace
from itertools import pairwise, product

from scenecap.language.claims import spans_overlap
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
    nouns: list[Grounding | Unsupported] = [*caption.groundings, *caption.unsupported]
    text = caption.text
    boxed = sorted(grounding.span for grounding in caption.groundings)
    if all(_fits(noun, text) for noun in nouns) and all(a[1] <= b[0] for a, b in pairwise(boxed)):
        return caption
    by_word: dict[str, list[Grounding | Unsupported]] = defaultdict(list)
    for noun in nouns:
        by_word[noun.word.lower()].append(noun)
    moves: list[tuple[Grounding | Unsupported, re.Match[str]]] = []
    # The longest first, so that "ball" does not take the end of "tennis ball".
    for word in sorted(filter(None, by_word), key=len, reverse=True):
        own = by_word[word]
        # But a boxed noun that stood among unsupported words may still do so.
        taken = [
            found.span()
            for other, found in moves
            if not any(
                type(n) is not type(other) and spans_overlap(n.span, other.span) for n in own
            )
        ]
        places = [
            found
            for found in re.finditer(f"(?<!{_LETTER}){re.escape(word)}(?!{_LETTER})", text, re.I)
            if not any(spans_overlap(found.span(), span) for span in taken)
        ]
        marks = {(noun.span[0], type(noun)): noun for noun in own}
        starts = sorted({start for start, _ in marks})
        for a, b in _paired(starts, [found.start() for found in places]).items():
            moves += [(noun, places[b]) for noun in marks.values() if noun.span[0] == starts[a]]
    moved = [replace(noun, word=found[0], span=found.span()) for noun, found in moves]
    moved.sort(key=lambda noun: noun.span)
    return replace(
        caption,
        groundings=tuple(noun for noun in moved if isinstance(noun, Grounding)),
        unsupported=tuple(noun for noun in moved if isinstance(noun, Unsupported)),
    )
