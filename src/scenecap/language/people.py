"""Whether a noun names people."""

from functools import lru_cache

from scenecap.language.wordnet import noun_category

_PERSON = 18
"""WordNet's category of people."""


@lru_cache(1 << 12)
def is_person(noun: str) -> bool:
    """Whether the noun's main sense is a person. That of "pitcher" may be a jug."""
    return noun.rpartition(" ")[2] in ("people", "person") or noun_category(noun) == _PERSON
