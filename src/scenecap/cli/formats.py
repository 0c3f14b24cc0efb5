"""The formats of `scenecap caption`."""

import os
from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path

from scenecap.files.writing import absolute
from scenecap.outputs.coco import CocoResults
from scenecap.outputs.gallery import Gallery
from scenecap.outputs.image_folder import Metadata
from scenecap.outputs.label_studio import LabelStudioTasks
from scenecap.outputs.layouts import Layout, PlainText, Records
from scenecap.outputs.table import Table


class Format(StrEnum):
    TEXT = "text"
    JSONL = "jsonl"
    CSV = "csv"
    HTML = "html"
    COCO = "coco"
    METADATA = "metadata"
    LABEL_STUDIO = "label-studio"
    TXT = "txt"


RESUMABLE = (Format.JSONL, Format.METADATA)
FOR_GRAPHS = (Format.TEXT, Format.JSONL, Format.CSV, Format.HTML)
"""The others are of no use without the photos' files."""
_BY_SUFFIX = {".jsonl": Format.JSONL, ".csv": Format.CSV, ".html": Format.HTML}


def implied_format(out: Path | None, resume: bool) -> Format:
    if out and out.name == "metadata.jsonl":
        return Format.METADATA
    fallback = Format.JSONL if resume else Format.TEXT
    return _BY_SUFFIX.get(out.suffix.lower(), fallback) if out else fallback


def metadata_folder(paths: Sequence[str], out: Path | None) -> Path:
    """What file names are relative to: the file's own folder, or the one that holds every PATH."""
    if out:
        return out.parent
    folders = (path if path.is_dir() else path.parent for path in map(absolute, paths))
    return Path(os.path.commonpath(list(folders)))


def layout_of(
    chosen: Format, photos: Sequence[str], folder: Path, coco_images: Path | None, model: str
) -> Layout:
    """Raises DataError, before any long work, for photos that the format could not name."""
    match chosen:
        case Format.COCO:
            return CocoResults(photos, coco_images)
        case Format.METADATA:
            return Metadata(photos, folder)
        case Format.LABEL_STUDIO:
            return LabelStudioTasks(photos, f"scenecap {Path(model).name}")
    return {Format.JSONL: Records, Format.CSV: Table, Format.HTML: Gallery}.get(chosen, PlainText)()
