"""Edit some properties of an XMP packet, and leave all others as they are."""

import re
from collections.abc import Iterable, Mapping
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
    "stArea": "http://ns.adobe.com/xmp/sType/Area#",
    "stDim": "http://ns.adobe.com/xap/1.0/sType/Dimensions#",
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
        bag = append(element, "rdf:Bag")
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


class Packet:
    """Raises ValueError for anything but sound XMP."""

    def __init__(self, data: bytes) -> None:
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

    def _find(self, path: str) -> list[Any]:
        return list(self._rdf.xpath(f"*/{path}", namespaces=NAMESPACES))

    def add(self, name: str, value: Any) -> Element:
        """A property that the packet does not have yet."""
        if self._own is None:
            about = next(iter(self._find("@rdf:about")), "")  # All descriptions have to agree.
            used = {prefix: uri for prefix, uri in NAMESPACES.items() if prefix not in ("x", "xml")}
            self._own = etree.SubElement(
                self._rdf, qualified("rdf:Description"), {qualified("rdf:about"): about}, used
            )
        return append(self._own, name, value)

    def remove(self, name: str) -> None:
        for description in self._rdf.iterchildren(etree.Element):
            description.attrib.pop(qualified(name), None)
        for element in self._find(name):
            element.getparent().remove(element)

    def array(self, name: str, kind: str, field: str | None = None) -> Element:
        """The rdf:Bag, Seq or Alt of a property, or of one `field` of it; made if it is missing."""
        path = f"{name}//{field}" if field else name
        if found := self._find(f"{path}/*[self::rdf:Bag or self::rdf:Seq or self::rdf:Alt]"):
            return found[0]
        if field:
            (structure, *_) = self._find(f"{name}/rdf:Description") or self._find(name)
            for empty in structure.findall(qualified(field)):
                structure.remove(empty)
            return append(append(structure, field), kind)
        # Some programs write a single value without its array.
        plain = [str(text) for text in self._find(f"@{name}") + self._find(f"{name}/text()")]
        self.remove(name)
        array = append(self.add(name, None), kind)
        for text in filter(str.strip, plain):
            item = append(array, "rdf:li", text)
            if kind == "rdf:Alt":
                item.set(qualified("xml:lang"), "x-default")
        return array

    def prune(self, name: str) -> None:
        """Remove a property whose array is empty."""
        if not self._find(f"{name}//rdf:li"):
            self.remove(name)

    def has(self, name: str) -> bool:
        return bool(self._find(name))

    def texts(self, name: str) -> list[str]:
        """The items of an array of text."""
        return [item.text or "" for item in self._find(f"{name}/*/rdf:li")]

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
