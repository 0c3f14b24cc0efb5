"""Fit the noun-phrase tagger on Entities' phrases, FACTUAL's graphs and COCO's commas.

    python scripts/train_tagger.py ENTITIES_FOLDER FACTUAL_TRAIN_CSV COCO_FOLDER

None of them has parts of speech, so each word is labelled only where its place in a noun
phrase follows from the annotation. The model is a softmax regression, fitted by Adagrad.
"""

import argparse
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import accumulate, count
from pathlib import Path

import numpy as np

from scenecap.datasets.load import read_dataset
from scenecap.datasets.scenes import Reference
from scenecap.files.tables import save_table
from scenecap.files.text import read_text
from scenecap.language import wordnet
from scenecap.language.factual import read_factual
from scenecap.language.grammar import COLOURS, closed_class
from scenecap.language.tagger import HEAD, MODIFIER, OUTSIDE, SCALE, WEIGHTS, features
from scenecap.language.tokens import tokenize

Example = tuple[list[str], list[int | None]]

TRAINING = ("train", "text_only")
EPOCHS, BATCH, RATE = 3, 1024, 0.15
MIN_COUNT = 3


def entities_example(reference: Reference) -> Example:
    words = [tokenize(word) for word in reference.text.split()]
    offsets = [0, *accumulate(map(len, words))]
    tokens = [token for word in words for token in word]
    tags: list[int | None] = [OUTSIDE] * len(tokens)
    for index in range(1, len(tokens)):
        # A phrase that was left unmarked, such as "the background", is not a verb.
        after_article = closed_class(tokens[index - 1]) in ("DET", "'S")
        if not closed_class(tokens[index]) and (after_article or tags[index - 1] is None):
            tags[index] = None
    for phrase in reference.phrases:
        start, end = offsets[phrase.start], offsets[phrase.end]
        for index in range(start, end):
            last = index == end - 1
            following = None if last else closed_class(tokens[index + 1])
            if last or following in ("PREP", "'S"):
                only_adjective = wordnet.word_classes(tokens[index]).keys() == {"adj"}
                tags[index] = None if only_adjective else HEAD
            elif following == "AND" and tokens[index] not in COLOURS:
                tags[index] = None
            else:
                tags[index] = MODIFIER
    return tokens, tags


def factual_example(caption: str, facts: list[tuple[str, ...]]) -> Example:
    tokens = tokenize(caption)
    names = [name.split() for fact in facts for name in (fact[0], *fact[2:]) if name]
    heads = {wordnet.noun_lemma(name[-1]) for name in names}
    modifiers = {word for name in names for word in name[:-1]}
    modifiers |= {word for fact in facts if len(fact) == 2 for word in fact[1].split()}
    verbs = {word for fact in facts if len(fact) == 3 for word in fact[1].split()[:1]}
    tags: list[int | None] = [None] * (len(tokens) + 1)
    for index, token in reversed(list(enumerate(tokens))):
        inside = tags[index + 1] in (MODIFIER, HEAD)
        following = tokens[index + 1] if index + 1 < len(tokens) else None
        head, verb = wordnet.noun_lemma(token) in heads, wordnet.verb_lemma(token) in verbs
        if token == "and" and tags[index + 1] == MODIFIER and tokens[index - 1] in modifiers:
            tags[index] = MODIFIER
        elif closed_class(token) or (head and verb):
            continue
        elif token in modifiers and inside:
            tags[index] = None if head else MODIFIER
        elif head or (following == "of" and wordnet.is_noun(token) and not verb):
            tags[index] = HEAD
        elif verb or (token in modifiers and (not following or closed_class(following))):
            tags[index] = OUTSIDE
    return tokens, tags[:-1]


def _mostly_noun(word: str) -> bool:
    counts = wordnet.word_classes(word)
    plain = not closed_class(word) and word not in COLOURS and not word.endswith(("ing", "ed"))
    return plain and "noun" in counts and counts["noun"] >= counts.get("adj", 0)


