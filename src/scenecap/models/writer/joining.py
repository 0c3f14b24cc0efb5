"""Short captions, joined into the sentences of a paragraph. Every noun keeps its box."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from statistics import fmean

from scenecap.models.description import SceneCaption, SceneGrounding

_SHORT_PAIR = 11
"""In words."""
_SUBJECT = re.compile(r"(?i)(?:(?:an?|the) )?(.+? (?:is|are) )(wearing |holding )?")
_PLACED = re.compile(
    r".+?( is| are)( (?:in front of|in|on|at|under|behind|next to) (?:an?|the) .+)"
)
_ARTICLES = re.compile(r"\b(an?|the) ")


def _cut(caption: SceneCaption, start: int = 0, end: int | None = None) -> SceneCaption:
    text = caption.text[start:end]
    spans = ((g, (g.span[0] - start, g.span[1] - start)) for g in caption.groundings)
    kept = (replace(g, span=(a, b)) for g, (a, b) in spans if a >= 0 and b <= len(text))
    return replace(caption, text=text, groundings=tuple(kept))


def _nouns(caption: SceneCaption, start: int, end: int | None = None) -> list[object]:
    """What a stretch of it is about. Scenery has no nodes, and is known by its words."""
    part = _cut(caption, start, end)
    return [g.members for g in part.groundings] or [_ARTICLES.sub("", part.text.lower())]


def _lowered(caption: SceneCaption) -> SceneCaption:
    text = caption.text[0].lower() + caption.text[1:]
    groundings = (replace(g, word=text[slice(*g.span)]) for g in caption.groundings)
    return replace(caption, text=text, groundings=tuple(groundings))


def in_a_row(*pieces: SceneCaption | str) -> SceneCaption:
    text, groundings = "", list[SceneGrounding]()
    for piece in pieces:
        if isinstance(piece, str):
            text += piece
        else:
            moved = piece.after(text)
            text, groundings = moved.text, [*groundings, *moved.groundings]
    captions = [piece for piece in pieces if not isinstance(piece, str)]
    nodes = tuple(sorted({node for caption in captions for node in caption.nodes}))
    return SceneCaption(text, fmean(c.score for c in captions), nodes, tuple(groundings))


def _unstopped(caption: SceneCaption) -> SceneCaption:
    return _cut(caption, end=len(caption.text.removesuffix(".")))


def _with_one_subject(first: SceneCaption, second: SceneCaption) -> SceneCaption | None:
    a, b = _SUBJECT.match(first.text), _SUBJECT.match(second.text)
    if not (a and b) or _nouns(first, 0, a.end(1)) != _nouns(second, 0, b.end(1)):
        return None
    if " and " in first.text or (" and " in second.text and not b[2]):
        return None
    # Not "wearing shirts and in an office".
    if a[2] and not re.match(r"\w+ing\b", second.text[b.end(1) :]):
        return None
    return in_a_row(_unstopped(first), " and ", _cut(second, b.end() if a[2] == b[2] else b.end(1)))


def _in_one_place(first: SceneCaption, second: SceneCaption) -> SceneCaption | None:
    a, b = _PLACED.fullmatch(first.text), _PLACED.fullmatch(second.text)
    if not (a and b and _ARTICLES.sub("", a[2]) == _ARTICLES.sub("", b[2])):
        return None
    if _nouns(first, a.end(1)) != _nouns(second, b.end(1)):
        return None
    listed, other = _cut(first, end=a.start(1)), _lowered(_cut(second, end=b.start(1)))
    if (last := listed.text.rfind(" and ")) > 0 and len(listed.groundings) > 1:
        listed = in_a_row(_cut(listed, end=last), ", ", _cut(listed, last + len(" and ")))
    return in_a_row(listed, " and ", other, " are", _cut(first, a.end(1)))


def in_sentences(captions: Sequence[SceneCaption], most: int) -> list[SceneCaption]:
    """Captions with one subject or one place say it once. Neighbours then share a sentence if
    they are short, or to make no more than `most`.
    """
    sentences: list[SceneCaption] = []
    for caption in captions:
        for index, earlier in enumerate(sentences):
            # Moved forward, it could speak of "the" thing before that has been introduced.
            known = {node for sentence in sentences[: index + 1] for node in sentence.nodes}
            skipped = {node for sentence in sentences[index + 1 :] for node in sentence.nodes}
            if (skipped - known).isdisjoint(caption.nodes) and (
                joined := _with_one_subject(earlier, caption) or _in_one_place(earlier, caption)
            ):
                sentences[index] = joined
                break
        else:
            sentences.append(caption)
    while pairs := [
        (len(f"{first.text} {second.text}".split()), index)
        for index, (first, second) in enumerate(pairwise(sentences))
        if ", and " not in first.text + second.text
    ]:
        words, index = min(pairs)
        if len(sentences) <= most and (words > _SHORT_PAIR or len(sentences) <= 2):
            break
        second = _lowered(sentences.pop(index + 1))
        sentences[index] = in_a_row(_unstopped(sentences[index]), ", and ", second)
    return sentences[:most]
