"""What the writer learns from one photo: prompts, each with its boxes and an answer."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np

from scenecap.captioning.evidence import Evidence, Finding
from scenecap.datasets.scenes import Reference, Scene
from scenecap.graph.boxes import Box, box_area
from scenecap.language.grammar import closed_class
from scenecap.language.people import is_person
from scenecap.language.support import Labels
from scenecap.language.things import Thing, find_things
from scenecap.language.wordnet import is_noun
from scenecap.vlm.protocol import WHOLE, Part
from scenecap.vlm.smolvlm.search import NAME, Prompt, prompt_for

SURE_BOX = 0.4
_CAPTIONS, _NAMES = 4, 4
_NAMED_AREA = (0.005, 0.8)
_OWN_NOUN_PHOTOS = 3


@dataclass(frozen=True)
class Example:
    prompt: Prompt
    answer: str
    boxes: tuple[Box, ...] = ()
    weight: float = 1.0
    """The weight of its likelihood in the loss."""
    false: tuple[tuple[int, int], ...] = ()
    """The characters of its false words, which are to become less likely."""
    exact: tuple[tuple[int, int], ...] = ()
    """The characters of its true names, which never share the blame for a worse sentence."""
    reward: float | None = None
    """A sample of the model's own is preferred to those of its photo with less reward."""
    reference: float = 0.0
    """Such a sample's log-probability under the model that wrote it."""


def example_for(part: Part, answer: str, weight: float = 1.0) -> Example:
    return Example(prompt_for(part), answer, part.boxes, weight)


def part_of(findings: Sequence[Finding], evidence: Evidence) -> Part:
    """These nouns, with their boxes."""
    boxes = evidence.detections.boxes[
        [patch for found in findings for patch in found.place.patches]
    ]
    return Part(tuple(found.thing.name for found in findings), tuple(map(tuple, boxes.tolist())))


def part_example(
    text: str, evidence: Evidence, rng: np.random.Generator, start: int = 0
) -> Example | None:
    """The sentence as the answer about its subject's box, and at times about a second box."""
    findings = evidence.check(text, start=start)
    if not findings or findings[0].score < SURE_BOX:
        return None
    others = [found for found in findings[1:2] if found.score >= SURE_BOX and rng.random() < 0.4]
    return example_for(part_of([findings[0], *others], evidence), text)


def phrase_boxes(reference: Reference) -> Iterator[tuple[Thing, tuple[Box, ...]]]:
    """The first noun of each boxed phrase."""
    words = reference.text.split()
    text = " ".join(words)
    for phrase in reference.phrases:
        start, end = (len(" ".join(words[:edge])) for edge in (phrase.start, phrase.end))
        inside = (thing for thing in find_things(text) if start <= thing.span[0] < end)
        if phrase.boxes and (thing := next(inside, None)):
            yield thing, phrase.boxes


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


def name_examples(scene: Scene, rng: np.random.Generator, most: int = _NAMES) -> list[Example]:
    named = _named_boxes(scene)
    # One for each name, or a bookcase would teach nothing but "book".
    shuffled = (named[index] for index in rng.permutation(len(named)))
    boxes = {name: box for name, box in shuffled if _NAMED_AREA[0] < box_area(box) < _NAMED_AREA[1]}
    return [Example(NAME, f"{name}.", (box,)) for name, box in boxes.items()][:most]


def caption_examples(
    scene: Scene, texts: Sequence[str], evidence: Evidence, rng: np.random.Generator, start: int = 0
) -> Iterator[Example]:
    """The examples in a photo's boxes and captions. Their first `start` characters are fixed."""
    of_part = [reference.of_part for reference in scene.references]
    for text in compress(texts, of_part):
        if subject := evidence.check(text, start=start)[:1]:
            yield example_for(Part((subject[0].thing.name,)), text)
    texts = [texts[index] for index in rng.permutation(len(texts)) if not of_part[index]]
    yield from (example_for(WHOLE, text) for text in texts[:_CAPTIONS])
    parts = (part_example(text, evidence, rng, start) for text in reversed(texts))
    if part := next(filter(None, parts), None):
        yield part
    yield from name_examples(scene, rng)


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
    """Nouns that several photos' captions use and no scorer can know, such as a product's name."""
    counts = Counter(
        name for texts in photos for name in {t.name for text in texts for t in find_things(text)}
    )
    unknown = (name for name in counts if not is_noun(name.rpartition(" ")[2]))
    return tuple(sorted(name for name in unknown if counts[name] >= _OWN_NOUN_PHOTOS))
