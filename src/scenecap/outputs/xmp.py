"""XMP sidecars for photo libraries: which files a photo has, and how each is brought up to date."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from scenecap.errors import DataError
from scenecap.files.writing import absolute, has_content
from scenecap.outputs.embedded import embedded_packets, has_placeholder
from scenecap.outputs.keywords import keywords
from scenecap.outputs.rdf import Packet
from scenecap.outputs.regions import image_regions
from scenecap.outputs.sidecars import Existing, SidecarFiles, folded
from scenecap.outputs.xmp_fields import (
    ALT_TEXT,
    DESCRIPTION,
    Ours,
    add_ours,
    copy_hidden,
    drop_our_regions,
    is_version_1,
    take_ours,
)
from scenecap.photos.finding import SUFFIXES, raw_pairs
from scenecap.photos.metadata import read_metadata
from scenecap.photos.raw import has_raw_name
from scenecap.results import Result

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Sidecar:
    file: Path
    photos: tuple[Path, ...]
    """The file that it describes, and then the JPEG that shares a RAW file's sidecar."""
    hidden: tuple[Path, ...] = ()
    """Other sidecars, which libraries do not read while this one is there."""


class _Folder:
    """A folder's photos and sidecars, listed once."""

    def __init__(self, folder: Path, given: Sequence[str]) -> None:
        names = set(given)
        with suppress(OSError):  # Reading the photo will report this.
            names |= {file.name for file in folder.iterdir()}
        self._folder = folder
        self._photos, self._sidecars = defaultdict(list), defaultdict(list)
        named = set(given)
        for name in sorted(names, reverse=True):  # So a.xmp comes before a.XMP.
            path = Path(name)
            if path.suffix.lower() == ".xmp":
                self._sidecars[folded(path.stem)].append(folder / name)
            elif name in named or path.suffix.lower() in SUFFIXES or has_raw_name(name):
                self._photos[folded(path.stem)].append(name)
        self._names = {folded(name) for group in self._photos.values() for name in group}

    def _of_file(self, name: str, owns_stem: bool, lightroom: bool) -> Iterator[Sidecar]:
        photo = self._folder / name
        namesakes = [other for other in self._photos[folded(photo.stem)] if other != name]
        long = [file for file in self._sidecars[folded(name)] if file.stem not in namesakes]
        # The a.jpg.xmp of a.jpg is no sidecar of a.jpg.png.
        is_taken = folded(photo.stem) in self._names and folded(photo.stem) != folded(name)
        short = [] if is_taken else self._sidecars[folded(photo.stem)]
        if owns_stem and not is_taken and (lightroom or (short and not long)):
            file, *others = short or [photo.with_suffix(".xmp")]
            yield Sidecar(file, (photo,), tuple(others))
            long = [file for file in long if _needs_restoring(file)]
            if not long:
                return
        file, *others = long or [photo.with_name(f"{name}.xmp")]
        yield Sidecar(file, (photo,), (*others, *short))

    def sidecars(self, name: str, lightroom: bool) -> list[Sidecar]:
        """The sidecars of a photo, and of the RAW files that were shot with it.

        a.xmp belongs to the only photo named a or, as in Lightroom, to the only such RAW file.
        """
        group = self._photos[folded(Path(name).stem)]
        raws = [raw for raw, other in raw_pairs(self._folder, group).items() if other == name]
        owners = [n for n in group if has_raw_name(n)] or group
        owners = [n for n in owners if not n.lower().endswith(".dng")] or owners
        found = [s for n in (name, *raws) for s in self._of_file(n, owners == [n], lightroom)]
        own = [sidecar for sidecar in found if sidecar.photos[0].name == name]
        shared = [
            s for s in found if s not in own and folded(s.file.stem) == folded(Path(name).stem)
        ]
        if shared and not own[0].file.exists():  # A new a.jpg.xmp would hide the a.xmp of both.
            both = Sidecar(
                shared[0].file, (*shared[0].photos, self._folder / name), shared[0].hidden
            )
            return [both, *(s for s in found if s not in (*own, shared[0]))]
        return found


