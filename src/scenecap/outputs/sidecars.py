"""A file beside each photo: its name, and what becomes of one that is there already."""

import codecs
import errno
import logging
import os
import re
import unicodedata
import uuid
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal, TypeAlias

from PIL import Image

from scenecap.errors import DataError
from scenecap.files.text import decode
from scenecap.files.writing import absolute, rewrite
from scenecap.outputs.keywords import keywords
from scenecap.photos.finding import is_library, photos_among
from scenecap.results import Result

log = logging.getLogger(__name__)
Existing: TypeAlias = Literal["skip", "overwrite", "append"]
_SENTENCE_ENDS = (".", "!", "?", "。", '."')


def folded(name: str) -> str:
    """Equal for names that some file system takes for one."""
    return unicodedata.normalize("NFC", name).casefold()


def _folder_names(folder: Path, given: Sequence[str], suffix: str) -> Iterator[tuple[str, bool]]:
    """Each photo, and whether another could claim the file that is named for its stem.

    The whole folder counts, so that runs on a.jpg and on a.png, one at a time, do not clash.
    """
    photos = {Path(path).name for path in given}
    with suppress(OSError):  # Reading the photo will report this.
        photos |= set(photos_among(folder, [file.name for file in folder.iterdir()]))
    claims = Counter(folded(claim) for name in photos for claim in {name, Path(name).stem})
    for path in given:
        stem = Path(path).stem
        yield path, claims[folded(stem)] > 1 or claims[folded(stem + suffix)] > 0


def sidecar_names(paths: Sequence[str], suffix: str, readers: str) -> dict[str, Path]:
    """a.txt for a.jpg, or a.jpg.txt where a.txt is in doubt, with a notice for its `readers`."""
    folders = defaultdict(list)
    for path in paths:
        folders[absolute(path).parent].append(path)
    files, clashes = {}, []
    for folder, given in folders.items():
        for path, clash in _folder_names(folder, given, suffix):
            files[path] = folder / ((Path(path).name if clash else Path(path).stem) + suffix)
            clashes += [Path(path)] * clash
    if clashes:
        first = clashes[0]
        log.warning(
            "%s shares its name with another photo, so it gets %s; %s only for %s. Rename it%s",
            *(first, first.name + suffix, readers, first.stem + suffix),
            f", and {len(clashes) - 1} more like it" * (len(clashes) > 1),
        )
    return files


def _obstacle(folder: Path) -> str | None:
    """Why no sidecar may be written there. Only a trial tells, on a network drive."""
    if any(map(is_library, folder.parts)):
        return "it belongs to a photo library; export the photos from that first"
    trial = folder / f".{uuid.uuid4().hex}.part"
    try:
        trial.touch()
        trial.unlink()
    except OSError as error:
        return str(error.strerror).lower()
    return None


@contextmanager
def _reporting(file: Path) -> Iterator[None]:
    """Make a system error the failure of one photo."""
    try:
        yield
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):  # No other photo would fare better.
            raise
        raise DataError(f"{file}: {error.strerror}") from error


class SidecarFiles:
    """`files` gives each photo's sidecar. A subclass says what it holds."""

    def __init__(self, files: dict[str, Path], existing: Existing) -> None:
        self.files, self.existing = files, existing

    def contents(self, result: Result) -> dict[Path, bytes]:
        """Each whole new file; none if there is nothing to say."""
        raise NotImplementedError

    def skips(self, path: str) -> bool:
        try:
            skipping = self.existing == "skip" and Path(path).is_file()
            return skipping and self.files[path].stat().st_size > 0
        except OSError:
            return False

    def writable(self, paths: Sequence[str]) -> list[str]:
        """The photos whose sidecars can be written. Each other folder is logged as an error."""
        folders = defaultdict(list)
        for path in filter(os.path.isfile, paths):  # Reading the others will report them.
            folders[Path(os.path.realpath(self.files[path])).parent].append(path)
        refused = set()
        for folder, photos in folders.items():
            if cause := _obstacle(folder):
                log.error(
                    "error: %s: cannot write sidecars (%s), so %d left out",
                    *(folder, cause, len(photos)),
                )
                refused.update(photos)
        return [path for path in paths if path not in refused]

    def add(self, result: Result, photo: Image.Image | None) -> None:
        path = str(result.path)
        if self.skips(path):  # Someone may have written it since the run began.
            return
        with _reporting(self.files[path]):
            contents = self.contents(result)
        if not contents:
            log.warning("%s: nothing to say, so %s is not written", path, self.files[path].name)
        for file, content in contents.items():
            with _reporting(file):
                if not file.exists() or content != file.read_bytes():
                    rewrite(file, content)