def list_example(caption: str) -> Example:
    """Commas tell a list ("sink, toilet") from a compound ("toilet seat"); tokens lack them."""
    tokens: list[str] = []
    tags: list[int | None] = []
    for words in map(tokenize, caption.split(",")):
        tokens += words
        for word, following in zip(words, [*words[1:], "and"], strict=False):
            if _mostly_noun(word) and wordnet.is_physical(word) and following == "and":
                tags.append(HEAD)
            elif _mostly_noun(word) and _mostly_noun(following) and not word.endswith("s"):
                # In "man stands", the second word only looks like a noun.
                unsure = wordnet.verb_lemma(following) != following
                tags.append(None if unsure else MODIFIER)
            else:
                tags.append(None)
    return tokens, tags


def encode(examples: Iterable[Example]) -> tuple[list[str], np.ndarray, np.ndarray]:
    """The feature names, each labelled word's feature numbers [words, features] and its tag."""
    numbers: dict[str, int] = defaultdict(count().__next__)
    rows, labels = array("i"), []
    for tokens, tags in examples:
        for index, names in features(tokens):
            if tags[index] is not None:
                rows.extend(map(numbers.__getitem__, names))
                labels.append(tags[index])
    return list(numbers), np.array(rows).reshape(len(labels), -1), np.array(labels)


def fit(rows: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Weights [features, 3]; those of rare features stay zero."""
    common = np.bincount(rows.ravel()) >= MIN_COUNT
    weights = np.zeros((len(common), 3), np.float32)
    squares = np.ones_like(weights)
    generator = np.random.default_rng(0)
    for _ in range(EPOCHS):
        for batch in np.array_split(generator.permutation(len(rows)), len(rows) // BATCH + 1):
            scores = weights[rows[batch]].sum(1)
            errors = np.exp(scores - scores.max(1, keepdims=True))
            errors /= errors.sum(1, keepdims=True)
            errors[np.arange(len(batch)), labels[batch]] -= 1
            seen, places = np.unique(rows[batch].ravel(), return_inverse=True)
            spread = errors.repeat(rows.shape[1], axis=0)
            gradient = np.stack([np.bincount(places, column) for column in spread.T], axis=1)
            squares[seen] += gradient**2
            weights[seen] -= RATE * common[seen, None] * gradient / np.sqrt(squares[seen])
    return weights


def save(names: list[str], weights: np.ndarray, path: Path) -> None:
    votes = np.rint(SCALE * (weights[:, [MODIFIER, HEAD]] - weights[:, [OUTSIDE]])).astype(int)
    kept = sorted(np.flatnonzero(np.abs(votes).max(1) > 2), key=names.__getitem__)
    table = {
        "features": [names[n] for n in kept],
        "modifier": votes[kept, 0].tolist(),
        "head": votes[kept, 1].tolist(),
    }
    save_table(path, table)


def examples(entities: Path, factual: Path, coco: Path) -> Iterator[Example]:
    for scenes in read_dataset(entities, TRAINING).values():
        # Two captions a photo keep Flickr's people and dogs from drowning FACTUAL's other things.
        yield from (entities_example(ref) for scene in scenes for ref in scene.references[:4:3])
    yield from (factual_example(*row) for row in read_factual(read_text(factual)))
    for scenes in read_dataset(coco, TRAINING).values():
        texts = (ref.text for scene in scenes for ref in scene.references)
        yield from (list_example(text) for text in texts if "," in text)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("entities", type=Path, help="a folder in the Entities layout, with splits")
    parser.add_argument("factual", type=Path, help="FACTUAL's train.csv")
    parser.add_argument("coco", type=Path, help="a folder of COCO captions, with splits")
    parser.add_argument("--out", type=Path, default=WEIGHTS)
    arguments = parser.parse_args()
    names, rows, labels = encode(examples(arguments.entities, arguments.factual, arguments.coco))
    save(names, fit(rows, labels), arguments.out)


if __name__ == "__main__":
    main()
