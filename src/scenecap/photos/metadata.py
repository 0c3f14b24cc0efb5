"""What a photo's file says besides its pixels: XMP, IPTC and EXIF."""

import io
import math
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, BinaryIO

from PIL import ExifTags, Image, TiffImagePlugin

from scenecap.photos.formats import identify, lenient_pillow, reporting_damage
from scenecap.photos.raw import first_directory, is_raw

_PACKET = re.compile(rb"<x:x[ma]pmeta\b.*?</x:x[ma]pmeta>", re.DOTALL)
_EXTENDED_XMP = b"http://ns.adobe.com/xmp/extension/\0"
_EXTENDED_HEADER = len(_EXTENDED_XMP) + 40
"""A digest, the whole length, and last the offset of this piece."""
_PHOTOSHOP_IPTC = 0x0404
_CR3_HEADER_BYTES = 1 << 20


@dataclass
class Metadata:
    xmp: list[bytes] = field(default_factory=list)
    """The packets. A JPEG has a second one for what does not fit into 64 kB."""
    iptc: dict[int, list[bytes]] = field(default_factory=dict)
    """The values of each dataset in IPTC's application record, by its number."""
    exif: dict[int, Any] = field(default_factory=dict)
    gps: dict[int, Any] = field(default_factory=dict)
    texts: dict[str, str] = field(default_factory=dict)
    """A PNG's texts, by their keyword."""

    @property
    def orientation(self) -> int:
        """EXIF's code for how the stored pixels are turned to be shown."""
        code = self.exif.get(ExifTags.Base.Orientation)
        return code if isinstance(code, int) else 1

    def add_exif(self, exif: Image.Exif) -> None:
        self.exif |= dict(exif)
        self.exif |= exif.get_ifd(ExifTags.IFD.Exif)
        self.gps |= exif.get_ifd(ExifTags.IFD.GPSInfo)


def _iptc(data: bytes) -> dict[int, list[bytes]]:
    """Pillow reads these only from a JPEG or a TIFF that it can open, so not from a RAW file."""
    datasets = defaultdict(list)
    start = first.start() if (first := re.search(rb"\x1c[\1\2]", data)) else len(data)
    while data[start : start + 1] == b"\x1c" and start + 5 <= len(data):
        end = start + 5 + int.from_bytes(data[start + 3 : start + 5])
        if data[start + 1] == 2:
            datasets[data[start + 2]].append(data[start + 5 : end])
        start = end
    return dict(datasets)


def _tag_bytes(tags: TiffImagePlugin.ImageFileDirectory_v2, tag: int) -> bytes:
    """As they are stored, since programs disagree about these tags' types."""
    return bytes(TiffImagePlugin.ImageFileDirectory_v1.from_v2(tags).tagdata.get(tag, b""))


def _extended_xmp(image: Image.Image) -> Iterator[bytes]:
    pieces = (data for _, data in getattr(image, "applist", ()) if data.startswith(_EXTENDED_XMP))
    if joined := b"".join(piece[_EXTENDED_HEADER:] for piece in sorted(pieces)):
        yield from _PACKET.findall(joined)[:1]


def _of_image(image: Image.Image, file: BinaryIO) -> Metadata:
    # A PNG's texts may follow its pixels, so they are asked for before anything else.
    found = Metadata(texts=dict(getattr(image, "text", {})))

    def profile(kind: str) -> bytes:
        """ImageMagick and GIMP keep these in a PNG as three lines and then hexadecimal."""
        return bytes.fromhex(found.texts.get(f"Raw profile type {kind}", "").split("\n", 3)[-1])

    with suppress(Exception):  # The pixels of a photo with damaged EXIF are read, too.
        found.add_exif(image.getexif())
    if code := image.info.get("original_orientation"):  # The HEIC decoder has reset the tag.
        found.exif[ExifTags.Base.Orientation] = code
    xmp = image.info.get("xmp") or profile("xmp")
    iptc = image.info.get("photoshop", {}).get(_PHOTOSHOP_IPTC) or profile("iptc")
    if tags := getattr(image, "tag_v2", None):
        xmp = _tag_bytes(tags, TiffImagePlugin.XMP)
        iptc = _tag_bytes(tags, TiffImagePlugin.IPTC_NAA_CHUNK)
    found.xmp, found.iptc = [xmp, *_extended_xmp(image)], _iptc(iptc)
    if image.format in ("GIF", "JPEG2000"):  # Pillow does not look for it in these.
        file.seek(0)
        found.xmp = _PACKET.findall(file.read())[:1]
    return found


def _of_raw(file: BinaryIO) -> Metadata:
    found, exif = Metadata(), Image.Exif()
    file.seek(0)
    header = file.read(92)
    if header.startswith(b"FUJIFILM"):  # All is in the preview, whose place and length these are.
        file.seek(int.from_bytes(header[84:88]))
        preview = io.BytesIO(file.read(int.from_bytes(header[88:92])))
        return _of_image(Image.open(preview, formats=["JPEG"]), preview)
    if header[4:8] == b"ftyp":  # CR3 has a small TIFF file for each directory of EXIF.
        header += file.read(_CR3_HEADER_BYTES)
        for box, tags in ((b"CMT1", found.exif), (b"CMT2", found.exif), (b"CMT4", found.gps)):
            if data := header.partition(box)[2]:
                tags.update(first_directory(io.BytesIO(data)))
        found.xmp = _PACKET.findall(header)[:1]
        return found
    first = first_directory(file)
    exif.endian = "<" if header.startswith(b"II") else ">"
    exif.load_from_fp(file, first.offset)
    found.add_exif(exif)
    found.xmp = [_tag_bytes(first, TiffImagePlugin.XMP)]
    found.iptc = _iptc(_tag_bytes(first, TiffImagePlugin.IPTC_NAA_CHUNK))
    return found


def read_metadata(path: Path) -> Metadata:
    """Read a photo's metadata, or raise PhotoError. A RAW file needs no extra for this."""
    name = str(path)
    with reporting_damage(name), path.open("rb") as file, lenient_pillow():
        if is_raw(file, name):
            return _of_raw(file)
        return _of_image(identify(file, name, math.inf), file)
