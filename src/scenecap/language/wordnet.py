"""Lemmas and noun similarity, from a table of WordNet 3.0's everyday senses.

Words are lower-case. Every noun function accepts plurals and multi-word names; a name that
WordNet lacks falls back to its head ("tennis player" is a "player").
"""

import math
from collections import defaultdict
from collections.abc import Mapping
from functools import cache, lru_cache, partial
from pathlib import Path

from scenecap.files.tables import load_table

TABLE = Path(__file__).parent / "data" / "wordnet.json.xz"
_table = partial(load_table, TABLE)

DEPTH = 19
"""The depth of WordNet 3.0's noun hierarchy: the D of the Leacock-Chodorow formula."""
LCH_THRESHOLD = 2.9
"""Admits one link (2.94) and not two (2.54), which would join siblings: shirt and pants."""

_CACHED = 1 << 16
PLURAL_ONLY = frozenset({
    "binoculars", "clothes", "eyeglasses", "fries", "glasses", "goggles", "headphones", "jeans",
    "khakis", "leggings", "overalls", "pajamas", "pants", "pliers", "scissors", "series", "shorts",
    "slacks", "species", "spectacles", "stairs", "sunglasses", "sweatpants", "tights", "tongs",
    "trousers", "woods",
})  # fmt: skip
_IRREGULAR = {"men": "man", "teeth": "tooth", "wine glasses": "wine glass"}
_PLURAL_ENDINGS = (("s", ""), ("ies", "y"), ("es", ""), ("men", "man"))
# Nearly everything is a kind of these, so being one is no evidence of a match.
_VAGUE = (
    "area", "artifact", "being", "construction", "covering", "entity", "location", "material",
    "matter", "object", "part", "place", "region", "solid", "structure", "stuff", "substance",
    "surface", "thing", "unit", "way", "whole",
)  # fmt: skip


@lru_cache(_CACHED)
def noun_lemma(word: str) -> str:
    """The singular. "people" stays, as do nouns without a singular of that meaning ("shorts")."""
    if word in _IRREGULAR:
        return _IRREGULAR[word]
    modifiers, space, last = word.rpartition(" ")
    if space:
        return f"{modifiers} {noun_lemma(last)}"
    nouns = _table()["senses"]
    if word in PLURAL_ONLY or word.endswith("ss"):
        return word
    if word in nouns and (not word.endswith("s") or word.endswith(("us", "is"))):
        return word
    if word in _table()["noun_forms"]:
        return _table()["noun_forms"][word]
    for ending, singular in _PLURAL_ENDINGS:
        if word.endswith(ending) and (base := word.removesuffix(ending) + singular) in nouns:
            return base
    regular = word.endswith("s") and not word.endswith(("us", "is", "'s")) and len(word) > 3
    return word[:-1] if regular and word not in nouns else word


@lru_cache(_CACHED)
def verb_lemma(word: str) -> str:
    """The infinitive, or the word itself if it is no form of a known verb."""
    verbs, forms = _table()["verb"], _table()["verb_forms"]
    if word in forms and word not in ("lay", "saw", "feed"):
        return forms[word]
    if word in verbs:
        return word
    bases = []
    if word.endswith("s"):
        bases = [word[:-1], word.removesuffix("es"), word.removesuffix("ies") + "y"]
    elif word.endswith(("ing", "ed")):
        stem = word[: -3 if word.endswith("ing") else -2]
        # A short stem would have doubled its consonant: "staring" is not from "star".
        short = len(stem) > 2 and [c in "aeiou" for c in stem[-3:]] == [False, True, False]
        bases = [stem + "e", stem] if short or stem.endswith(("th", "us")) else [stem, stem + "e"]
        if stem[-2:-1] == stem[-1:]:
            bases.append(stem[:-1])
    return next((base for base in bases if base in verbs), word)


@lru_cache(_CACHED)
def word_classes(word: str) -> Mapping[str, int]:
    """Which of "noun", "verb", "adj" and "adv" a word can be, with WordNet's tag count of each."""
    table = _table()
    lemmas = {"verb": verb_lemma(word), "adj": word, "adv": word}
    counts = {part: table[part][lemma] for part, lemma in lemmas.items() if lemma in table[part]}
    if is_noun(word):
        counts["noun"] = table["noun"].get(noun_lemma(word), 0)
    return counts


