"""Hold the words that a caption quotes to the writing that was read in the photo."""

import re
from collections.abc import Sequence
from dataclasses import replace
from difflib import get_close_matches

from scenecap.captioning.editing import Edit, edited
from scenecap.results import Caption, Result, TextLine, Unsupported

_QUOTE = re.compile(r"""["“]([^"“”]+?)[.,]?["”]|(?<!\w)['‘](\w.*?)[.,]?['’](?!\w)""")
_MISSPELT = 0.75
"""The least similarity of a quote to the writing that it is taken to mean."""


def _letters(text: str) -> str:
    """Only its letters and digits, as OCR and the writer differ in case, spaces and marks."""
    return "".join(filter(str.isalnum, text.casefold()))


def _as_written(quote: str, words: Sequence[str]) -> str | None:
    """The quote if the photo has it, or else the writing that it nearly is, if there is any."""
    runs = (
        " ".join(words[start : start + length]).strip(".,:;")
        for length in range(1, len(quote.split()) + 3)
        for start in range(len(words) - length + 1)
    )
    written, letters = {_letters(run): run for run in runs}, _letters(quote)
    # Some scripts put no spaces between their words.
    if letters in written or (not letters.isascii() and any(letters in run for run in written)):
        return quote
    return next((written[run] for run in get_close_matches(letters, written, 1, _MISSPELT)), None)


def _agreeing(caption: Caption, words: Sequence[str]) -> Caption:
    unsupported, edits = list(caption.unsupported), []
    for match in _QUOTE.finditer(caption.text):
        start, end = match.span(match.lastindex or 0)
        quote = caption.text[start:end]
        # What was read settles it, whatever the verifier made of these words.
        unsupported = [u for u in unsupported if not start <= u.span[0] < u.span[1] <= end]
        if (written := _as_written(quote, words)) is None:
            unsupported.append(Unsupported(quote, (start, end), "text"))
        elif written != quote:
            edits.append(Edit(start, end, written))
    unsupported.sort(key=lambda own: own.span)
    return edited(replace(caption, unsupported=tuple(unsupported)), edits)


def with_text(result: Result, lines: Sequence[TextLine]) -> Result:
    """Add the writing. A misspelt quote is corrected, and one that is not there is unsupported."""
    words = [word for line in lines for word in line.text.split()]
    captions = tuple(_agreeing(caption, words) for caption in result.captions)
    return replace(result, captions=captions, text=tuple(lines))
