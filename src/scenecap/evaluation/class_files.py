"""The official object lists, which users may pass in place of our derived ones."""

from pathlib import Path

from scenecap.errors import DataError, quoted
from scenecap.files.text import numbered_lines, read_text
from scenecap.metrics.objects import CocoSynonyms, EntityClasses


def read_classes(path: Path) -> EntityClasses:
    """GVD's flickr30k_class_name.txt: one word per line."""
    names = []
    for number, line in numbered_lines(read_text(path)):
        if len(line.split()) > 1 or "," in line:
            raise DataError(f"{path}, line {number}: a class is one word, not {quoted(line)}")
        names.append(line.lower())
    if not names:
        raise DataError(f"{path}: lists no classes")
    return EntityClasses(names)


def read_synonyms(path: Path) -> CocoSynonyms:
    """CHAIR's synonyms.txt: on each line a class, then its other names, with commas between."""
    synonyms: dict[str, list[str]] = {}
    for _, line in numbered_lines(read_text(path)):
        if names := [" ".join(name.split()) for name in line.lower().split(",") if name.strip()]:
            synonyms.setdefault(names[0], []).extend(names[1:])
    if not synonyms:
        raise DataError(f"{path}: lists no classes")
    return CocoSynonyms(synonyms)