class Sidecars(SidecarFiles):
    """Text, with a caption on each line."""

    def __init__(self, paths: Sequence[str], existing: Existing, suffix: str = ".txt") -> None:
        files = sidecar_names(paths, suffix, "trainers look")
        for path in files:
            with suppress(OSError):
                if (in_full := absolute(path + suffix)).exists():
                    files[path] = in_full
        super().__init__(files, existing)

    def items(self, result: Result) -> list[str]:
        return [" ".join(caption.text.splitlines()) for caption in result.captions]

    def joined(self, text: str, items: Sequence[str], end: str) -> str:
        """`text` with the items that it lacks.

        A first line that is no sentence is a trigger word or tags. Trainers read one line, so it
        goes before each caption.
        """
        first, *rest = text.strip().split(end)
        said = first.strip().endswith((*map(str.strip, items), *_SENTENCE_ENDS))
        if first and not said:
            trigger = first.rstrip(", ")
            # --prefix may have put it there already.
            lead = "" if re.match(rf"\s*{re.escape(trigger)}(?!\w)", items[0]) else f"{trigger}, "
            others = [line for line in rest if line not in items]
            return "".join(line + end for line in [*(lead + item for item in items), *others])
        lines = [f", {line.strip()}" for line in text.splitlines()]
        new = [item for item in items if not any(s.endswith(f", {item.strip()}") for s in lines)]
        added = "".join(item + end for item in new)
        return text + end * bool(added and text and not text.endswith(("\n", "\r"))) + added

    def contents(self, result: Result) -> dict[Path, bytes]:
        if not (items := self.items(result)):
            return {}
        file = self.files[str(result.path)]
        old = file.read_bytes() if self.existing == "append" and file.exists() else b""
        try:
            text, encoding = decode(old, file)
            # Plain "utf-16" would choose a byte order of its own.
            marks = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}
            encoding = marks.get(old[:2], encoding)
            mark = old.removesuffix(text.encode(encoding))
            if text and mark == old:
                raise UnicodeError("writing its text again would change its bytes")
            end = next((end for end in ("\r\n", "\n", "\r") if end in text), "\n")
            return {file: mark + self.joined(text, items, end).encode(encoding)}
        except (UnicodeError, DataError) as error:
            raise DataError(f"{file}: cannot append in its encoding") from error


class Tags(Sidecars):
    """One line of nouns with commas between them, after a prefix."""

    def __init__(
        self, paths: Sequence[str], existing: Existing, suffix: str = ".txt", prefix: str = ""
    ) -> None:
        super().__init__(paths, existing, suffix)
        self._prefix = prefix

    def items(self, result: Result) -> list[str]:
        return keywords(result) or [""] * bool(self._prefix)

    def joined(self, text: str, items: Sequence[str], end: str) -> str:
        """Added to the first line, which is the one that trainers read."""
        first, _, rest = text.partition(end)
        first = first.removeprefix(self._prefix)
        present = {tag.strip().casefold().replace("_", " ") for tag in first.split(",")}
        if new := [tag for tag in items if tag.casefold() not in present]:
            first = ", ".join(filter(None, [first.rstrip(", "), *new]))
        return self._prefix + first + end + rest
