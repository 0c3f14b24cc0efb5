"""Plurals and articles, for nouns that the decoder copies rather than knows."""

import re

from scenecap.language.grammar import word_set
from scenecap.language.nouns import is_plural
from scenecap.language.wordnet import PLURAL_ONLY, noun_lemma

_IRREGULAR = {
    "cactus": "cacti", "child": "children", "foot": "feet", "goose": "geese", "mouse": "mice",
    "ox": "oxen", "person": "people", "tooth": "teeth",
}  # fmt: skip
_UNCHANGED = word_set("aircraft bison cattle deer fish moose people police salmon sheep shrimp")
_MASS = word_set(
    "asparagus asphalt bacon bark beef bread broccoli butter cauliflower celery cement cereal "
    "cilantro clothing concrete cream cutlery debris dirt equipment flour foam fog foliage food "
    "frosting fur furniture garlic graffiti grass gravel gravy hay icing ivy jewelry ketchup "
    "lettuce luggage machinery meat milk moss mud mulch mustard parsley pasta popcorn rice sand "
    "scaffolding seaweed silverware smoke snow spaghetti spinach steam sugar syrup toast "
    "toothpaste trash water"
)
_ENDINGS = (
    (r"(?<!hu)(?<!ger)(?<!ro)(?<!otto)(?<!sha)(?<!cai)man$", "men"),
    (r"(kni|wi|^li)fe$", r"\1ves"),
    (r"(cal|hal|shel|wol|^el|lea|loa|scar|hoo|thie)f$", r"\1ves"),
    (r"(?<=[^aeiou])y$", "ies"),
    (r"(s|x|z|ch|sh|tomato|potato|mango|hero|volcano)$", r"\1es"),
    (r"$", "s"),
)
_VOWEL_SOUND = re.compile(
    r"(?!uni(?!d|n|m)|u[bkrst][aeiou]|eu|ewe|one\b)[aeiou]|hour|honest|heir|8|1[18]\b"
    r"|(suv|rv|lcd|mp3|[fhlmnrsx])\b"
)


def is_countable(noun: str) -> bool:
    """False of "broccoli" and "tongs", which take neither "a" nor a plural ending."""
    last = noun.rpartition(" ")[2]
    return last not in _MASS and last not in PLURAL_ONLY


def plural(noun: str) -> str:
    """The plural of a singular noun or compound."""
    first, of, rest = noun.partition(" of ")
    if of:
        return plural(first) + of + rest
    modifiers, space, last = noun.rpartition(" ")
    if last in _UNCHANGED or not is_countable(noun) or noun_lemma(last) != last:
        return noun
    ending, replacement = next(rule for rule in _ENDINGS if re.search(rule[0], last))
    return modifiers + space + _IRREGULAR.get(last, re.sub(ending, replacement, last, count=1))


def article(word: str) -> str:
    """The indefinite article before a word, by its first sound: an hour, a unicycle."""
    return "an" if _VOWEL_SOUND.match(word.lower()) else "a"


def with_article(noun: str) -> str:
    """The noun with "a" or "an" if it takes one: "a dog", but "dogs" and "grass"."""
    return f"{article(noun)} {noun}" if is_countable(noun) and not is_plural(noun) else noun
