"""Results as lines of text."""

import json
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, TypeVar

from scenecap.errors import printable
from scenecap.graph.boxes import Box
from scenecap.results import Caption, Grounding, Result, Unsupported

Noun = TypeVar("Noun", Grounding, Unsupported)


def json_line(record: Mapping[str, Any]) -> str:
    # ASCII only, so that no file name can break a line or the stream's encoding.
    return json.dumps(record)


def marked_nouns(caption: Caption) -> list[Grounding | Unsupported]:
    """Those with a box and those without evidence, in the order of the text."""
    nouns: list[Grounding | Unsupported] = [*caption.groundings, *caption.unsupported]
    return sorted(nouns, key=lambda noun: noun.span)


def with_prefix(result: Result, prefix: str) -> Result:
    """For captions that were made without it."""
    if not prefix:
        return result

    def moved(nouns: tuple[Noun, ...]) -> tuple[Noun, ...]:
        shift = len(prefix)
        return tuple(replace(n, span=(n.span[0] + shift, n.span[1] + shift)) for n in nouns)

    captions = (
        replace(
            c,
            text=prefix + c.text,
            groundings=moved(c.groundings),
            unsupported=moved(c.unsupported),
        )
        for c in result.captions
    )
    return replace(result, captions=tuple(captions))


def keyword(word: str) -> str:
    """One spelling for "Dogs" and "dog"."""
    from scenecap.language.wordnet import noun_lemma

    return noun_lemma(" ".join(word.lower().replace(",", " ").split()))


def keywords(result: Result) -> list[str]:
    """The nouns that have a box, each once, those of the best caption first."""
    words = (grounding.word for caption in result.captions for grounding in caption.groundings)
    return list(dict.fromkeys(map(keyword, words)))


def _heading(result: Result) -> str:
    return f"{printable(result.path or 'photo')} ({result.width} x {result.height})"


def _box(box: Box) -> str:
    return f"[{','.join(f'{value:.0f}' for value in box)}]"


def plain_text(result: Result) -> str:
    """The photo's name, then each caption with its score and, below it, its nouns' boxes."""
    lines = [_heading(result)]
    for caption in result.captions:
        lines.append(f"  {caption.score:.2f}  {printable(caption.text)}")
        boxes = (f"{printable(g.word)} {_box(g.box)}" for g in caption.groundings)
        if caption.groundings:
            lines.append(" " * 8 + "  ".join(boxes))
        if unsupported := ", ".join(f"{own.word} ({own.kind})" for own in caption.unsupported):
            lines.append(" " * 8 + f"Unsupported: {printable(unsupported)}")
    return "\n".join([*lines, *(f"  {remark}" for remark in remarks(result))])


def remarks(result: Result) -> list[str]:
    """What a reader is told besides the captions, or instead of them."""
    lines = [f"Not found: {printable(noun)}" for noun in result.not_found]
    lines += [f"Nothing sure to say about: {printable(own)}" for own in result.unanswered]
    if not result.captions and not lines:
        return ["No caption: no sentence was sure enough. A lower --caution gives the best one."]
    return lines


def graph_text(result: Result) -> str:
    names = {node.id: f"{printable(node.label)} #{node.id}" for node in result.graph.nodes}
    lines = [_heading(result)]
    for node in result.graph.nodes:
        attributes = printable(", ".join(node.attributes))
        lines.append(
            f"  {node.score:.2f}  {names[node.id]} {_box(node.box)}  {attributes}".rstrip()
        )
    for edge in result.graph.edges:
        triple = names[edge.subject], printable(edge.predicate), names[edge.object]
        lines.append(f"  {edge.score:.2f}  {' -> '.join(triple)}")
    return "\n".join(lines if names else [*lines, "  No node reaches the least score."])
