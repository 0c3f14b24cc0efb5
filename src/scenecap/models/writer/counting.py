"""A caption's numbers, which are said only if the writer counts the same when it is asked."""

import re
from collections.abc import Callable, Sequence

from scenecap.language.things import Thing

_NUMBER = r"(?i)\b(?:two|three|four|five|six) (?={}$)"
_LEAST_CHANCE = 0.7
"""Writing a caption, it says "two" of almost any few. Asked, it hesitates where that is wrong."""


def uncounted(text: str, things: Sequence[Thing], chance: Callable[[str, int], float]) -> str:
    """Without the numbers that are in doubt. `chance` is that there are so many of a noun."""
    for thing in reversed(things):
        found = re.search(_NUMBER.format(re.escape(thing.phrase)), text[: thing.span[1]])
        if found and thing.count and chance(thing.phrase.split()[-1], thing.count) < _LEAST_CHANCE:
            rest = text[found.end() :]
            rest = rest[0].upper() + rest[1:] if found[0][0].isupper() else rest
            text = text[: found.start()] + rest
    return text
