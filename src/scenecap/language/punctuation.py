"""What the pointer decoder's tokens leave out: "an", and the commas of a list."""

from collections.abc import Sequence

from scenecap.language.grammar import closed_class
from scenecap.language.inflection import article, is_countable


def _phrase_name(words: Sequence[str], named: Sequence[bool], start: int) -> int | None:
    """The name that the words from `start` on lead up to. "pair of jeans" leads up to none."""
    for index in range(start, len(words)):
        if named[index]:
            return index
        if closed_class(words[index]) not in (None, "AND"):
            break
    return None


def _commas(words: Sequence[str], named: Sequence[bool]) -> set[int]:
    """The names that are followed by another item of a list that ends with "and"."""
    commas: set[int] = set()
    for index in reversed(range(len(words) - 2)):
        if named[index] and (named[index + 1] or words[index + 1] == "a"):
            item = _phrase_name(words, named, index + 1 + (words[index + 1] == "a"))
            if item is not None and (item in commas or "and" in words[item + 1 : item + 2]):
                commas.add(index)
    return commas


def punctuate(words: Sequence[str], named: Sequence[bool]) -> list[tuple[str, int | None]]:
    """The words to write, each with its index among `words`; a comma has none."""
    commas, written = _commas(words, named), list[tuple[str, int | None]]()
    for index, word in enumerate(words):
        if word != "a" or index + 1 == len(words):
            written.append((word, index))
        elif (name := _phrase_name(words, named, index + 1)) is None or is_countable(words[name]):
            written.append((article(words[index + 1]), index))
        if index in commas:
            written.append((",", None))
    return written
