"""The metadata inside a photo as XMP, for a sidecar to start from."""

import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime
from typing import Any

from PIL.ExifTags import GPS, Base

from scenecap.outputs.rdf import Alt, Packet, Seq, qualified
from scenecap.photos.metadata import Metadata

_FIELDS: dict[str, tuple[type, tuple[int | Base | str, ...]]] = {
    "dc:description": (Alt, (120, Base.ImageDescription, "Description")),
    "dc:title": (Alt, (5, Base.XPTitle, "Title")),
    "dc:subject": (list, (25, Base.XPKeywords)),
    "dc:creator": (Seq, (80, Base.Artist, Base.XPAuthor, "Author")),
    "dc:rights": (Alt, (116, Base.Copyright, "Copyright")),
    "exif:UserComment": (Alt, (Base.UserComment, Base.XPComment)),
    "xmp:Rating": (str, (Base.Rating,)),
    "Iptc4xmpCore:IntellectualGenre": (str, (4,)),
    "Iptc4xmpCore:SubjectCode": (list, (12,)),
    "Iptc4xmpCore:Location": (str, (92,)),
    "Iptc4xmpCore:CountryCode": (str, (100,)),
    "photoshop:Urgency": (str, (10,)),
    "photoshop:Category": (str, (15,)),
    "photoshop:SupplementalCategories": (list, (20,)),
    "photoshop:Instructions": (str, (40,)),
    "photoshop:AuthorsPosition": (str, (85,)),
    "photoshop:City": (str, (90,)),
    "photoshop:State": (str, (95,)),
    "photoshop:Country": (str, (101,)),
    "photoshop:TransmissionReference": (str, (103,)),
    "photoshop:Headline": (str, (105,)),
    "photoshop:Credit": (str, (110,)),
    "photoshop:Source": (str, (115,)),
    "photoshop:CaptionWriter": (str, (122,)),
}
"""Each property's form and sources: IPTC datasets, EXIF tags, and the keywords of a PNG's texts."""
_IPTC_DATE, _IPTC_TIME = 55, 60
_WINDOWS_TAGS = (Base.XPTitle, Base.XPKeywords, Base.XPAuthor, Base.XPComment)
_PLACEHOLDER = re.compile(
    r"|default|[Ss]creenshot|binary comment|Created with GIMP|Exif_JPEG\w*|[Oo]plus_\d+|SONY DSC"
    r"|[A-Z ]*(DIGITAL (STILL )?CAMERA|CAMERA PICTURES)|SAMSUNG( CSC)?|<.*Samsung.*>|DCIM[\\/]?\d.*"
    r"|DCF 1\.0|GCM_TAG.*"
)
"""What cameras and editors put where a description goes. The list is model-labelled."""
_SETTINGS = re.compile(r"[A-Za-z] ?[:=]\s*-?\d")
"""Phones and image generators keep lists of their settings in the comment."""
_LONGEST_VALUE = 20_000
"""A plain value that is longer is no one's text, but a picture such as a phone's depth map."""


def is_placeholder(text: str) -> bool:
    return bool(_PLACEHOLDER.fullmatch(text.strip()))


def _decoded(data: bytes) -> str:
    """IPTC and EXIF seldom say which of these two a text is in."""
    try:
        return data.decode()
    except UnicodeDecodeError:
        return data.decode("cp1252", "replace")


def _exif_text(tag: Base, value: Any) -> str:
    if isinstance(value, str):  # Pillow has taken it for Latin-1.
        value = value.encode("latin-1", "replace")
    if not isinstance(value, bytes):
        return str(value) if isinstance(value, int) else ""
    if tag in _WINDOWS_TAGS:
        return value.decode("utf-16-le", "replace")
    if tag == Base.UserComment and value.startswith(b"UNICODE\0"):
        text = value[8:]  # Programs disagree about its byte order.
        big = text.startswith(b"\xfe\xff") or text[::2].count(0) > text[1::2].count(0)
        return text.decode("utf-16-be" if big else "utf-16-le", "replace").lstrip("\ufeff")
    return _decoded(value[8:] if tag == Base.UserComment and b"\0" in value[:8] else value)


