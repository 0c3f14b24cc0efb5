"""Whether the colours that a sentence gives its things are those that the detector sees."""

import re
from collections.abc import Sequence

from scenecap.language.things import Thing
from scenecap.models.evidence import Finding
from scenecap.vision.sight import Sight

_BASIC = (
    "black", "blue", "brown", "gray", "green", "orange", "pink", "purple", "red", "white", "yellow",
)  # fmt: skip
_MARGIN = 1.25
"""How far a true colour's logit may lie below the best one's. Chosen on Flickr8k's val phrases."""


def colours_of(thing: Thing, text: str, things: Sequence[Thing]) -> list[str]:
    """Those before the noun, and those after its "is" if no other noun follows."""
    words = thing.phrase.removesuffix(thing.name)
    if thing == things[-1] and (stated := re.match(r" (is|are) (.*)", text[thing.span[1] :])):
        words += " " + re.split(r"\b(?:in|on|against|with)\b", stated[2])[0]
    return [word for word in re.findall(r"\w+", words.replace("grey", "gray")) if word in _BASIC]


def colours_hold(sight: Sight, text: str, findings: Sequence[Finding]) -> bool:
    """Of a thing's several colours one is enough, as the detector sees only the main one."""
    things = [found.thing for found in findings]
    for found in findings:
        if found.boxed and (said := colours_of(found.thing, text, things)):
            logits = sight.logits(_BASIC)[:, list(found.place.patches)]
            margins = logits[[*map(_BASIC.index, said)]] - logits.max(0)
            if margins.max() < -_MARGIN:
                return False
    return True
