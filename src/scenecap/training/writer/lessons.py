"""What the writer learns from one photo: prompts, each with its focus and its answer."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from scenecap.datasets.scenes import Scene
from scenecap.graph.boxes import Box, box_area
from scenecap.language.grammar import closed_class
from scenecap.language.people import is_person, without_presuming
from scenecap.language.support import Labels
from scenecap.language.things import find_things
from scenecap.language.wordnet import is_noun
from scenecap.models.evidence import Evidence, Finding
from scenecap.models.writer.pretrained import NAME, WHOLE, Prompt, about
from scenecap.models.writer.seeds import interest
from scenecap.training.writer.clauses import clauses
from scenecap.training.writer.fit_localiser import phrase_boxes

_CAPTIONS, _NAMES, _CLAUSES = 4, 4, 4
_SURE_BOX, _LIKELY_BOX = 0.4, 0.2
_NAMED_AREA = (0.005, 0.8)
_ALONE = 0.3
"""The share of clauses that are asked for by only one of their two things."""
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


def _lesson_about(cued: Sequence[Finding], text: str, evidence: Evidence) -> Lesson:
    boxes = evidence.sight.boxes[[patch for found in cued for patch in found.place.patches]]
    return Lesson(
        about([found.thing.name for found in cued]), text, tuple(map(tuple, boxes.tolist()))
    )


def fullest(texts: Sequence[str], evidence: Evidence, count: int) -> list[str]:
    """The captions that name the most things that can be boxed, and the fewest that cannot."""

    def worth(text: str) -> float:
        things = [found for found in evidence.check(text) if not found.thing.scenery]
        boxed = {found.place.patches[0] for found in things if found.score >= _SURE_BOX}
        return len(boxed) - (len(things) - len(boxed)) / 2 - len(text.split()) / 20

    return sorted(texts, key=worth, reverse=True)[:count]


def part_lesson(
    text: str, evidence: Evidence, rng: np.random.Generator, start: int = 0
) -> Lesson | None:
    """The sentence as the answer about its subject, with its nouns' boxes as the sub-graph."""
    findings = evidence.check(text, start=start)
    if not findings or findings[0].score < _SURE_BOX or not interest(findings[0].thing.name):
        return None
    others = [found for found in findings[1:] if found.score >= _SURE_BOX]
    cued = [findings[0], *(found for found in others[:2] if rng.random() < 0.25)]
    return _lesson_about(cued, text, evidence)


def clause_lessons(
    texts: Sequence[str], evidence: Evidence, rng: np.random.Generator
) -> list[Lesson]:
    """What the captions say of pairs of things, with each pair as the sub-graph."""
    pairs: dict[frozenset[int], Lesson] = {}
    for text in texts:
        findings = {found.thing: found for found in evidence.check(text)}
        own = clauses(text)
        for clause in (own[index] for index in rng.permutation(len(own))):
            ends = [findings[clause.subject], findings[clause.target]]
            cued = [found for found in ends if found.score >= _LIKELY_BOX]
            if len(cued) < 2 and not (cued == ends[:1] and clause.target.scenery):
                continue
            if clause.target.scenery:
                cued = ends[: 1 + (len(cued) == 2 and rng.random() < _ALONE)]
            elif rng.random() < _ALONE:
                # Asked about a hat, it had better say who wears it than lay it on a table.
                cued = ends[1:] if is_person(clause.subject.name) else ends[:1]
            key = frozenset(found.place.patches[0] for found in ends)
            pairs.setdefault(key, _lesson_about(cued, clause.text, evidence))
    lessons = list(pairs.values())
    return [lessons[index] for index in rng.permutation(len(lessons))[:_CLAUSES]]


def _named_boxes(scene: Scene) -> list[tuple[str, Box]]:
    """Each box under the name that most captions give it. A label's "person" says too little."""
    names: dict[Box, Counter[str]] = defaultdict(Counter)
    for thing, own in (pair for r in scene.references for pair in phrase_boxes(r)):
        if not own[1:]:
            names[own[0]][thing.name] += 1
    people = [instance.box for instance in scene.instances or () if instance.label == "person"]
    if len(people) == 1:
        things = (thing for r in scene.references for thing in find_things(r.text))
        names[people[0]].update(t.name for t in things if is_person(t.name) and not t.plural)
    named = [(own.most_common(1)[0][0], box) for box, own in names.items() if own]
    return named + [(i.label, i.box) for i in scene.instances or () if i.label != "person"]


def _name_lessons(scene: Scene, rng: np.random.Generator) -> list[Lesson]:
    named = _named_boxes(scene)
    # One for each name, or a bookcase would teach nothing but "book".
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