def _texts(metadata: Metadata, *sources: int | Base | str) -> list[str]:
    texts = []
    for source in sources:
        if isinstance(source, Base):
            text = _exif_text(source, metadata.exif.get(source))
            texts += text.split(";") if source == Base.XPKeywords else [text]
        elif isinstance(source, int):
            texts += map(_decoded, metadata.iptc.get(source, ()))
        else:
            texts.append(metadata.texts.get(source, ""))
    return list(dict.fromkeys(filter(None, (text.replace("\0", " ").strip() for text in texts))))


def has_placeholder(metadata: Metadata) -> bool:
    """Whether EXIF has a description, be it only blanks, that no person wrote."""
    text = _exif_text(Base.ImageDescription, metadata.exif.get(Base.ImageDescription))
    return bool(text.strip("\0")) and is_placeholder(text.strip("\0"))


def _dates(metadata: Metadata) -> dict[str, str]:
    dates = {}
    taken, fraction, zone = (
        "".join(_texts(metadata, tag))
        for tag in (Base.DateTimeOriginal, Base.SubsecTimeOriginal, Base.OffsetTimeOriginal)
    )
    with suppress(ValueError):  # A camera whose clock is not set writes zeros or blanks.
        date = datetime.strptime(taken, "%Y:%m:%d %H:%M:%S").isoformat()
        date += f".{fraction}" * fraction.isdigit()
        dates["exif:DateTimeOriginal"] = date + zone * bool(re.fullmatch(r"[+-]\d\d:\d\d", zone))
    with suppress(ValueError):
        created = "T".join(_texts(metadata, _IPTC_DATE, _IPTC_TIME))
        date = datetime.fromisoformat(created).isoformat()
        dates["photoshop:DateCreated"] = date if "T" in created else date[:10]
    return dates


def _place(gps: Mapping[int, Any]) -> dict[str, str]:
    place = {}
    for tag, side in (
        (GPS.GPSLatitude, GPS.GPSLatitudeRef),
        (GPS.GPSLongitude, GPS.GPSLongitudeRef),
    ):
        with suppress(KeyError, TypeError, ValueError):  # Without a fix, phones write 0/0.
            degrees, minutes, seconds = map(float, gps[tag])
            whole, minutes = divmod(degrees * 60 + minutes + seconds / 60, 60)
            if gps[side] in tuple("NSEW"):
                place[f"exif:{tag.name}"] = f"{int(whole)},{minutes:.8f}{gps[side]}"
    return place


def _drop_what_is_not_for_sidecars(packet: Packet) -> None:
    """Pictures go, as do the edits that made an export, which a sidecar would apply once more."""
    edits = ["darktable", *["crs"] * (packet.texts("crs:AlreadyApplied") == ["True"])]
    spaces = tuple(qualified(f"{prefix}:") for prefix in (*edits, "xmpNote"))
    for element in list(packet.properties()):
        is_edit = element.tag.startswith(spaces) and not element.tag.endswith("}colorlabels")
        if is_edit or len(element.text or "") > _LONGEST_VALUE:
            packet.remove_tag(element.tag)


def embedded_packets(metadata: Metadata) -> list[Packet]:
    """The photo's own XMP, and then its IPTC and EXIF. Raises ValueError for damaged XMP."""
    dates, fields = _dates(metadata), dict[str, Any]()
    for name, (form, sources) in _FIELDS.items():
        texts = _texts(metadata, *sources)
        if name == "dc:description":  # darktable and digiKam show a comment as the description.
            comments = _texts(metadata, *_FIELDS["exif:UserComment"][1])
            texts += [text for text in comments if len(_SETTINGS.findall(text)) < 2]
            texts = [text for text in texts if not is_placeholder(text)]
        if texts:
            fields[name] = form(texts if issubclass(form, list) else texts[0])
    packets = [Packet(data.rstrip(b"\0 \n")) for data in metadata.xmp]
    for packet in packets:
        _drop_what_is_not_for_sidecars(packet)
        # Editors leave stale copies of these in XMP, and in a sidecar they would overrule EXIF.
        if packet.texts("tiff:Orientation"):
            packet.put("tiff:Orientation", metadata.orientation)
        if "exif:DateTimeOriginal" in dates:
            packet.remove("exif:DateTimeOriginal")
    converted = Packet()
    for name, value in (fields | dates | _place(metadata.gps)).items():
        converted.put(name, value)
    return [*packets, converted]
