"""Photos with their captions beside them: dog.txt or dog.jpg.txt for dog.jpg, one on each line."""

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
_DETECTION_LABEL = re.compile(r"\d+(\s+[\d.e-]+){4,}")


def _pair(photos: list[Path], texts: list[Path]) -> dict[Path, Path]:
    """The sidecar of each photo that has one."""
    exact, loose = set(texts), {folded(text.with_suffix("")): text for text in texts}
    claims = defaultdict(list)
    for photo in photos:
        for name in (photo, photo.with_suffix("")):
            own = Path(f"{name}.txt")
            if text := own if own in exact else loose.get(folded(name)):
                claims[text].append(photo)
                break
    for text, (first, *others) in claims.items():
        if others:
            raise DataError(
                f"{text}: could be of {first.name} or {others[0].name}; "
                f"give each its own file, such as {first.name}.txt"
            )
    return {photo: text for text, (photo,) in claims.items()}


def has_sidecars(folder: Path) -> bool:
    texts = list(find_files(folder, (".txt",)))
    names = {folded(text.with_suffix("")) for text in texts}
    photos = find_photos(folder) if names else ()
    return any(names & {folded(photo), folded(photo.with_suffix(""))} for photo in photos)


def sidecar_rows(folder: Path) -> list[Row]:
    """A row for each photo, or none if no photo has a sidecar.

    In a folder without photos, each text file stands for the photo of its name.
    """
    photos, texts = list(find_photos(folder)), list(find_files(folder, (".txt",)))
    sidecars = _pair(photos, texts)
    if not photos and len(texts) > 1:
        sidecars = {text.with_suffix(""): text for text in texts}
        photos = list(sidecars)
    if not sidecars:
        return []
    if unused := sorted(set(texts) - set(sidecars.values())):
        log.warning(
            "%s: %d of its .txt files belong to no photo and are left out, such as %s",
            *(folder, len(unused), unused[0].relative_to(folder)),
        )
    rows, notices = [], list[str]()
    for photo in photos:
        captions: tuple[str, ...] = ()
        if sidecar := sidecars.get(photo):
            text, encoding = decode(read_bytes(sidecar), sidecar)
            notices += filter(None, [encoding_notice(text, encoding, sidecar)])
            captions = tuple(line for _, line in numbered_lines(text))
            if captions and all(map(_DETECTION_LABEL.fullmatch, captions)):
                raise DataError(f"{sidecar}: holds a detector's boxes, not captions")
        rows.append(Row(str(sidecar or photo), photo.relative_to(folder).as_posix(), captions))
    if notices:
        more = f". The same goes for {len(notices) - 1} more" * (len(notices) > 1)
        log.warning("%s%s", notices[0], more)
    return rows
