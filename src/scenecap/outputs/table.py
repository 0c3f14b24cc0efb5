"""CSV with a row for each caption, safe to open in a spreadsheet."""

import csv
import io
import json
import unicodedata
from collections.abc import Iterable

from PIL import Image

from scenecap.errors import printable
from scenecap.outputs.layouts import Layout
from scenecap.results import Result

_COLUMNS = (
    "path", "width", "height", "rank", "caption", "score", "nouns", "not_found", "error",
    "unsupported", "unsupported_kinds", "unanswered", "review", "text_in_photo",
)  # fmt: skip


def _inert(column: str, value: object) -> object:
    if not isinstance(value, str) or not value:
        return value
    # Spreadsheets skip leading blanks, and some take full-width signs for the usual ones.
    first = unicodedata.normalize("NFKC", value[0])[0]
    if first in "=+-@" or first.isspace() or not first.isprintable():
        return f"./{value}" if column == "path" else f"'{value}"  # A path has to stay one.
    return value


def _lines(rows: Iterable[dict[str, object]]) -> str:
    text = io.StringIO()
    writer = csv.DictWriter(text, _COLUMNS, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    writer.writerows({name: _inert(name, value) for name, value in row.items()} for row in rows)
    return text.getvalue()


class Table(Layout):
    head = ",".join(_COLUMNS) + "\n"
    shows_review = True

    def entry(self, result: Result, photo: Image.Image | None) -> str:
        shared = {
            "path": result.path or "",
            "width": result.width,
            "height": result.height,
            "not_found": ", ".join(result.not_found),
            "unanswered": ", ".join(result.unanswered),
            "review": ", ".join(result.review),
            "text_in_photo": " / ".join(line.text for line in result.text),
        }
        rows: list[dict[str, object]] = [
            {
                "rank": rank,
                "caption": caption.text,
                "score": caption.score,
                "nouns": json.dumps([{"word": g.word, "box": g.box} for g in caption.groundings]),
                "unsupported": ", ".join(noun.word for noun in caption.unsupported),
                "unsupported_kinds": ", ".join(noun.kind for noun in caption.unsupported),
            }
            for rank, caption in enumerate(result.captions, 1)
        ]
        return _lines(shared | row for row in rows or [{}])

    def failure(self, path: str, message: str) -> str:
        return _lines([{"path": path, "error": message.removeprefix(f"{printable(path)}: ")}])
