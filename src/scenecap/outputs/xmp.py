"""XMP sidecars for photo libraries: a description, alt text, keywords and regions."""

import logging
import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from PIL import ExifTags

from scenecap.errors import DataError
from scenecap.files.writing import absolute
from scenecap.graph.boxes import Box, scale_box
from scenecap.outputs.rdf import Alt, Element, Packet, append, mentions, qualified, xml_text
from scenecap.outputs.sidecars import Existing, SidecarFiles, sidecar_names
from scenecap.outputs.text import keyword, keywords
from scenecap.photos.formats import identify, lenient_pillow
from scenecap.results import Result, node_words

log = logging.getLogger(__name__)
_DESCRIPTIONS = ("dc:description", "Iptc4xmpCore:AltTextAccessibility")
_KEYWORDS = {"dc:subject": "scenecap:subject", "lr:hierarchicalSubject": "scenecap:hierarchy"}
"""Each list of keywords, and our note of those that we added to it."""
_REGIONS = {"Iptc4xmpExt:ImageRegion": None, "mwg-rs:Regions": "mwg-rs:RegionList"}
"""Each property of regions, and its field that lists them."""
_OURS = "scenecap:node"
"""Marks our regions among the faces and crops of other programs."""
_SIDEWAYS = (5, 6, 7, 8)


def _orientation(path: str) -> int:
    """EXIF's code for how the stored pixels are turned to be shown."""
    with Path(path).open("rb") as file:
        image = identify(file, path, math.inf)
        try:
            with lenient_pillow():
                code = int(image.getexif().get(ExifTags.Base.Orientation, 1))
        except Exception:  # The photo was read as it is stored, too.
            code = 1
        # The HEIC decoder turns the photo itself, and then resets the code.
        return int(image.info.get("original_orientation") or code)


def stored_box(box: Box, orientation: int) -> Box:
    """A box in shares of the upright photo, in shares of the photo as it is stored."""
    x1, y1, x2, y2 = (min(max(edge, 0), 1) for edge in box)
    if orientation in (2, 3, 6, 7):
        x1, x2 = 1 - x2, 1 - x1
    if orientation in (3, 4, 7, 8):
        y1, y2 = 1 - y2, 1 - y1
    return (y1, x1, y2, x2) if orientation in _SIDEWAYS else (x1, y1, x2, y2)


def _numbers(prefix: str, **values: float) -> dict[str, str]:
    return {f"{prefix}{name}": f"{value:.5f}" for name, value in values.items()}


def _regions(result: Result, orientation: int) -> Iterator[tuple[dict[str, Any], dict[str, Any]]]:
    """Each named node as IPTC's image region, and as the Metadata Working Group's."""
    words = node_words(result)
    for node in (node for node in result.graph.nodes if node.id in words):
        shares = scale_box(node.box, 1 / result.width, 1 / result.height)
        (x1, y1, x2, y2), name = stored_box(shares, orientation), keyword(words[node.id])
        boundary = {"Iptc4xmpExt:rbShape": "rectangle", "Iptc4xmpExt:rbUnit": "relative"}
        boundary |= _numbers("Iptc4xmpExt:rb", X=x1, Y=y1, W=x2 - x1, H=y2 - y1)
        area = _numbers("stArea:", x=(x1 + x2) / 2, y=(y1 + y2) / 2, w=x2 - x1, h=y2 - y1)
        yield (
            {"Iptc4xmpExt:RegionBoundary": boundary, "Iptc4xmpExt:Name": Alt(name), _OURS: node.id},
            {
                "mwg-rs:Area": area | {"stArea:unit": "normalized"},
                # Not its Name, which Immich would take for a person's.
                "mwg-rs:Description": name,
                "mwg-rs:Extensions": {_OURS: node.id},
            },
        )


def _items(array: Element) -> list[Element]:
    return list(array.findall(qualified("rdf:li")))


def _set_description(packet: Packet, name: str, text: str, overwrite: bool) -> None:
    """Translations stay."""
    array, language = packet.array(name, "rdf:Alt"), qualified("xml:lang")
    if overwrite or not any((item.text or "").strip() for item in _items(array)):
        packet.drop(i for i in _items(array) if i.get(language, "x-default") == "x-default")
        item = append(array, "rdf:li", text)
        item.set(language, "x-default")
        array.insert(0, item)


def _set_keywords(packet: Packet, name: str, words: Sequence[str], overwrite: bool) -> None:
    """Only keywords that we added are ever taken away."""
    array, ours = packet.array(name, "rdf:Bag"), packet.texts(_KEYWORDS[name])
    if overwrite:
        packet.drop(item for item in _items(array) if item.text in ours)
        ours = []
    present = {(item.text or "").rpartition("|")[2].casefold() for item in _items(array)}
    new = [word for word in map(xml_text, words) if word.casefold() not in present]
    for word in new:
        append(array, "rdf:li", word)
    if new or overwrite:
        packet.remove(_KEYWORDS[name])
        packet.add(_KEYWORDS[name], ours + new)


def _set_regions(packet: Packet, array: Element, regions: list[Any], overwrite: bool) -> None:
    ours = [item for item in _items(array) if mentions(item, _OURS)]
    if overwrite or not ours:
        packet.drop(ours)
        for region in regions:
            append(array, "rdf:li", region)


def with_result(old: bytes, result: Result, orientation: int, overwrite: bool) -> bytes:
    """A sidecar with our fields filled in where they are missing, or with `overwrite` replaced."""
    packet = Packet(old)
    before = packet.to_bytes()
    for name in _DESCRIPTIONS:
        _set_description(packet, name, result.captions[0].text, overwrite)
    for name in _KEYWORDS:
        _set_keywords(packet, name, keywords(result), overwrite)
    regions = list(_regions(result, orientation))
    if regions and not packet.has("mwg-rs:Regions"):
        width, height = (result.width, result.height)[:: -1 if orientation in _SIDEWAYS else 1]
        size = {"stDim:w": width, "stDim:h": height, "stDim:unit": "pixel"}
        packet.add("mwg-rs:Regions", {"mwg-rs:AppliedToDimensions": size})
    for column, (name, field) in enumerate(_REGIONS.items()):
        if regions or packet.has(name):
            array = packet.array(name, "rdf:Bag", field)
            _set_regions(packet, array, [pair[column] for pair in regions], overwrite)
    for name in (*_KEYWORDS, *_KEYWORDS.values(), *_REGIONS):
        packet.prune(name)
    return old if (after := packet.to_bytes()) == before else after


class XmpSidecars(SidecarFiles):
    """photo.jpg.xmp, or for Lightroom photo.xmp."""

    def __init__(self, paths: Sequence[str], existing: Existing, lightroom: bool = False) -> None:
        if lightroom:
            files = sidecar_names(paths, ".xmp", "Lightroom looks")
        else:
            files = {path: absolute(f"{path}.xmp") for path in paths}
        super().__init__(files, existing)
        self._told = lightroom

    def content(self, result: Result, file: Path) -> bytes | None:
        if not result.captions:
            return None
        path, old = str(result.path), file.read_bytes() if file.exists() else b""
        if not (old or self._told) and (short := Path(path).with_suffix(".xmp")).exists():
            self._told = True
            log.warning(
                "%s is there too, and programs that prefer %s will no longer read it; "
                "--lightroom --append adds to such files instead",
                *(short, file.name),
            )
        orientation = _orientation(path)
        try:
            return with_result(old, result, orientation, self.existing == "overwrite")
        except ValueError as error:
            raise DataError(f"{file}: {error}; it is left as it is") from error
