"""Whether two things and their boxes allow a relation. The word lists are model-labelled."""

import re

from scenecap.graph.boxes import Box, box_area, box_gap, box_intersection
from scenecap.language.grammar import word_set
from scenecap.language.people import is_person
from scenecap.language.support import is_part, is_setting
from scenecap.language.wordnet import is_kind_of, verb_lemma

_WORN = ("clothing", "footwear", "headdress", "glasses", "jewelry", "bag", "watch", "headphones")
_WORN_TOO = word_set("collar harness helmet leash mask ski skate vest")
_RIDDEN = ("animal", "vehicle", "board", "ski", "sled", "wave", "boat")
_STANDING = ("bed", "chair", "sofa", "table")
_BY_PEOPLE = word_set("holding using throwing hitting kicking riding taking swing")
_BY_THINGS = word_set("hanging made surrounding standing sitting flying")
_SUPPORT = ("on", "on top of", "standing on top of", "sitting on top of")
_PLACE = re.compile(r"\b(on top of|in front of|left of|right of|next to|\w+)$")
"""What is left of a predicate without its verb."""
_ONGOING = {verb_lemma(verb): verb for verb in ("wearing", "eating", "drinking", *_BY_PEOPLE)}
_TOUCHING, _NEAR = 0.03, 0.15


def _kind(noun: str, kinds: tuple[str, ...]) -> bool:
    return any(is_kind_of(noun, kind) for kind in kinds)


def _things_allow(subject: str, predicate: str, target: str) -> bool:
    verb, person = predicate.split()[0], is_person(subject)
    alive = person or is_kind_of(subject, "animal")
    if verb == "wearing":
        worn = _kind(target, _WORN) or target.rpartition(" ")[2] in _WORN_TOO
        return alive and worn and not is_person(target)
    if verb == "riding":
        return person and _kind(target, _RIDDEN) and not is_person(target)
    if verb in _BY_PEOPLE:
        return (person or subject == "hand") and not is_setting(target)
    if verb in ("eating", "drinking"):
        return alive and _kind(target, ("food", "plant", "water", "container"))
    rests = predicate.endswith(("on", "on top of")) and _kind(subject, _STANDING)
    if rests and _kind(target, ("furniture", "wall")):
        return False  # A chair's box lies within a table's or a wall's, yet it is on neither.
    if predicate in (*_SUPPORT, "in", "has") and is_person(target):
        return predicate == "on" and (is_part(subject) or _kind(subject, _WORN))
    return alive or not verb.endswith("ing") or verb in _BY_THINGS


def _boxes_allow(subject: Box, predicate: str, target: Box) -> bool:
    """Whether the boxes fit the relation. The nearer of two things reaches further down."""
    (ax1, ay1, ax2, ay2), (bx1, by1, bx2, by2) = subject, target
    gap, place = box_gap(subject, target), _PLACE.search(predicate)
    touching, near = gap < _TOUCHING, gap < _NEAR
    if predicate in ("wearing", "has"):
        return bool(box_intersection(subject, target)[0, 0] > 0.5 * box_area(target))
    resting = touching and ay2 <= by2 + 0.02 and ax2 - ax1 <= 1.5 * (bx2 - bx1)
    allowed = {
        "left of": ax1 + ax2 < bx1 + bx2,
        "right of": ax1 + ax2 > bx1 + bx2,
        "above": ay1 + ay2 < by1 + by2,
        "behind": near and ay2 <= by2 + _TOUCHING,
        "in front of": near and ay2 >= by2 - _TOUCHING,
        **dict.fromkeys(("below", "under", "underneath"), ay1 + ay2 > by1 + by2),
        **dict.fromkeys(("on", "on top of"), resting),
        **dict.fromkeys(("next to", "beside"), near),
        **dict.fromkeys(("against", "at", "holding", "riding"), touching),
        **dict.fromkeys(("in", "inside"), touching and box_area(subject) < box_area(target)),
    }
    return bool(allowed.get(place[0] if place else predicate, True))


def plausible(subject: tuple[str, Box], predicate: str, target: tuple[str, Box]) -> bool:
    """Each end is a noun and its box. The predicate's verb may be a lemma."""
    verb, *rest = predicate.split()
    predicate = " ".join([_ONGOING.get(verb, verb), *rest])
    if verb in ("sit", "sitting") and rest == ["on"] and is_person(subject[0]):
        predicate = "sitting at"  # Their legs hang below the seat, which may be narrower.
    return _things_allow(subject[0], predicate, target[0]) and _boxes_allow(
        subject[1], predicate, target[1]
    )
