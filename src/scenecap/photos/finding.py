"""Find the photos in a folder."""

import logging
import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from PIL import ExifTags

from scenecap.errors import PhotoError
from scenecap.photos.formats import formats_of
from scenecap.photos.metadata import read_metadata
from scenecap.photos.raw import has_raw_name, reads_raw

log = logging.getLogger(__name__)

SUFFIXES = frozenset(
    {".avif", ".bmp", ".gif", ".heic", ".heif", ".hif", ".jfif", ".jp2", ".jpe", ".jpeg", ".jpg"}
    | {".mpo", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"}
)
_CAMERA_SUFFIXES = (".jpg", ".jpeg", ".heic", ".heif", ".hif")
"""The kinds of file that a camera saves beside a RAW file."""
_UNREAD_SUFFIXES = frozenset(
    {".crw", ".dds", ".emf", ".eps", ".exr", ".fits", ".gpr", ".hdr", ".ico", ".jxl", ".jxr"}
    | {".kra", ".mrw", ".pcx", ".psb", ".psd", ".qoi", ".raw", ".svg", ".tga", ".x3f", ".xcf"}
)
_SIDECAR_SUFFIXES = (".caption", ".json", ".npz", ".txt", ".xml", ".xmp")
"""There may be one for every photo, so these are not opened to see whether they are pictures."""
_SYSTEM_FOLDERS = frozenset(
    {"$recycle.bin", "recycler", "system volume information"}  # Windows
    | {"__macosx", "network trash folder", "temporary items"}  # macOS
    | {"@eadir", "#recycle", "#snapshot"}  # Synology
    | {"@recycle", "@recently-snapshot", "@__thumb"}  # QNAP
    | {"~snapshot", "lost+found"}  # NetApp and Linux
)
_LIBRARY = re.compile(
    r".*\.((migrated)?(photos?|ap)library|imovielibrary|fcpbundle"  # Apple
    r"|lrdata|lrlibrary|lrcat-data|cocatalog)"  # Lightroom and Capture One
    r"|(iphoto|photo booth) library",
    re.IGNORECASE,
)
_MASK = re.compile(r"(.+)[-_. ]mask|.+-(?:mask|cond)label")


def is_library(name: str) -> bool:
    """Whether a folder of this name is a program's own store of photos and their previews."""
    return bool(_LIBRARY.fullmatch(name))


def is_hidden(name: str) -> bool:
    """Whether it is a dot file, or a folder where a system or a program keeps its own files."""
    return name.startswith(".") or name.lower() in _SYSTEM_FOLDERS or is_library(name)


def _has_photo_name(name: str) -> bool:
    return Path(name).suffix.lower() in SUFFIXES


def _is_same_shot(raw: Path, other: Path) -> bool:
    """A name is not enough, as cameras' counters start again."""
    try:
        times = {read_metadata(p).exif.get(ExifTags.Base.DateTimeOriginal) for p in (raw, other)}
    except PhotoError:
        return False
    return len(times) == 1


def raw_pairs(folder: Path, names: Iterable[str]) -> dict[str, str]:
    """Each RAW file among `names` that was shot with a JPEG or HEIC, and that file's name."""
    by_stem = defaultdict(list)
    for name in sorted(names):
        by_stem[Path(name).stem.casefold()].append(name)
    return {
        raw: other
        for group in by_stem.values()
        for raw in filter(has_raw_name, group)
        for other in group
        if other.lower().endswith(_CAMERA_SUFFIXES) and _is_same_shot(folder / raw, folder / other)
    }


def _stems(names: Iterable[str]) -> set[str]:
    return {Path(name).stem.casefold() for name in names if _has_photo_name(name)}


def _masks(folder: Path, names: list[str]) -> set[str]:
    """Training masks: a-masklabel.png, and a_mask.png or masks/a.png where there is a photo a."""
    stems, masked = _stems(names), set()
    if folder.name.lower() in ("mask", "masks"):
        masked = _stems(p.name for at in ("*", "images/*") for p in folder.parent.glob(at))

    def is_mask(stem: str) -> bool:
        named = _MASK.fullmatch(stem)
        return stem in masked or bool(named and (named[1] is None or named[1] in stems))

    return {n for n in names if n.lower().endswith(".png") and is_mask(Path(n).stem.casefold())}


def _is_picture(path: Path) -> bool:
    with suppress(OSError), path.open("rb") as file:
        return bool(formats_of(file.read(256)))
    return False


def photos_among(folder: Path, names: list[str], passed: Counter[str] | None = None) -> list[str]:
    """The photos among a folder's files. Other pictures are counted in `passed`."""
    masks, paired, photos = _masks(folder, names), raw_pairs(folder, names), []
    with_raw = reads_raw()
    for name in (name for name in names if name not in paired):
        suffix = Path(name).suffix.lower()
        if name not in masks and (suffix in SUFFIXES or (with_raw and has_raw_name(name))):
            photos.append(name)
        elif passed is None or suffix in _SIDECAR_SUFFIXES:
            continue
        elif name in masks:
            passed["training mask"] += 1
        elif has_raw_name(name):
            passed["camera RAW (needs pip install 'scenecap[raw]')"] += 1
        elif suffix in _UNREAD_SUFFIXES:
            passed[f"{suffix} (not a format that scenecap reads)"] += 1
        elif _is_picture(folder / name):
            passed[f"{suffix or 'without an extension'} (read only if you name the file)"] += 1
    return photos


def find_photos(folder: Path, *, notify: bool = False) -> Iterator[Path]:
    """Photos at any depth, sorted by name. `notify` logs a count of the pictures passed over.

    A folder that cannot be listed is yielded itself, so that reading it reports the cause.
    """
    passed = Counter[str]() if notify else None
    yield from _search(folder, set(), passed)
    if passed:
        counts = ", ".join(f"{count} × {kind}" for kind, count in passed.most_common())
        log.warning("%s: passed over %s", folder, counts)


def _search(
    folder: Path, seen: set[tuple[int, int]], passed: Counter[str] | None
) -> Iterator[Path]:
    try:
        status = folder.stat()
        # Some network drives give every file the number 0.
        identity = status.st_dev, status.st_ino or hash(folder.resolve())
        if identity in seen:
            return
        seen.add(identity)
        with os.scandir(folder) as listing:
            is_folder = dict(filter(None, map(_entry, listing)))
    except OSError:
        yield folder
        return
    files = [name for name in is_folder if not is_folder[name] and not is_hidden(name)]
    photos = set(photos_among(folder, sorted(files), passed))
    for name in sorted(is_folder):
        if name in photos:
            yield folder / name
        elif is_folder[name] and not is_hidden(name):
            yield from _search(folder / name, seen, passed)
        elif passed is not None and is_library(name):
            passed["photo library (a program's own folder)"] += 1


def _entry(entry: os.DirEntry[str]) -> tuple[str, bool] | None:
    """The name of a file or a folder, and whether it is a folder."""
    with suppress(OSError):  # A link to itself, or to somewhere forbidden.
        if entry.is_dir():
            return entry.name, True
        # Reading a pipe would wait for ever. A broken link is kept, to be reported.
        if not entry.is_file() and Path(entry).exists():
            return None
    return entry.name, False
