"""What the writer learns from one photo: prompts, each with its focus and its answer."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from scenecap.datasets.scenes import Scene
from scenecap.graph.boxes import Box, box_area
from scenecap.language.grammar import closed_class
from scenecap.language.people import without_presuming
from scenecap.language.support import Labels
from scenecap.language.things import find_things
from scenecap.language.wordnet import is_noun
from scenecap.models.evidence import Evidence
from scenecap.models.writer.pretrained import NAME, WHOLE, Prompt, about
from scenecap.models.writer.seeds import interest
from scenecap.training.writer.fit_localiser import phrase_boxes

_CAPTIONS, _NAMES = 4, 2
_SURE_BOX = 0.4
_NAMED_AREA = (0.02, 0.6)
_OWN_NOUN_PHOTOS = 3


@dataclass(frozen=True)
class Lesson:
    prompt: Prompt
    answer: str
    focus: tuple[Box, ...] = ()


def tidied(text: str) -> str | None:
    """A crowd worker's caption with its capital and full stop; None if it is not one to learn."""
    text = re.sub(r" (?=[.,;:!?]|'s\b)", "", " ".join(text.split())).rstrip(" .")
    text = re.sub(r"(?i)^there (is|are) (?=an? |two |three |some )", "", text)
    if text.isupper() or re.search(r'["().!?]', text) or not 4 <= len(text.split()) <= 18:
        return None
    return without_presuming(text[0].upper() + text[1:] + ".")


def part_lesson(
    text: str, evidence: Evidence, rng: np.random.Generator, start: int = 0
) -> Lesson | None:
    """The sentence as the answer about its subject, with its nouns' boxes as the sub-graph."""
    findings = evidence.check(text, start=start)
    if not findings or findings[0].score < _SURE_BOX or not interest(findings[0].thing.name):
        return None
    others = [found for found in findings[1:] if found.score >= _SURE_BOX]
    cued = [findings[0], *(found for found in others[:2] if rng.random() < 0.25)]
    boxes = evidence.sight.boxes[[patch for found in cued for patch in found.place.patches]]
    return Lesson(
        about([found.thing.name for found in cued]), text, tuple(map(tuple, boxes.tolist()))
    )


def _name_lessons(scene: Scene, rng: np.random.Generator) -> list[Lesson]:
    named = [(instance.label, instance.box) for instance in scene.instances or ()]
    for reference in scene.references:
        named += [(thing.name, own[0]) for thing, own in phrase_boxes(reference) if not own[1:]]
    # By name first, or nearly every lesson would be "person".
    shuffled = (named[index] for index in rng.permutation(len(named)))
    boxes = {name: box for name, box in shuffled if _NAMED_AREA[0] < box_area(box) < _NAMED_AREA[1]}
    return [Lesson(NAME, f"{name}.", (box,)) for name, box in boxes.items()][:_NAMES]


def caption_lessons(
    scene: Scene, texts: Sequence[str], evidence: Evidence, rng: np.random.Generator, start: int = 0
) -> Iterator[Lesson]:
    """From a photo's captions, whose first `start` characters are fixed wording, and its boxes."""
    texts = [texts[index] for index in rng.permutation(len(texts))]
    yield from (Lesson(WHOLE, text) for text in texts[:_CAPTIONS])
    parts = (part_lesson(text, evidence, rng, start) for text in reversed(texts))
    if part := next(filter(None, parts), None):
        yield part
    yield from _name_lessons(scene, rng)


def fixed_opening(texts: Sequence[str], labels: Labels) -> str:
    """What nine in ten captions start with, such as "ohwx style,", up to the first thing named."""
    words: list[str] = []
    rows = [text.split() for text in texts]
    while True:
        at = len(words)
        following = Counter(row[at] for row in rows if row[:at] == words and row[at + 1 :])
        word, count = next(iter(following.most_common(1)), ("", 0))
        if count < max(0.9 * len(rows), 2):
            break
        words.append(word)
    opening = " ".join(words)
    for thing in find_things(opening):
        framing = re.match(r",| (of|showing|depicting)\b", opening[thing.span[1] :])
        if labels.closest(thing.name) is not None and not framing:
            words = opening[: thing.span[0]].split()
            break
    while words and closed_class(words[-1].lower()) in ("DET", "NUM"):
        words.pop()
    return " ".join(words)


def own_nouns(photos: Iterable[Sequence[str]]) -> tuple[str, ...]:
    """Nouns that several photos' captions use and no witness can know, such as a product's name."""
    counts = Counter(
        name for texts in photos for name in {t.name for text in texts for t in find_things(text)}
    )
    unknown = (name for name in counts if not is_noun(name.rpartition(" ")[2]))
    return tuple(sorted(name for name in unknown if counts[name] >= _OWN_NOUN_PHOTOS))
