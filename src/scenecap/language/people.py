"""Words for people. The lists are model-labelled."""

from functools import lru_cache

from scenecap.language.grammar import word_set
from scenecap.language.wordnet import noun_category, noun_lemma

_PERSON = 18
"""WordNet's category."""
_GENDERS = {
    "male": word_set("boy businessman dad father gentleman groom guy male man son"),
    "female": word_set("bride businesswoman daughter female girl lady mom mother woman"),
}


@lru_cache(1 << 12)
def is_person(noun: str) -> bool:
    """By its main sense: a "pitcher" may be a jug."""
    return noun.rpartition(" ")[2] in ("people", "person") or noun_category(noun) == _PERSON


def gender(noun: str) -> str | None:
    head = noun_lemma(noun).rpartition(" ")[2]
    return next((name for name, words in _GENDERS.items() if head in words), None)
