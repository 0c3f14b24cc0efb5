"""Edit some properties of an XMP packet, and leave all others as they are."""

import re
from collections.abc import Iterable, Iterator, Mapping
from copy import deepcopy
from typing import Any

from lxml import etree

NAMESPACES = {
    "x": "adobe:ns:meta/",
    "xml": "http://www.w3.org/XML/1998/namespace",
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "dc": "http://purl.org/dc/elements/1.1/",
    "lr": "http://ns.adobe.com/lightroom/1.0/",
    "Iptc4xmpCore": "http://iptc.org/std/Iptc4xmpCore/1.0/xmlns/",
    "Iptc4xmpExt": "http://iptc.org/std/Iptc4xmpExt/2008-02-29/",
    "mwg-rs": "http://www.metadataworkinggroup.com/schemas/regions/",
    "xmp": "http://ns.adobe.com/xap/1.0/",
    "xmpNote": "http://ns.adobe.com/xmp/note/",
    "photoshop": "http://ns.adobe.com/photoshop/1.0/",
    "tiff": "http://ns.adobe.com/tiff/1.0/",
    "exif": "http://ns.adobe.com/exif/1.0/",
    "crs": "http://ns.adobe.com/camera-raw-settings/1.0/",
    "darktable": "http://darktable.sf.net/",
    "digiKam": "http://www.digikam.org/ns/1.0/",
    "MicrosoftPhoto": "http://ns.microsoft.com/photo/1.0/",
    "scenecap": "urn:scenecap:xmp/1/",
}
_EMPTY = (
    f'<x:xmpmeta xmlns:x="{NAMESPACES["x"]}"><rdf:RDF xmlns:rdf="{NAMESPACES["rdf"]}"/></x:xmpmeta>'
).encode()
_NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
Element = Any
"""lxml's, which has no type annotations."""


class Alt(str):
    """Text that may have translations beside it. Ours is the default one."""


class Seq(list[str]):
    """Texts whose order matters."""


def qualified(name: str) -> str:
    prefix, local = name.split(":")
    return f"{{{NAMESPACES[prefix]}}}{local}"


def xml_text(text: str) -> str:
    """XML has no way to write most control characters."""
    return _NOT_XML.sub("\ufffd", text)


def append(parent: Element, name: str, value: Any = None) -> Element:
    """A mapping becomes a structure, a list a bag, and anything else text."""
    prefix = name.split(":")[0]
    element = etree.SubElement(parent, qualified(name), nsmap={prefix: NAMESPACES[prefix]})
    if isinstance(value, Mapping):
        element.set(qualified("rdf:parseType"), "Resource")
        for field, inner in value.items():
            append(element, field, inner)
    elif isinstance(value, list):
        bag = append(element, "rdf:Seq" if isinstance(value, Seq) else "rdf:Bag")
        for item in value:
            append(bag, "rdf:li", item)
    elif isinstance(value, Alt):
        item = append(append(element, "rdf:Alt"), "rdf:li", str(value))
        item.set(qualified("xml:lang"), "x-default")
    elif value is not None:
        element.text = xml_text(str(value))
    return element


def mentions(element: Element, name: str) -> bool:
    """Whether it holds this field, as an element or in the short form of an attribute."""
    return bool(element.xpath(f".//{name} | .//@{name}", namespaces=NAMESPACES))


def language(item: Element) -> str:
    return str(item.get(qualified("xml:lang"), "x-default"))


def _values(element: Element) -> list[str]:
    """All that an element says, however it is laid out."""
    texts = element.xpath(
        ".//text() | .//@*[not(name() = 'xml:lang' or local-name() = 'parseType')]"
    )
    return sorted(filter(None, map(str.strip, texts)))


