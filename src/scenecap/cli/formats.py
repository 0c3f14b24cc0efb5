"""The formats and the output flags of `caption`, `ground` and `export`."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from scenecap.cli.destination import Destination
from scenecap.errors import DataError
from scenecap.files.writing import absolute
from scenecap.outputs.coco import CocoResults
from scenecap.outputs.drawing import draw_result
from scenecap.outputs.filtering import CaptionFilter
from scenecap.outputs.gallery import Gallery
from scenecap.outputs.grounded import Grounded
from scenecap.outputs.image_folder import Metadata
from scenecap.outputs.label_studio import LabelStudioTasks
from scenecap.outputs.layouts import Layout, PlainText, Records
from scenecap.outputs.picture_folder import CAPTIONS, PictureFolder
from scenecap.outputs.sidecars import Existing, SidecarFiles, Sidecars, Tags
from scenecap.outputs.table import Table
from scenecap.outputs.xmp import XmpSidecars


class Format(StrEnum):
    TEXT = "text"
    JSONL = "jsonl"
    CSV = "csv"
    HTML = "html"
    COCO = "coco"
    METADATA = "metadata"
    LABEL_STUDIO = "label-studio"
    GROUNDED = "grounded"
    TXT = "txt"
    TAGS = "tags"
    XMP = "xmp"


class Extension(StrEnum):
    TXT = ".txt"
    CAPTION = ".caption"


RESUMABLE = (Format.JSONL, Format.METADATA, Format.GROUNDED)
BESIDE = (Format.TXT, Format.TAGS, Format.XMP)
TRUSTED = (*BESIDE, Format.METADATA, Format.GROUNDED)
"""Trainers and libraries take these as true, and they have no place to mark an unsupported word."""
FOR_GRAPHS = (Format.TEXT, Format.JSONL, Format.CSV, Format.HTML)
"""The formats of `--from-graph`. The others are of no use without the photos' files."""
_BY_SUFFIX = {".jsonl": Format.JSONL, ".csv": Format.CSV, ".html": Format.HTML}
_PLAIN: dict[Format, type[Layout]] = {
    Format.TEXT: PlainText,
    Format.JSONL: Records,
    Format.CSV: Table,
    Format.HTML: Gallery,
    Format.GROUNDED: Grounded,
}

Chosen = Annotated[
    Format | None,
    typer.Option(
        "--format",
        help="By default text, unless --out is *.jsonl, *.csv, *.html or metadata.jsonl. "
        "txt, tags and xmp write beside each photo.",
    ),
]
Append = Annotated[
    bool, typer.Option("--append", help="For txt, tags and xmp: add what existing files lack.")
]
Resume = Annotated[
    bool, typer.Option("--resume", help="Do the photos that --out lacks, or start it.")
]
KeepUnsupported = Annotated[
    bool,
    typer.Option(
        "--keep-unsupported",
        help="For txt, tags, xmp, metadata and grounded: keep captions with unsupported words.",
    ),
]
CocoImages = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="For coco: take ids from these annotations."),
]
SidecarExtension = Annotated[
    Extension | None, typer.Option("--extension", help="For txt and tags. By default .txt.")
]
Lightroom = Annotated[
    bool, typer.Option("--lightroom", help="For xmp: write photo.xmp, not photo.jpg.xmp.")
]


def implied_format(out: Path | None, resume: bool = False) -> Format:
    if out and out.name == "metadata.jsonl":
        return Format.METADATA
    fallback = Format.JSONL if resume else Format.TEXT
    return _BY_SUFFIX.get(out.suffix.lower(), fallback) if out else fallback


def refuse(*rules: tuple[str, object, str]) -> None:
    """Each rule is a flag, whether it is wrongly used, and how to use it."""
    for flag, wrong, rule in rules:
        if wrong:
            raise typer.BadParameter(rule, param_hint=flag)


