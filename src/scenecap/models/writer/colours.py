"""Whether the colours that a sentence gives its things are those that the detector sees."""

import re
from collections.abc import Sequence

from scenecap.language.inflection import article
from scenecap.language.things import Thing
from scenecap.models.evidence import Finding
from scenecap.vision.sight import Sight

_BASIC = (
    "black", "blue", "brown", "gray", "green", "orange", "pink", "purple", "red", "white", "yellow",
)  # fmt: skip
_SHADE = rf"(?:(?:bright|dark|light|pale) )?(?:{'|'.join(_BASIC)}|grey)"
_SHADES = re.compile(rf"(?i)(\ban? )?\b{_SHADE}(?:(?:,|,? and) {_SHADE})* (?!and\b)(?=(\w+))")
_MARGIN = 0.75
"""How far a colour's logit may lie below the best one's. Beyond it, half of the writer's colours
were wrong on validation photos."""


def _start(thing: Thing) -> int:
    """Of its adjectives."""
    return thing.span[1] - len(thing.phrase)


def colours_of(thing: Thing, text: str, things: Sequence[Thing]) -> list[str]:
    """Those before the noun, and those after its "is" as far as the next thing's words."""
    words = thing.phrase.removesuffix(thing.name)
    end = next((_start(later) for later in things if later.span > thing.span), None)
    if stated := re.match(r" (is|are) (.*)", text[thing.span[1] : end]):
        words += " " + re.split(r"\b(?:in|on|against|with)\b", stated[2])[0]
    return [word for word in re.findall(r"\w+", words.replace("grey", "gray")) if word in _BASIC]


def miscoloured(sight: Sight, text: str, findings: Sequence[Finding]) -> list[Thing]:
    """Of a thing's several colours one is enough, as the detector sees only the main one."""
    things, wrong = [found.thing for found in findings], []
    for found in findings:
        if found.boxed and (said := colours_of(found.thing, text, things)):
            logits = sight.logits(_BASIC)[:, list(found.place.patches)]
            margins = logits[[*map(_BASIC.index, said)]] - logits.max(0)
            wrong += [found.thing] * bool(margins.max() < -_MARGIN)
    return wrong


def uncoloured(text: str, things: Sequence[Thing]) -> str:
    """Without the colours that stand before these things."""
    for thing in reversed(things):
        before = _SHADES.finditer(text, 0, thing.span[1])
        if found := next((shades for shades in before if shades.end() > _start(thing)), None):
            rest = f"{article(found[2])} " * bool(found[1]) + text[found.end() :]
            rest = rest[0].upper() + rest[1:] if found[0][0].isupper() else rest
            text = text[: found.start()] + rest
    return text
