"""The folder that `--draw` fills."""

import io
import logging
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import count
from pathlib import Path

from PIL import Image

from scenecap.files.writing import replacing
from scenecap.outputs.pictures import backdrop
from scenecap.results import Result

log = logging.getLogger(__name__)
CAPTIONS, GRAPH = ".captions.png", ".graph.png"
_STEM = 55
"""Characters: at four bytes each, the name still fits the usual 255."""


def _stems(paths: Sequence[str]) -> dict[str, str]:
    """Decided for all photos at once, so that a resumed run gives the same names."""
    stems, used, copies = {}, set(), Counter[str]()
    for path in dict.fromkeys(paths):
        stem = name = Path(path).stem[:_STEM]
        while name.casefold() in used:
            copies[stem] += 1
            name = f"{stem}-{copies[stem] + 1}"
        used.add(name.casefold())
        stems[path] = name
    return stems


class PictureFolder:
    def __init__(
        self,
        folder: Path,
        paths: Sequence[str],
        draw: Callable[[Image.Image, Result], Image.Image],
        suffix: str,
        overwrite: bool,
    ) -> None:
        self._folder, self._draw, self._suffix, self._overwrite = folder, draw, suffix, overwrite
        self._stems = _stems(paths)

    def replaced(self) -> list[Path]:
        """The files that may be written over."""
        stems = self._stems.values() if self._overwrite else ()
        return [self._folder / f"{stem}{self._suffix}" for stem in stems]

    def add(self, result: Result, photo: Image.Image | None) -> None:
        picture = io.BytesIO()
        self._draw(photo or backdrop(result), result).save(picture, "PNG", compress_level=3)
        # An edited graph may have no path, or share one; it never replaces another's picture.
        own = self._stems.pop(str(result.path), None)
        stem = own or Path(result.path or "graph").stem[:_STEM]
        file = first = self._folder / f"{stem}{self._suffix}"
        for copy in count(2):
            if (self._overwrite and own) or not file.exists():
                break
            if file.is_file() and file.read_bytes() == picture.getvalue():
                return
            file = self._folder / f"{stem}.{copy}{self._suffix}"
        if file != first:
            log.warning("%s exists; saving %s", first, file.name)
        with replacing(file) as scratch:
            scratch.write_bytes(picture.getvalue())
