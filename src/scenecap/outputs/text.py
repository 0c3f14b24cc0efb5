"""Results as lines of text."""

from collections.abc import Iterator
from itertools import chain, pairwise

from scenecap.captioning.review import ADVICE
from scenecap.errors import printable
from scenecap.graph.boxes import Box
from scenecap.results import Caption, Grounding, Result


def marked_text(caption: Caption) -> Iterator[tuple[str, Grounding | None, bool]]:
    """The caption in pieces, each with its grounding, if any, and whether it is unsupported."""
    spans = [own.span for own in caption.groundings] + [own.span for own in caption.unsupported]
    for start, end in pairwise(sorted({0, len(caption.text), *chain(*spans)})):
        grounding = next((g for g in caption.groundings if g.span[0] <= start < g.span[1]), None)
        unsupported = any(own.span[0] <= start < own.span[1] for own in caption.unsupported)
        yield caption.text[start:end], grounding, unsupported


def unsupported_words(caption: Caption) -> str:
    """List them with their kinds, as in "red (colour), on top of (relation)"."""
    return ", ".join(f"{own.word} ({own.kind})" for own in caption.unsupported)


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
        if unsupported := unsupported_words(caption):
            lines.append(" " * 8 + f"Unsupported: {printable(unsupported)}")
    return "\n".join([*lines, *(f"  {remark}" for remark in remarks(result) + details(result))])


def remarks(result: Result) -> list[str]:
    """What a reader is told besides the captions, or instead of them."""
    lines = [f"Not found: {printable(noun)}" for noun in result.not_found]
    advice = [ADVICE[reason] for reason in result.review if reason in ADVICE]
    lacking = "No sentence about" if advice else "Nothing sure to say about"
    lines += [f"{lacking}: {printable(own)}" for own in result.unanswered] + advice
    if not result.captions and not lines:
        return ["No caption: no sentence was sure enough. A lower --caution gives the best one."]
    return lines


def details(result: Result) -> list[str]:
    """The writing that was read, and the reasons for a review, as a line each."""
    lines = {
        "Text": " / ".join(own.text for own in result.text),
        "Review": ", ".join(result.review),
    }
    return [f"{name}: {printable(line)}" for name, line in lines.items() if line]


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
