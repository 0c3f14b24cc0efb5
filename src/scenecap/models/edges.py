"""Whether two things and their boxes allow a relation. The word lists are model-labelled."""

from scenecap.graph.boxes import Box, box_area, box_intersection
from scenecap.language.grammar import word_set
from scenecap.language.people import is_person
from scenecap.language.support import is_part, is_setting
from scenecap.language.wordnet import is_kind_of

_WORN = ("clothing", "footwear", "headdress", "glasses", "jewelry", "bag", "watch", "headphones")
_WORN_TOO = word_set("collar harness helmet leash mask ski skate vest")
_RIDDEN = ("animal", "vehicle", "board", "ski", "sled", "wave", "boat")
_BY_PEOPLE = word_set("holding using throwing hitting kicking riding taking swing")
_BY_THINGS = word_set("hanging made surrounding standing sitting flying")
_SUPPORT = ("on", "on top of", "standing on top of", "sitting on top of")


def _kind(noun: str, kinds: tuple[str, ...]) -> bool:
    return any(is_kind_of(noun, kind) for kind in kinds)


def is_worn(noun: str) -> bool:
    return _kind(noun, _WORN) or noun.rpartition(" ")[2] in _WORN_TOO


def _things_allow(subject: str, predicate: str, target: str) -> bool:
    verb, person = predicate.split()[0], is_person(subject)
    alive = person or is_kind_of(subject, "animal")
    if verb == "wearing":
        return alive and is_worn(target) and not is_person(target)
    if verb == "riding":
        return person and _kind(target, _RIDDEN) and not is_person(target)
    if verb in _BY_PEOPLE:
        return (person or subject == "hand") and not is_setting(target)
    if verb in ("eating", "drinking"):
        return alive and _kind(target, ("food", "plant", "water", "container"))
    if predicate in (*_SUPPORT, "in", "has") and is_person(target):
        return predicate == "on" and (is_part(subject) or _kind(subject, _WORN))
    return alive or not verb.endswith("ing") or verb in _BY_THINGS


def _boxes_allow(subject: Box, predicate: str, target: Box) -> bool:
    (ax1, ay1, ax2, ay2), (bx1, by1, bx2, by2) = subject, target
    shared = box_intersection(subject, target)[0, 0]
    touching = min(ax2, bx2) - max(ax1, bx1) > -0.03 and min(ay2, by2) - max(ay1, by1) > -0.03
    if predicate in ("wearing", "has"):
        return bool(shared > 0.5 * box_area(target))
    if predicate in _SUPPORT:
        return touching and ay2 <= by2 + 0.02 and ax2 - ax1 <= 1.5 * (bx2 - bx1)
    sides = {
        "left of": ax1 + ax2 < bx1 + bx2,
        "right of": ax1 + ax2 > bx1 + bx2,
        "above": ay1 + ay2 < by1 + by2,
        "below": ay1 + ay2 > by1 + by2,
    }
    return sides.get(predicate, touching or predicate not in ("in", "holding", "riding", "against"))


def plausible(subject: tuple[str, Box], predicate: str, target: tuple[str, Box]) -> bool:
    """Each end is a noun and its box."""
    return _things_allow(subject[0], predicate, target[0]) and _boxes_allow(
        subject[1], predicate, target[1]
    )
