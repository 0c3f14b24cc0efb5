"""What an XMP sidecar holds: all that is its owner's, and our caption, keywords and regions.

Libraries prefer a sidecar to the metadata inside the photo. So what is ours is taken out, what the
sidecar would hide is copied in, and ours goes back only where it hides nothing.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from scenecap.errors import check_version
from scenecap.outputs.embedded import is_placeholder
from scenecap.outputs.keywords import keyword_path
from scenecap.outputs.rdf import NAMESPACES, Packet, append, language, mentions, qualified, xml_text
from scenecap.outputs.regions import OUR_REGION

FORMAT_VERSION = 2
"""Sidecars of version 1 do not say so, and have no note of their description."""
DESCRIPTION, ALT_TEXT = "dc:description", "Iptc4xmpCore:AltTextAccessibility"
EXIF_DESCRIPTION = "tiff:ImageDescription"
_TEXTS = (DESCRIPTION, ALT_TEXT, EXIF_DESCRIPTION, "exif:UserComment")
"""digiKam copies a description into the last two."""
_FLAT, _HIERARCHY = "dc:subject", "lr:hierarchicalSubject"
_TREES = {_HIERARCHY: "|", "digiKam:TagsList": "/", "MicrosoftPhoto:LastKeywordXMP": "/"}
"""Each list of keywords with their broader words, and what stands between those."""
_REGIONS, _FACES = "Iptc4xmpExt:ImageRegion", "mwg-rs:Regions"
_ARRAYS = dict.fromkeys(_TEXTS, "rdf:Alt") | dict.fromkeys((_FLAT, *_TREES, _REGIONS), "rdf:Bag")
_VERSION, _TEXT_NOTE = "scenecap:version", "scenecap:description"
_FLAT_NOTE, _TREE_NOTE = "scenecap:subject", "scenecap:hierarchy"


@dataclass
class Ours:
    """What we add to a sidecar."""

    texts: dict[str, str] = field(default_factory=dict)
    """Each caption, by the property that is to hold it."""
    nouns: list[str] = field(default_factory=list)
    regions: list[dict[str, Any]] = field(default_factory=list)


def is_version_1(data: bytes) -> bool:
    """Whether this sidecar is of the kind that hid what the photo holds."""
    try:
        return NAMESPACES["scenecap"].encode() in data and not Packet(data).texts(_VERSION)
    except ValueError:
        return False


def _version_1_texts(packet: Packet) -> list[str]:
    """It wrote one caption as both description and alt text, into an element of its own."""

    def in_own(name: str) -> bool:
        return any("scenecap" in found.getparent().nsmap for found in packet.find(name))

    alt = packet.texts(ALT_TEXT)[:1]
    same = alt == packet.texts(DESCRIPTION)[:1]
    if in_own(ALT_TEXT):
        return alt * (same or not in_own(DESCRIPTION))
    # Another program may have moved everything into an element for each namespace.
    unmoved = any({"scenecap", "Iptc4xmpCore"} <= d.nsmap.keys() for d in packet.find("self::*"))
    return alt * (same and not unmoved)


def take_ours(packet: Packet, version_1: bool = False) -> Ours:
    """Remove our texts and keywords, and cameras' placeholders. Returns what was ours."""
    check_version(next(iter(packet.texts(_VERSION)), None), FORMAT_VERSION, error=ValueError)
    ours = Ours()
    texts = _version_1_texts(packet) if version_1 else packet.texts(_TEXT_NOTE)
    paths, words = packet.texts(_TREE_NOTE), packet.texts(_FLAT_NOTE)
    noted = dict.fromkeys(_TEXTS, texts) | {_FLAT: words}
    noted |= {name: [path.replace("|", by) for path in paths] for name, by in _TREES.items()}
    ours.nouns = [path.rpartition("|")[2] for path in packet.texts(_HIERARCHY) if path in paths]
    for name, added in noted.items():
        if packet.texts(name):
            packet.array(name, _ARRAYS[name])
        for item in packet.items(name):
            text = item.text or ""
            if text in added and name in (DESCRIPTION, ALT_TEXT):
                ours.texts.setdefault(name, text)
            if text in added or (name in _TEXTS[:3] and is_placeholder(text)):
                packet.drop([item])
    if faces := [item for item in packet.find(f"{_FACES}//rdf:li") if mentions(item, OUR_REGION)]:
        packet.drop(faces)
        packet.prune(_FACES)
    for note in (_VERSION, _TEXT_NOTE, _FLAT_NOTE, _TREE_NOTE):
        packet.remove(note)
    return ours


