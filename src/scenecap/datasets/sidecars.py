"""Captions beside their photo: dog.txt, dog.jpg.txt or dog.caption."""

import logging
import re
from collections import defaultdict
from pathlib import Path

from scenecap.datasets.folders import find_files, folded
from scenecap.datasets.rows import Row
from scenecap.errors import DataError
from scenecap.files.text import decode, encoding_notice, numbered_lines, read_bytes
from scenecap.photos.finding import find_photos

log = logging.getLogger(__name__)
_ENDINGS = (".txt", ".caption")
"""A photo that has both is read from the first."""
_DETECTION_LABEL = re.compile(r"\d+(\s+[\d.e-]+){4,}")
_MARKDOWN = re.compile(r"(#+|[-*•])\s|\*\*")


def _pair(photos: list[Path], texts: list[Path], ending: str) -> dict[Path, Path]:
    """The sidecar of each photo that has one."""
    exact, loose = set(texts), {folded(text.with_suffix("")): text for text in texts}
    claims = defaultdict(list)
    for photo in photos:
        for name in (photo, photo.with_suffix("")):
            own = Path(f"{name}{ending}")
            if text := own if own in exact else loose.get(folded(name)):
                claims[text].append(photo)
                break
    for text, (first, *others) in claims.items():
        if others:
            raise DataError(
                f"{text}: could be of {first.name} or {others[0].name}; "
                f"give each its own file, such as {first.name}{ending}"
            )
    return {photo: text for text, (photo,) in claims.items()}


def sidecar_ending(folder: Path) -> str | None:
    """The extension of the folder's sidecars, if it has any."""
    texts = {folded(t.with_suffix("")): t.suffix.lower() for t in find_files(folder, _ENDINGS)}
    photos = find_photos(folder) if texts else ()
    names = (folded(name) for photo in photos for name in (photo, photo.with_suffix("")))
    return next((texts[name] for name in names if name in texts), None)


def _find_sidecars(folder: Path, photos: list[Path]) -> dict[Path, Path]:
    """Each photo's sidecar. Without photos, each text file stands for the photo of its name."""
    texts = list(find_files(folder, _ENDINGS))
    sidecars: dict[Path, Path] = {}
    notices = []
    for ending in _ENDINGS:
        own = [text for text in texts if text.suffix.lower() == ending]
        found = _pair(photos, own, ending)
        if not photos and len(texts) > 1:
            found = {text.with_suffix(""): text for text in own}
        for files, fault in (
            (set(own) - set(found.values()), "belong to no photo"),
            ({found[photo] for photo in found.keys() & sidecars.keys()}, "have a .txt file too"),
        ):
            if files:
                notices.append(
                    f"{len(files)} of its {ending} files {fault} and are left out, "
                    f"such as {min(files).relative_to(folder)}"
                )
        sidecars = found | sidecars
    for notice in notices if sidecars else ():
        log.warning("%s: %s", folder, notice)
    return sidecars


def _is_one_caption(lines: dict[int, str]) -> bool:
    """Blank lines, headings and bullets set out one description, as language models write them."""
    *above, _ = lines.values()
    if max(lines) - min(lines) >= len(lines):
        return True
    return any(line.endswith(":") for line in above) or any(map(_MARKDOWN.match, lines.values()))


def sidecar_rows(folder: Path) -> list[Row]:
    """A row for each photo, or none if no photo has a sidecar."""
    photos = list(find_photos(folder))
    if not (sidecars := _find_sidecars(folder, photos)):
        return []
    rows, notices, joined, divided = [], list[str](), list[Path](), list[Path]()
    for photo in photos or sidecars:
        captions: tuple[str, ...] = ()
        if sidecar := sidecars.get(photo):
            text, encoding = decode(read_bytes(sidecar), sidecar)
            notices += filter(None, [encoding_notice(text, encoding, sidecar)])
            lines = dict(numbered_lines(text))
            captions = tuple(lines.values())
            if captions and all(map(_DETECTION_LABEL.fullmatch, captions)):
                raise DataError(f"{sidecar}: holds a detector's boxes, not captions")
            if len(lines) > 1 and _is_one_caption(lines):
                captions = (" ".join(captions),)
                joined.append(sidecar)
            elif len(lines) > 1:
                divided.append(sidecar)
        rows.append(Row(str(sidecar or photo), photo.relative_to(folder).as_posix(), captions))
    for files, how in (
        (joined, "with blank lines, headings or bullets, each read as one caption"),
        (divided, "of several lines, each line read as a caption"),
    ):
        if files:
            log.info("%s: %d sidecar(s) %s, such as %s", folder, len(files), how, files[0].name)
    if notices:
        more = f". The same goes for {len(notices) - 1} more" * (len(notices) > 1)
        log.warning("%s%s", notices[0], more)
    return rows
