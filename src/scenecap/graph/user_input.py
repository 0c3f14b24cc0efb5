"""Check the counts, boxes, nouns and text that a user gives, against limits above real use."""

import math
from collections.abc import Iterable, Mapping
from itertools import islice

from scenecap.errors import RegionError, quoted
from scenecap.graph.boxes import Box, scale_box

MOST_CAPTIONS = 200
"""The most captions of one photo. The papers' diversity runs use 100."""
MOST_REGIONS = 100
MOST_NOUNS = 100
"""The most nouns that one request may ask about."""
MOST_LABELS = 2000
"""The most labels that may be added to the detector's. All of LVIS fits."""
LONGEST_CAPTION = 2000
LONGEST_PREFIX = 500
LONGEST_PROMPT = 4000
LONGEST_NOUN = 60
_SLACK = 1.0
"""Pixels by which a region may overshoot the photo, as rounding in other tools makes it do."""


def check_count(n: int) -> None:
    if not 1 <= n <= MOST_CAPTIONS:
        raise ValueError(f"n must be positive, and at most {MOST_CAPTIONS}")


def check_captions(texts: str | Iterable[str]) -> tuple[str, ...]:
    """The captions that a user gives for one photo, unchanged."""
    given = (texts,) if isinstance(texts, str) else tuple(islice(texts, MOST_CAPTIONS + 1))
    if len(given) > MOST_CAPTIONS:
        raise ValueError(f"too many captions for one photo; the most is {MOST_CAPTIONS}")
    for text in given:
        _check_text(text, "caption", LONGEST_CAPTION)
        if not text.strip():
            raise ValueError("a caption is empty")
    return given


def check_prefix(prefix: str) -> None:
    _check_text(prefix, "prefix", LONGEST_PREFIX)


def check_prompt(prompt: str) -> None:
    _check_text(prompt, "prompt", LONGEST_PROMPT)


def _check_text(text: object, kind: str, longest: int) -> None:
    if not isinstance(text, str):
        raise ValueError(f"the {kind} {quoted(text)} is not text")
    if len(text) > longest:
        raise ValueError(
            f"the {kind} {quoted(text)} has {len(text)} characters; the most is {longest}"
        )


def parse_regions(regions: Iterable[Iterable[float | str]] | None) -> list[Box]:
    given = [] if regions is None else list(islice(regions, MOST_REGIONS + 1))
    if len(given) > MOST_REGIONS:
        raise RegionError(f"too many regions; the most is {MOST_REGIONS}")
    return list(map(parse_region, given))


def parse_region(region: Iterable[float | str]) -> Box:
    """Four finite numbers with x1 < x2 and y1 < y2."""
    try:
        x1, y1, x2, y2 = box = tuple(float(value) for value in islice(region, 5))
    except (TypeError, ValueError, OverflowError) as error:
        raise RegionError(f"region {quoted(region)} is not four numbers x1, y1, x2, y2") from error
    if not all(map(math.isfinite, box)):
        raise RegionError(f"region {_show(box)} is not four finite numbers")
    if x1 >= x2 or y1 >= y2:
        raise RegionError(
            f"region {_show(box)} is inverted or empty: give x1,y1,x2,y2 with x1 < x2 and y1 < y2"
        )
    return x1, y1, x2, y2


def region_in_photo(region: Iterable[float], width: int, height: int, name: str) -> Box:
    """A region in pixels, as shares of the photo."""
    x1, y1, x2, y2 = box = parse_region(region)
    overshoot = max(-x1, -y1, x2 - width, y2 - height)
    if overshoot > _SLACK or x1 >= width or y1 >= height or x2 <= 0 or y2 <= 0:
        raise RegionError(f"{name}: region {_show(box)} lies outside the {width} × {height} photo")
    return scale_box(
        (max(x1, 0), max(y1, 0), min(x2, width), min(y2, height)), 1 / width, 1 / height
    )


def _show(box: Iterable[float]) -> str:
    return ",".join(f"{value:g}" for value in box)


def _listed(nouns: str) -> list[str]:
    """Split a list such as "car, bus"."""
    if not isinstance(nouns, str) or "," not in nouns or len(nouns) > LONGEST_CAPTION:
        return [nouns]
    return [part.strip() for part in nouns.split(",") if part.strip()] or [nouns]


def clean_nouns(nouns: str | Iterable[str] | None, most: int = MOST_NOUNS) -> dict[str, str]:
    """Each noun as it was given → in lower case, without an article or stray marks."""
    given = [nouns] if isinstance(nouns, str) else list(islice(nouns or (), most + 1))
    cleaned = {}
    for noun in (part for one in given for part in _listed(one)):
        words = noun.lower().strip(" .!?;:\"'“”").split() if isinstance(noun, str) else []
        name = " ".join(words[len(words) > 1 and words[0] in ("a", "an", "the") :])
        if not any(map(str.isalpha, name)) or not name.isprintable() or len(name) > LONGEST_NOUN:
            raise ValueError(f"{quoted(noun)} is not a noun of up to {LONGEST_NOUN} characters")
        cleaned[noun] = name
    if max(len(given), len(cleaned)) > most:
        raise ValueError(f"too many nouns; the most is {most}")
    return cleaned


def clean_subjects(subjects: Mapping[str, str] | None) -> dict[str, str]:
    """Each noun, cleaned, with its trigger word."""
    if not isinstance(subjects := subjects or {}, Mapping) or len(subjects) > MOST_NOUNS:
        raise ValueError(f"subject has to map up to {MOST_NOUNS} nouns to their trigger words")
    cleaned = {}
    for given, trigger in subjects.items():
        _check_text(trigger, "trigger", LONGEST_NOUN)
        if not trigger.strip() or not trigger.isprintable():
            raise ValueError(f"the trigger {quoted(trigger)} is not a word")
        noun, *others = clean_nouns([given]).values()
        if others or noun in cleaned:
            raise ValueError(f"{quoted(given)} has to be one noun, with one trigger")
        cleaned[noun] = trigger.strip()
    return cleaned


def clean_labels(labels: str | Iterable[str] | None) -> tuple[str, ...]:
    return tuple(clean_nouns(labels, MOST_LABELS).values())
