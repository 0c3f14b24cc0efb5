"""Check the nouns that a user types."""

from collections.abc import Iterable

_LONGEST_NOUN = 60


def clean_nouns(nouns: str | Iterable[str] | None) -> dict[str, str]:
    """Each noun as it was given → in lower case, without an article or stray spaces."""
    cleaned = {}
    for noun in [nouns] if isinstance(nouns, str) else nouns or ():
        words = noun.lower().split() if isinstance(noun, str) else []
        name = " ".join(words[len(words) > 1 and words[0] in ("a", "an", "the") :])
        if not any(map(str.isalpha, name)) or not name.isprintable() or len(name) > _LONGEST_NOUN:
            raise ValueError(f"{noun!r} is not a noun of up to {_LONGEST_NOUN} characters")
        cleaned[noun] = name
    return cleaned