class Packet:
    """Raises ValueError for anything but sound XMP."""

    def __init__(self, data: bytes = b"") -> None:
        parser = etree.XMLParser(resolve_entities=False, no_network=True, huge_tree=True)
        try:
            root = etree.fromstring(data.strip(b" \t\r\n") or _EMPTY, parser)
        except etree.XMLSyntaxError as error:
            raise ValueError(f"its XML is cut off or damaged at line {error.lineno}") from error
        self._tree = root.getroottree()
        self._rdf: Element = next(root.iter(qualified("rdf:RDF")), None)
        if self._rdf is None or self._tree.docinfo.doctype:
            raise ValueError("is XML, but not XMP")
        self._own: Element = None

    def find(self, path: str) -> list[Any]:
        """What an XPath that starts at the properties leads to."""
        return list(self._rdf.xpath(f"*/{path}", namespaces=NAMESPACES))

    def properties(self) -> Iterator[Element]:
        """Every property, with a loose element for one in the short form of an attribute."""
        for description in self._rdf.iterchildren(etree.Element):
            yield from description.iterchildren(etree.Element)
            for tag, text in description.attrib.items():
                uri = etree.QName(tag).namespace
                if uri not in (None, NAMESPACES["rdf"], NAMESPACES["xml"]):
                    prefixes = {prefix: u for prefix, u in description.nsmap.items() if u == uri}
                    element = etree.Element(tag, nsmap=prefixes)
                    element.text = text
                    yield element

    def summary(self) -> dict[str, list[str]]:
        """The values of each property that has any. Layout and order make no difference."""
        return {p.tag: values for p in self.properties() if (values := _values(p))}

    def _description(self) -> Element:
        if self._own is None:
            about = next(iter(self.find("@rdf:about")), "")  # All descriptions have to agree.
            self._own = etree.SubElement(
                self._rdf, qualified("rdf:Description"), {qualified("rdf:about"): about}
            )
        return self._own

    def put(self, name: str, value: Any) -> Element:
        """Set a property, as `append` reads `value`."""
        self.remove(name)
        return append(self._description(), name, value)

    def copy_in(self, element: Element) -> None:
        """Set a property to a copy of another packet's."""
        self.remove_tag(element.tag)
        self._description().append(deepcopy(element))

    def remove(self, name: str) -> None:
        self.remove_tag(qualified(name))

    def remove_tag(self, tag: str) -> None:
        for description in self._rdf.iterchildren(etree.Element):
            description.attrib.pop(tag, None)
            self.drop(description.findall(tag))

    def array(self, name: str, kind: str) -> Element:
        """The rdf:Bag, Seq or Alt of a property, which is made if it is missing."""
        if found := self.find(f"{name}/*[self::rdf:Bag or self::rdf:Seq or self::rdf:Alt]"):
            return found[0]
        plain = self.texts(name)  # Some programs write a single value without its array.
        array = append(self.put(name, None), kind)
        for text in plain:
            item = append(array, "rdf:li", text)
            if kind == "rdf:Alt":
                item.set(qualified("xml:lang"), "x-default")
        return array

    def extend(self, name: str, kind: str, items: Iterable[Element]) -> None:
        """Add copies of the items that an array lacks: by language in an Alt, else by value."""
        key = language if kind == "rdf:Alt" else _values
        array = self.array(name, kind)
        for item in items:
            if key(item) not in map(key, array.findall(qualified("rdf:li"))):
                is_default = kind == "rdf:Alt" and language(item) == "x-default"
                array.insert(0 if is_default else len(array), deepcopy(item))

    def prune(self, name: str) -> None:
        """Remove a property whose array is empty."""
        if self.find(f"{name}/*") and not self.find(f"{name}//rdf:li"):
            self.remove(name)

    def items(self, name: str) -> list[Element]:
        return self.find(f"{name}/*/rdf:li")

    def texts(self, name: str) -> list[str]:
        """The items of an array of text, or a single value. Blank ones are left out."""
        found = (
            self.find(path) for path in (f"{name}/*/rdf:li/text()", f"{name}/text()", f"@{name}")
        )
        return [str(text) for texts in found for text in texts if text.strip()]

    def drop(self, items: Iterable[Element]) -> None:
        for item in list(items):
            item.getparent().remove(item)

    def to_bytes(self) -> bytes:
        for description in self._rdf.findall(qualified("rdf:Description")):
            if not len(description) and set(description.attrib) <= {qualified("rdf:about")}:
                self._rdf.remove(description)
        if self._own is not None:
            etree.indent(self._own, " ", level=2)
        return bytes(etree.tostring(self._tree, encoding="utf-8")) + b"\n"
