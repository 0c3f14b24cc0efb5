"""Change a finished caption's text, and keep its boxed and unsupported words in their places."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple, TypeVar

from scenecap.results import Caption, Grounding, Result, Unsupported

Marked = TypeVar("Marked", Grounding, Unsupported)


class Edit(NamedTuple):
    """Put `text` in place of the characters from `start` to `end`."""

    start: int
    end: int
    text: str


def _moved(span: tuple[int, int], edit: Edit) -> tuple[int, int]:
    start, end = span
    shift = len(edit.text) - (edit.end - edit.start)
    return (
        start if start <= edit.start and start < edit.end else max(start, edit.end) + shift,
        end + shift if end >= edit.end and end > edit.start else min(end, edit.start),
    )


def edited(caption: Caption, edits: Sequence[Edit]) -> Caption:
    """Apply edits that do not overlap. A marked word within one goes, unless it is all of it."""
    text, backwards = caption.text, sorted(edits, reverse=True)
    for edit in backwards:
        text = text[: edit.start] + edit.text + text[edit.end :]

    def moved(marks: Iterable[Marked]) -> Iterator[Marked]:
        for mark in marks:
            span = mark.span
            for edit in backwards:
                span = _moved(span, edit)
            if word := text[slice(*span)].strip():
                start = text.index(word, span[0])
                yield replace(mark, word=word, span=(start, start + len(word)))

    groundings, unsupported = (*moved(caption.groundings),), (*moved(caption.unsupported),)
    return replace(caption, text=text, groundings=groundings, unsupported=unsupported)


def with_prefix(result: Result, prefix: str) -> Result:
    """Put this text in front of each caption, exactly as it is."""
    if not prefix:
        return result
    return replace(result, captions=tuple(edited(c, [Edit(0, 0, prefix)]) for c in result.captions))