def _needs_restoring(file: Path) -> bool:
    with suppress(OSError):
        return file.is_file() and is_version_1(file.read_bytes())
    return False


def _lightroom_reads(sidecar: Sidecar) -> bool:
    photo = sidecar.photos[0]
    is_short = folded(sidecar.file.stem) == folded(photo.stem)
    return is_short and has_raw_name(photo.name) and photo.suffix.lower() != ".dng"


@contextmanager
def _damage_in(file: Path, consequence: str) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise DataError(f"{file}: {error}; {consequence}") from error


def updated(sidecar: Sidecar, result: Result, overwrite: bool) -> bytes:
    """The sidecar's new content. With `overwrite`, the result replaces what we wrote before."""
    old = sidecar.file.read_bytes() if sidecar.file.exists() else b""
    with _damage_in(sidecar.file, "it is left as it is"):
        packet, version_1 = Packet(old), is_version_1(old)
        before = packet.summary()
        earlier = take_ours(packet, version_1)

    sources, metadata = [], [read_metadata(photo) for photo in sidecar.photos]
    hiding = f"{sidecar.file.name} could hide what it holds, so it is not written"
    # Another program's sidecar has been hiding the others all along, whatever we add to it.
    for file in sidecar.hidden if version_1 or not before else ():
        with _damage_in(file, hiding):
            sources.append(Packet(data := file.read_bytes()))
            take_ours(sources[-1], is_version_1(data))
    for photo, inside in zip(sidecar.photos, metadata, strict=True):
        with _damage_in(photo, hiding):
            for source in embedded_packets(inside):
                take_ours(source)
                sources.append(source)
    for source in sources:
        drop_our_regions(source)
    copy_hidden(packet, sources, everything=version_1 or not before)

    ours = Ours(nouns=keywords(result))
    if result.captions:
        ours.texts = dict.fromkeys((DESCRIPTION, ALT_TEXT), result.captions[0].text)
    # A RAW file may show more than its JPEG does, and then the boxes would not fit it.
    if sidecar.photos[0] == absolute(str(result.path)):
        ours.regions = list(image_regions(result, metadata[0].orientation))
    if overwrite and result.captions:
        drop_our_regions(packet)
    else:
        ours.texts |= earlier.texts
        ours.nouns = earlier.nouns + ours.nouns
    add_ours(packet, ours, list(earlier.texts), any(map(has_placeholder, metadata)))
    return old if packet.summary() == before else packet.to_bytes()


class XmpSidecars(SidecarFiles):
    """photo.jpg.xmp; or photo.xmp, if that is there or is asked for with `lightroom`."""

    def __init__(self, paths: Sequence[str], existing: Existing, lightroom: bool = False) -> None:
        by_folder = defaultdict(list)
        for path in paths:
            by_folder[absolute(path).parent].append(path)
        self._sidecars: dict[str, list[Sidecar]] = {}
        for parent, given in by_folder.items():
            folder = _Folder(parent, [absolute(path).name for path in given])
            self._sidecars |= {p: folder.sidecars(absolute(p).name, lightroom) for p in given}
        super().__init__({path: found[0].file for path, found in self._sidecars.items()}, existing)
        unread = [path for path in paths if not any(map(_lightroom_reads, self._sidecars[path]))]
        if lightroom and unread:
            log.warning(
                "Lightroom reads sidecars only for camera RAW files other than DNG, "
                "so it will show nothing new for %d of these, such as %s",
                *(len(unread), unread[0]),
            )

    def _due(self, path: str) -> list[Sidecar]:
        return [
            sidecar
            for sidecar in self._sidecars[path]
            if self.existing != "skip"
            or not has_content(sidecar.file)
            or _needs_restoring(sidecar.file)
        ]

    def skips(self, path: str) -> bool:
        return super().skips(path) and not self._due(path)

    def contents(self, result: Result) -> dict[Path, bytes]:
        return {
            sidecar.file: updated(sidecar, result, self.existing == "overwrite")
            for sidecar in self._due(str(result.path))
            if result.captions or _needs_restoring(sidecar.file)
        }
