"""Derive the tables in src/scenecap/metrics/data from training captions and WordNet.

    python scripts/derive_metric_tables.py COCO ENTITIES

Only the `train` and `text_only` splits are read.
"""

import argparse
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

from scenecap.datasets.scenes import Scene
from scenecap.evaluation.gvd import phrase_head
from scenecap.evaluation.references import read_training
from scenecap.files.tables import save_table
from scenecap.language import wordnet
from scenecap.language.grammar import COLOURS, closed_class
from scenecap.language.tokens import tokenize
from scenecap.metrics.cider import FREQUENCIES
from scenecap.metrics.ngrams import ORDERS
from scenecap.metrics.objects import COCO_SYNONYMS, ENTITY_CLASSES, QUALIFIERS

# Rarer n-grams weigh as if unseen, which is close to their weight and keeps the table small.
FEWEST_DOCUMENTS = 5
# GVD's rule for its classes.
FEWEST_BOXED_MENTIONS = 100
FEWEST_SYNONYM_PHOTOS = 3
LOWEST_PRECISION = 0.45
# Most photos show a person, so a word says little unless most of its own photos do too.
LOWEST_PERSON_PRECISION = 0.8


def frequencies(scenes: list[Scene]) -> dict[str, Any]:
    documents: Counter[str] = Counter()
    for scene in scenes:
        sentences = [tokenize(reference.text) for reference in scene.references]
        documents.update(
            {
                " ".join(words[start : start + order])
                for words in sentences
                for order in range(1, ORDERS + 1)
                for start in range(len(words) - order + 1)
            }
        )
    by_count = defaultdict(list)
    for gram, count in documents.items():
        if count >= FEWEST_DOCUMENTS:
            by_count[count].append(gram)
    return {"photos": len(scenes), "ngrams": {n: sorted(by_count[n]) for n in sorted(by_count)}}


def entity_classes(scenes: list[Scene]) -> dict[str, Any]:
    heads = Counter(
        wordnet.noun_lemma(phrase_head(phrase, reference.text.split())[1])
        for scene in scenes
        for reference in scene.references
        for phrase in reference.phrases
        if phrase.boxes
    )
    common = (word for word, count in heads.items() if word and count >= FEWEST_BOXED_MENTIONS)
    # "Two" and "red" head some phrases, but in most sentences they only describe another noun.
    return {"classes": sorted(w for w in common if not closed_class(w) and w not in COLOURS)}


def _related(name: str, label: str) -> bool:
    """By WordNet, or as the head of a class of two words: "hydrant"."""
    if name == label.split()[-1]:
        return True
    if label == "person":
        # Most nouns have some sense that is a person, so only the main sense counts.
        return name == "people" or wordnet.noun_category(name) == wordnet.noun_category("man")
    return wordnet.is_kind_of(name, label) or wordnet.is_kind_of(name, label.split()[-1])


def coco_synonyms(scenes: list[Scene]) -> dict[str, Any]:
    """A noun names a class if it is related to it and the photos that it describes show one."""
    labels = sorted({instance.label for scene in scenes for instance in scene.instances or ()})
    pairs = {wordnet.noun_lemma(label) for label in labels if " " in label}
    shown: dict[str, Counter[str]] = defaultdict(Counter)
    photos: Counter[str] = Counter()
    for scene in scenes:
        names = set()
        for reference in scene.references:
            lemmas = [wordnet.noun_lemma(word) for word in tokenize(reference.text)]
            for before, word, after in zip(["", *lemmas], lemmas, [*lemmas[1:], ""], strict=False):
                if f"{before} {word}" not in pairs and after not in QUALIFIERS.get(word, ()):
                    names.add(word)
        photos.update(names)
        present = {instance.label for instance in scene.instances or ()}
        for name in names:
            shown[name].update(present)
    synonyms: dict[str, list[str]] = {label: [] for label in labels}
    for name, count in sorted(photos.items()):
        parts = wordnet.word_classes(name)
        mostly_noun = parts.get("noun", -1) >= max(parts.values(), default=0)
        if name in synonyms or count < FEWEST_SYNONYM_PHOTOS or not mostly_noun:
            continue
        for label, together in sorted(shown[name].items(), key=lambda item: (-item[1], item[0])):
            lowest = LOWEST_PERSON_PRECISION if label == "person" else LOWEST_PRECISION
            if together >= lowest * count and _related(name, label):
                synonyms[label].append(name)
                break
    return {"synonyms": synonyms}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("coco", type=Path, help="COCO captions with instances")
    parser.add_argument("entities", type=Path, help="Flickr30k Entities")
    arguments = parser.parse_args()
    coco, entities = read_training(arguments.coco), read_training(arguments.entities)
    save_table(FREQUENCIES, frequencies(coco + entities))
    save_table(ENTITY_CLASSES, entity_classes(entities))
    save_table(COCO_SYNONYMS, coco_synonyms(coco))


if __name__ == "__main__":
    main()
