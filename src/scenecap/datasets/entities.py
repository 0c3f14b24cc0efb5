"""The Flickr30k Entities layout: Sentences/ID.txt, Annotations/ID.xml and SPLIT.txt id lists."""

import lzma
import re
import tarfile
from collections import defaultdict
from pathlib import Path, PurePosixPath
from xml.etree import ElementTree

from scenecap.datasets.scenes import SPLIT_NAMES, UNSPLIT, Phrase, Reference, Scene, Splits
from scenecap.errors import DataError, quoted
from scenecap.files.text import decode_text, numbered_lines, read_names
from scenecap.graph.boxes import Box, scale_box

_PHRASE = re.compile(r"\[/EN#(\d+)/([^\s/\]]+)[^\s\]]*([^\]]*)\]")
_SUFFIXES = {"Sentences": ".txt", "Annotations": ".xml"}


def parse_sentence(line: str, boxes: dict[str, list[Box]]) -> Reference:
    """Read "[/EN#1/people A man] runs ." given each entity's boxes."""
    words: list[str] = []
    phrases, position = [], 0
    for match in _PHRASE.finditer(line):
        words += line[position : match.start()].split()
        start, (entity, kind, text) = len(words), match.groups()
        words += text.split()
        if len(words) > start:
            phrases.append(Phrase(start, len(words), entity, kind, tuple(boxes.get(entity, ()))))
        position = match.end()
    sentence = " ".join(words + line[position:].split())
    if "[/EN#" in sentence:
        raise ValueError(f"a phrase is not closed in {quoted(line)}")
    return Reference(sentence, tuple(phrases))


def _parse_boxes(xml: bytes) -> tuple[tuple[int, int], dict[str, list[Box]]]:
    root = ElementTree.fromstring(xml)
    width, height = (int(root.findtext(f"size/{side}", "")) for side in ("width", "height"))
    boxes = defaultdict(list)
    for item in root.iter("object"):
        if (corners := item.find("bndbox")) is None:
            continue
        x1, y1, x2, y2 = (float(corners.findtext(c, "")) for c in ("xmin", "ymin", "xmax", "ymax"))
        # The files count pixels from 1, with both ends inside the box.
        box = scale_box((max(x1 - 1, 0), max(y1 - 1, 0), x2, y2), 1 / width, 1 / height)
        for name in item.findall("name"):
            boxes[(name.text or "").strip()].append(box)
    return (width, height), boxes


def _archive(folder: Path) -> Path | None:
    return next(iter(sorted(folder.glob("entities.tar*"))), None)


def is_entities(folder: Path) -> bool:
    return (folder / "Sentences").is_dir() or _archive(folder) is not None


def _read_files(source: Path, ids: set[str] | None) -> dict[tuple[str, str], bytes]:
    """File contents by (sub-folder, id), from a folder or a tar archive."""

    def wanted(path: PurePosixPath | Path) -> bool:
        listed = not path.name.startswith(".") if ids is None else path.stem in ids
        return listed and _SUFFIXES.get(path.parent.name) == path.suffix

    try:
        if source.is_dir():
            paths = (path for part in _SUFFIXES for path in source.glob(f"{part}/*"))
            return {(p.parent.name, p.stem): p.read_bytes() for p in paths if wanted(p)}
        files = {}
        with tarfile.open(source) as archive:
            for member in archive:
                name = PurePosixPath(member.name)
                if member.isfile() and wanted(name) and (file := archive.extractfile(member)):
                    files[name.parent.name, name.stem] = file.read()
        return files
    except (OSError, EOFError, tarfile.TarError, lzma.LZMAError) as error:
        raise DataError(f"{source}: cannot be read ({error})") from error


def _scene(photo_id: str, files: dict[tuple[str, str], bytes], source: Path) -> Scene:
    sentences = source / "Sentences" / f"{photo_id}.txt"
    if ("Sentences", photo_id) not in files:
        raise DataError(f"{sentences}: missing, but a split lists this photo")
    xml = files.get(("Annotations", photo_id))
    try:
        size, boxes = (None, {}) if xml is None else _parse_boxes(xml)
    except (ElementTree.ParseError, ValueError, LookupError, ZeroDivisionError) as error:
        name = source / "Annotations" / f"{photo_id}.xml"
        raise DataError(f"{name}: not an Entities annotation ({error})") from error
    lines = numbered_lines(decode_text(files["Sentences", photo_id], sentences))
    try:
        references = tuple(parse_sentence(line, boxes) for _, line in lines)
    except ValueError as error:
        raise DataError(f"{sentences}: {error}") from error
    return Scene(photo_id, f"{photo_id}.jpg", references, size)


def read_entities(path: Path, wanted: tuple[str, ...] = SPLIT_NAMES) -> Splits:
    """`path` is a folder that holds the layout or `entities.tar.*`, or such an archive itself."""
    folder = path if path.is_dir() else path.parent
    source = path if path.is_file() or (path / "Sentences").is_dir() else _archive(path) or path
    lists = {name: folder / f"{name}.txt" for name in SPLIT_NAMES}
    lists = {name: file for name, file in lists.items() if file.exists()}
    ids = {name: read_names(file) for name, file in lists.items() if name in wanted}
    files = _read_files(source, set().union(*ids.values()) if lists else None)
    if not lists:
        if not files:
            raise DataError(f"{source}: holds no Sentences/ID.txt, so is not the Entities layout")
        ids = {UNSPLIT: sorted(stem for part, stem in files if part == "Sentences")}
    return {name: [_scene(key, files, source) for key in keys] for name, keys in ids.items()}
