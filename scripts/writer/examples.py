"""A training photo's examples: from its description, people's captions and marked samples."""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from scenecap.captioning.evidence import Evidence
from scenecap.captioning.safety import without_presuming
from scenecap.datasets.scenes import Scene
from scenecap.graph.boxes import box_area
from scenecap.language.grammar import closed_class
from scenecap.language.people import is_person
from scenecap.language.things import find_things
from scenecap.language.tokens import tokenize
from scenecap.language.wordnet import noun_lemma, word_classes
from scenecap.metrics.objects import CocoSynonyms
from scenecap.training.writer.examples import (
    SURE_BOX,
    Example,
    example_for,
    name_examples,
    part_example,
    part_of,
)
from scenecap.vlm.protocol import WHOLE, Part
from scenecap.vlm.smolvlm.search import NAME
from scripts.writer.marks import false_spans, part_marked
from scripts.writer.sources import Sources

SETTING = "setting"
_SYNONYMS = CocoSynonyms.derived()
_NOTICEABLE = 0.004
"""The least share of a photo at which a labelled box is worth a caption."""


def _tidied(text: str) -> str | None:
    """A crowd worker's caption with its capital and full stop; None if it is not one to learn."""
    text = re.sub(r" (?=[.,;:!?]|'s\b)", "", " ".join(text.split())).rstrip(" .")
    text = re.sub(r"(?i)^there (is|are) (?=an? |two |three |some )", "", text)
    spelt = all(closed_class(w) or word_classes(w) for w in re.findall(r"[a-z]{3,}", text.lower()))
    if text.isupper() or re.search(r'["().!?]', text) or not 6 <= len(text.split()) <= 16:
        return None
    return without_presuming(text[0].upper() + text[1:] + ".") if spelt else None


def _classes(scene: Scene) -> set[str]:
    return {own.label for own in scene.instances or () if box_area(own.box) > _NOTICEABLE}


def peoples_captions(scene: Scene) -> list[str]:
    """Those first that name the most things which a box or another caption confirms."""
    nouns = [thing.name for r in scene.references for thing in set(find_things(r.text))]

    def worth(text: str) -> float:
        classes = set(_SYNONYMS.mentions(tokenize(text)))
        confirmed = sum(1 if nouns.count(thing.name) > 1 else -1 for thing in find_things(text))
        return confirmed + 2 * len(classes & _classes(scene)) - len(text.split()) / 20

    return sorted(filter(None, (_tidied(r.text) for r in scene.references)), key=worth)[::-1]


def true_names(sources: Sources, name: str) -> list[str]:
    """Nouns that are known to be in the photo, with its subject first."""
    row = sources.described.get(name)
    texts = [row["caption"]] if row else peoples_captions(sources.scene(name))[:2]
    nouns = [thing.name for text in texts for thing in find_things(text)]
    nouns += [noun_lemma(part["noun"].lower()) for part in row["parts"]] if row else []
    people = {"person"} if any(map(is_person, nouns)) else set()
    return list(dict.fromkeys([*nouns, *sorted(_classes(sources.scene(name)) - people)]))


def saliences(sources: Sources, name: str) -> dict[str, float]:
    """1 for the exact name of a described photo's subject, and less for its other things."""
    if not (row := sources.described.get(name)):
        return {}
    things = find_things(row["caption"])
    others = [thing for part in row["parts"] for thing in find_things(part["text"])[:1]]
    found = {thing.name: 0.25 for thing in others if not thing.scenery}
    found |= dict.fromkeys(_classes(sources.scene(name)), 0.5)
    found |= {thing.name: 0.25 if thing.scenery else 0.5 for thing in things}
    return found | {thing.name: 1.0 for thing in things[:1]}


def _part_examples(row: dict, evidence: Evidence, rng: np.random.Generator) -> Iterator[Example]:
    for part in row["parts"]:
        boxed = part_example(part["text"], evidence, rng) if rng.random() < 0.45 else None
        yield boxed or example_for(Part((noun_lemma(part["noun"].lower()),)), part["text"])
    if row["setting"]:
        yield example_for(Part((SETTING,)), row["setting"])


def imitated(sources: Sources, name: str, rng: np.random.Generator, whole: bool) -> list[Example]:
    """Unless `whole`, only its first captions, one sentence about a part, and its names."""
    row, scene, evidence = sources.described.get(name), sources.scene(name), sources.evidence(name)
    captions = [] if name.startswith("rooms") else peoples_captions(scene)[: 1 + whole]
    captions += [own["caption"] for own in (row, sources.untuned.get(name)) if own]
    examples = [example_for(WHOLE, text) for text in captions]
    parts = [*_part_examples(row, evidence, rng)] if row else []
    if captions and (not row or rng.random() < 0.3):
        parts += filter(None, [part_example(captions[-1], evidence, rng)])
    examples += [parts[index] for index in rng.permutation(len(parts))[: None if whole else 1]]

    nouns = true_names(sources, name)[:9] + [SETTING] * bool(row and row["setting"])
    examples += [Example(NAME, f"{noun}.", weight=0.6) for noun in nouns]
    boxed = name_examples(scene, rng, 3 if row else 8)
    if row and not boxed:
        texts = [row["caption"], *(part["text"] for part in row["parts"])]
        found = [f for text in texts for f in evidence.check(text) if f.score >= SURE_BOX]
        for index in rng.permutation(len(found))[: 1 + whole]:
            part = part_of([found[index]], evidence)
            boxed.append(Example(NAME, f"{part.nouns[0]}.", part.boxes[:1]))
    return examples + boxed


def _reward(sentence: dict, names: list[str]) -> float:
    """Truth earns most. Then come the subject's exact name, and each further true name."""
    if sentence["mark"] != "G":
        return 0.4 * (sentence["mark"] == "D")
    said = {thing.name for thing in find_things(sentence["text"])}
    exact = not part_marked(sentence).nouns and not said.isdisjoint(names[:1])
    return 0.8 + 0.4 * exact + 0.15 * min(len(said & set(names)), 3)


def marked(sources: Sources, row: dict) -> Iterator[Example]:
    names = true_names(sources, row["file_name"])
    for sentence in row["sentences"]:
        part, text, false = part_marked(sentence), sentence["text"], false_spans(sentence)
        # A sentence about an absent thing is the fault of whatever proposed that thing.
        absent = [span for span in false if noun_lemma(text[slice(*span)].lower()) in part.nouns]
        if absent:
            noun = noun_lemma(text[slice(*absent[0])].lower())
            yield Example(NAME, f"{noun}.", part.boxes, 0, false=((0, len(noun)),))
            continue
        exact = [
            thing.span
            for thing in find_things(text)
            if thing.name in names
            and not any(start < thing.span[1] and thing.span[0] < end for start, end in false)
        ]
        reward = _reward(sentence, names)
        example = example_for(part, text, reward * (sentence["mark"] == "G"))
        example = replace(example, false=tuple(false), exact=tuple(exact))
        if "log_prob" in sentence:
            example = replace(example, reward=reward, reference=sentence["log_prob"])
        yield example
