"""Which words name which object classes, for grounding and for hallucination."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from scenecap.files.tables import load_table
from scenecap.language.wordnet import noun_lemma
from scenecap.metrics.sentences import Tokens

ENTITY_CLASSES = Path(__file__).parent / "data" / "entity_classes.json"
COCO_SYNONYMS = ENTITY_CLASSES.with_name("coco_synonyms.json")
# CHAIR's exceptions: a "baby elephant" and a "passenger jet" show no person.
_ANIMALS = (
    "animal", "bear", "bird", "cat", "cow", "cub", "dog", "elephant", "giraffe", "horse", "sheep",
    "zebra",
)  # fmt: skip
QUALIFIERS = {"adult": _ANIMALS, "baby": _ANIMALS, "passenger": ("jet", "train"), "bow": ("tie",)}
# CHAIR reads these as one word, which names no class.
_NO_OBJECTS = (("train", "track"), ("home", "plate"))
# GVD's class list holds CoreNLP's lemmas, some of which no dictionary gives.
_ODD_ENDINGS = (("haired", "hair"), ("i", "us"), ("sses", "ss"), ("s", ""))


class EntityClasses:
    """One-word classes, such as GVD's 480. A word names the class that is itself or its lemma."""

    def __init__(self, names: Iterable[str]) -> None:
        self.names = frozenset(names)

    @classmethod
    def derived(cls) -> "EntityClasses":
        """The head nouns that are often boxed in Flickr30k Entities' training captions."""
        return cls(load_table(ENTITY_CLASSES)["classes"])

    def label(self, word: str) -> str | None:
        """The class that a lower-case word names, whatever its part of speech."""
        spellings = [word, noun_lemma(word)]
        spellings += (word.removesuffix(a) + b for a, b in _ODD_ENDINGS if word.endswith(a))
        return next((spelling for spelling in spellings if spelling in self.names), None)

    def mentions(self, tokens: Tokens) -> list[str]:
        """The class of every word that names one, repeats included."""
        return [label for word in tokens if (label := self.label(word))]


class CocoSynonyms:
    """CHAIR's reading of a caption: names of one or two words, each standing for a class."""

    def __init__(self, synonyms: Mapping[str, Iterable[str]]) -> None:
        """`synonyms` maps each class to its other names."""
        self.classes = {word: name for name, words in synonyms.items() for word in words}
        self.classes |= {name: name for name in synonyms}

    @classmethod
    def derived(cls) -> "CocoSynonyms":
        """WordNet's kinds of each COCO class, as far as training photos bear them out."""
        return cls(load_table(COCO_SYNONYMS)["synonyms"])

    def label(self, name: str) -> str | None:
        return self.classes.get(name) or self.classes.get(noun_lemma(name))

    def mentions(self, tokens: Tokens) -> list[str]:
        """The class of every name in the caption, left to right, repeats included."""
        lemmas = [noun_lemma(word) for word in tokens]
        found, index = [], 0
        while index < len(tokens):
            word, label = lemmas[index], self.label(tokens[index])
            if index + 1 < len(tokens):
                if lemmas[index + 1] in QUALIFIERS.get(word, ()):
                    label = None
                elif (word, lemmas[index + 1]) in _NO_OBJECTS:
                    label, index = None, index + 1
                elif pair := self.label(f"{word} {tokens[index + 1]}"):
                    label, index = pair, index + 1
            if label and not (word == "seat" and "toilet" in lemmas):
                found.append(label)
            index += 1
        return found