@dataclass(frozen=True)
class Output:
    """What the flags ask for."""

    format: Format
    out: Path | None
    overwrite: bool
    append: bool
    draw: Path | None
    coco_images: Path | None
    extension: Extension | None
    lightroom: bool
    prefix: str = ""
    resume: bool = False
    keep_unsupported: bool = False
    min_score: float = 0.0

    def __post_init__(self) -> None:
        chosen, beside = self.format, self.format in BESIDE
        refuse(
            (
                "--out",
                self.out and beside,
                f"is not for --format {chosen}, which writes beside each photo",
            ),
            (
                "--append",
                self.append and (self.overwrite or not beside),
                "needs --format txt, tags or xmp, without --overwrite",
            ),
            ("--coco-images", self.coco_images and chosen != Format.COCO, "needs --format coco"),
            (
                "--extension",
                self.extension and chosen not in (Format.TXT, Format.TAGS),
                "needs --format txt or tags",
            ),
            ("--lightroom", self.lightroom and chosen != Format.XMP, "needs --format xmp"),
            (
                "--resume",
                self.resume and (not self.out or self.overwrite),
                "needs --out, without --overwrite",
            ),
            (
                "--resume",
                self.resume and chosen not in RESUMABLE,
                "needs --format grounded, jsonl or metadata",
            ),
        )

    def make_resumable(
        self, destination: Destination, settings: Mapping[str, Any], stamps: Mapping[str, str]
    ) -> None:
        """Let the run be resumed, if its format can. A photo whose stamp differs is done again."""
        if self.out and self.format in RESUMABLE:
            own = {"format": self.format, "keep_unsupported": self._keeps_unsupported}
            base = self.out.parent if self.format == Format.METADATA else None
            destination.make_resumable({**settings, **own}, stamps, self.resume, base)

    @property
    def _keeps_unsupported(self) -> bool:
        return self.keep_unsupported or self.format not in TRUSTED

    def destination(
        self,
        paths: Sequence[str],
        photos: Sequence[str],
        model: str = "",
        inputs: Iterable[str | Path | None] = (),
        saved: bool = False,
    ) -> Destination:
        """Where the `photos` found in `paths` go. If their results are `saved`, they may be gone.

        Photos that the format could not name are refused here, before any long work.
        """
        try:
            form = self._sidecars(photos) or self._layout(paths, photos, model, saved)
        except DataError as error:
            raise typer.BadParameter(str(error), param_hint="--format") from error
        pictures = None
        if self.draw:
            pictures = PictureFolder(self.draw, photos, draw_result, CAPTIONS, self.overwrite)
        inputs = [*photos, self.coco_images, *inputs]
        chosen = CaptionFilter(self.min_score, self._keeps_unsupported)
        return Destination(form, self.out, pictures, inputs, () if saved else paths, chosen)

    def _sidecars(self, photos: Sequence[str]) -> SidecarFiles | None:
        existing: Existing = "append" if self.append else "overwrite" if self.overwrite else "skip"
        suffix = self.extension or Extension.TXT
        match self.format:
            case Format.TXT:
                return Sidecars(photos, existing, suffix)
            case Format.TAGS:
                return Tags(photos, existing, suffix, self.prefix)
            case Format.XMP:
                return XmpSidecars(photos, existing, self.lightroom)
        return None

    def _layout(
        self, paths: Sequence[str], photos: Sequence[str], model: str, saved: bool
    ) -> Layout:
        match self.format:
            case Format.COCO:
                named = photos if saved else list(filter(os.path.isfile, photos))
                return CocoResults(named, self.coco_images)
            case Format.METADATA:
                return Metadata(photos, self.out.parent if self.out else _holding(paths))
            case Format.LABEL_STUDIO:
                return LabelStudioTasks(photos, f"scenecap {Path(model).name}".strip())
        return _PLAIN[self.format]()


def _holding(paths: Sequence[str]) -> Path:
    """The folder that holds every path."""
    folders = [path if path.is_dir() else path.parent for path in map(absolute, paths)]
    return Path(os.path.commonpath(folders or [Path.cwd()]))