def _entry(noun: str) -> str | None:
    """The table's spelling of exactly this noun: "skate boards" is under "skateboard"."""
    lemma = noun_lemma(noun)
    spellings = [lemma, noun, lemma.replace("-", " "), lemma.replace("-", "").replace(" ", "")]
    if lemma in PLURAL_ONLY:
        spellings.append(lemma[:-1])
    return next((spelling for spelling in spellings if spelling in _table()["senses"]), None)


def is_noun(word: str) -> bool:
    """Whether WordNet has this very word or compound, in the singular or plural, as a noun."""
    return _entry(word) is not None


@lru_cache(_CACHED)
def senses(noun: str) -> tuple[int, ...]:
    """The numbers of the noun's everyday synsets."""
    words = noun.split()
    for start in range(len(words)):
        if entry := _entry(" ".join(words[start:])):
            return tuple(int(sense) for sense in _table()["senses"][entry].split())
    return ()


def hypernyms(*synsets: int) -> dict[int, int]:
    """These synsets and all above them, nearest first, each with the fewest links to it."""
    links: dict[int, int] = {}
    level, distance = set(synsets), 0
    while level:
        links.update(dict.fromkeys(level, distance))
        level = {int(p) for sense in level for p in _table()["parents"][sense].split()} - set(links)
        distance += 1
    return links


@lru_cache(_CACHED)
def _ancestors(noun: str) -> dict[int, int]:
    return hypernyms(*senses(noun))


def noun_category(noun: str) -> int | None:
    """The number of WordNet's lexicographer file (5 is animals, 13 food) for its main sense."""
    return next((int(_table()["files"][sense]) for sense in senses(noun)), None)


def is_physical(noun: str) -> bool:
    """Whether an everyday sense is a thing, a being, a substance or a place."""
    return _table()["physical_entity"] in _ancestors(noun)


def is_kind_of(noun: str, ancestor: str) -> bool:
    """Whether a sense of `noun` is, or lies below, a sense of `ancestor`."""
    return not _ancestors(noun).keys().isdisjoint(senses(ancestor))


def senses_above(noun: str) -> Mapping[int, int]:
    """The noun's synsets and their hypernyms, each with its distance, without the vague ones."""
    return {s: links for s, links in _ancestors(noun).items() if s not in _vague_senses()}


@cache
def _words_by_sense() -> dict[int, list[str]]:
    words = defaultdict(list)
    for word, senses in _table()["senses"].items():
        for sense in senses.split():
            words[int(sense)].append(word)
    return words


def synonyms(noun: str) -> frozenset[str]:
    """The lemmas that share an everyday sense with the noun, its own included."""
    shared = (word for sense in senses(noun) for word in _words_by_sense()[sense])
    return frozenset((noun_lemma(noun), *shared))


@lru_cache(1 << 18)
def lch_similarity(a: str, b: str) -> float:
    """Leacock-Chodorow: -ln((links + 1) / 2D) over the closest senses; 3.64 for synonyms.

    A word that WordNet lacks scores 3.64 with itself and 0 with any other.
    """
    if noun_lemma(a) == noun_lemma(b):
        return math.log(2 * DEPTH)
    above_a, above_b = _ancestors(a), _ancestors(b)
    paths = [above_a[shared] + above_b[shared] for shared in above_a.keys() & above_b.keys()]
    return math.log(2 * DEPTH / (min(paths) + 1)) if paths else 0.0


@cache
def _vague_senses() -> frozenset[int]:
    return frozenset(sense for word in _VAGUE for sense in senses(word))


@lru_cache(1 << 18)
def nouns_match(a: str, b: str) -> bool:
    """Whether two nouns can name the same thing: LCH ≥ 2.9, or one is a kind of the other.

    LCH alone cannot do it: skier is three links from person, and shirt only two from pants.
    """
    if lch_similarity(a, b) >= LCH_THRESHOLD:
        return True
    return any(
        not senses_above(narrow).keys().isdisjoint(senses(broad))
        for narrow, broad in ((a, b), (b, a))
    )