def drop_our_regions(packet: Packet) -> None:
    packet.drop(item for item in packet.items(_REGIONS) if mentions(item, OUR_REGION))


def copy_hidden(packet: Packet, sources: Sequence[Packet], everything: bool) -> None:
    """Copy in from `sources` what the packet lacks. The first source that has a value wins.

    Without `everything`, only fields that we write are filled: an owner may have cleared others.
    """
    keeps_tags = any(map(packet.texts, _TREES))
    for source in sources:
        present, offered = packet.summary(), source.summary()
        arrays = {qualified(name): name for name in _ARRAYS}
        for element in list(source.properties()):
            name = arrays.get(element.tag)
            if element.tag not in offered or not (name or everything):
                continue
            if name in (_FLAT, *_TREES) and keeps_tags and not everything:
                continue
            if element.tag not in present:
                packet.copy_in(element)
            elif name and (everything or name in (_FLAT, *_TREES)):
                packet.extend(name, _ARRAYS[name], source.items(name))


def _add_words(packet: Packet, name: str, words: Sequence[str]) -> list[str]:
    """Add the words that the list `name` lacks, and return them."""
    present, new = {text.casefold() for text in packet.texts(name)}, []
    for word in map(xml_text, words):
        if word.casefold() not in present:
            append(packet.array(name, "rdf:Bag"), "rdf:li", word)
            present.add(word.casefold())
            new.append(word)
    return new


def _add_keywords(packet: Packet, nouns: Sequence[str]) -> None:
    trees = {name: by for name, by in _TREES.items() if packet.texts(name)}
    theirs = [text.replace(by, "|") for name, by in trees.items() for text in packet.texts(name)]
    if nouns and _HIERARCHY not in trees:
        # Once this list exists, Immich and darktable no longer read the flat one.
        placed = {word for path in theirs for word in path.split("|")}
        theirs += [word for word in packet.texts(_FLAT) if word not in placed]
        _add_words(packet, _HIERARCHY, theirs)
    paths = list(dict.fromkeys(xml_text("|".join(keyword_path(noun))) for noun in nouns))
    for name, by in (trees | {_HIERARCHY: "|"}).items():
        _add_words(packet, name, [path.replace("|", by) for path in paths])
    packet.put(_TREE_NOTE, [path for path in paths if path not in theirs])
    packet.put(_FLAT_NOTE, _add_words(packet, _FLAT, [w for p in paths for w in p.split("|")]))


def add_ours(packet: Packet, ours: Ours, had: Sequence[str], over_placeholder: bool) -> None:
    """`had` names the texts that were ours before, which go back beside their translations.

    Immich prefers EXIF's description, so with `over_placeholder` ours takes that one's place too.
    """
    if not packet.texts(DESCRIPTION):
        packet.extend(DESCRIPTION, "rdf:Alt", packet.items(EXIF_DESCRIPTION))
    written = {}
    for name, text in ours.texts.items():
        has_default = "x-default" in map(language, packet.items(name))
        if not packet.texts(name) or (name in had and not has_default):
            written[name] = text
    if over_placeholder and DESCRIPTION in written and not packet.texts(EXIF_DESCRIPTION):
        written[EXIF_DESCRIPTION] = written[DESCRIPTION]
    for name, text in written.items():
        array = packet.array(name, "rdf:Alt")
        item = append(array, "rdf:li", text)
        item.set(qualified("xml:lang"), "x-default")
        array.insert(0, item)
    packet.put(_TEXT_NOTE, list(dict.fromkeys(written.values())))
    _add_keywords(packet, ours.nouns)
    if not any(mentions(item, OUR_REGION) for item in packet.items(_REGIONS)):
        for region in ours.regions:
            append(packet.array(_REGIONS, "rdf:Bag"), "rdf:li", region)
    packet.put(_VERSION, FORMAT_VERSION)
    for name in (*_ARRAYS, _TEXT_NOTE, _FLAT_NOTE, _TREE_NOTE):
        packet.prune(name)
