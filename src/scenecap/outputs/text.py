"""Results as lines of text."""

import json
from collections.abc import Mapping
from typing import Any

from scenecap.results import Result


def json_line(record: Mapping[str, Any]) -> str:
    # ASCII only, so that no file name can break a line or the stream's encoding.
    return json.dumps(record)


def printable(text: str) -> str:
    """Escape what a terminal would act on rather than show."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def plain_text(result: Result) -> str:
    """The photo's name, then each caption with its score and, below it, its nouns' boxes."""
    lines = [f"{printable(result.path or 'photo')} ({result.width} x {result.height})"]
    for caption in result.captions:
        lines.append(f"  {caption.score:.2f}  {printable(caption.text)}")
        boxes = (
            f"{printable(grounding.word)} [{','.join(f'{value:.0f}' for value in grounding.box)}]"
            for grounding in caption.groundings
        )
        if caption.groundings:
            lines.append(" " * 8 + "  ".join(boxes))
    lines += [f"  Not found: {printable(noun)}" for noun in result.not_found]
    if not result.captions and not result.not_found:
        lines.append("  No caption: nothing was recognised surely enough to be named.")
    return "\n".join(lines)
