"""A result's named boxes as IPTC image regions, which lie on the pixels as they are stored."""

from collections.abc import Iterator
from typing import Any

from scenecap.graph.boxes import Box, scale_box
from scenecap.outputs.keywords import keyword
from scenecap.outputs.rdf import Alt
from scenecap.results import Result, node_words

OUR_REGION = "scenecap:node"
"""Marks our regions among the crops and people of other programs."""


def stored_box(box: Box, orientation: int) -> Box:
    """A box in shares of the upright photo, in shares of the photo as it is stored."""
    x1, y1, x2, y2 = (min(max(edge, 0), 1) for edge in box)
    if orientation in (2, 3, 6, 7):
        x1, x2 = 1 - x2, 1 - x1
    if orientation in (3, 4, 7, 8):
        y1, y2 = 1 - y2, 1 - y1
    return (y1, x1, y2, x2) if orientation in (5, 6, 7, 8) else (x1, y1, x2, y2)


def image_regions(result: Result, orientation: int) -> Iterator[dict[str, Any]]:
    """IPTC's regions. Libraries would take the Metadata Working Group's for faces."""
    words = node_words(result)
    for node in (node for node in result.graph.nodes if node.id in words):
        shares = scale_box(node.box, 1 / result.width, 1 / result.height)
        x1, y1, x2, y2 = stored_box(shares, orientation)
        sides = {"X": x1, "Y": y1, "W": x2 - x1, "H": y2 - y1}
        boundary = {"Iptc4xmpExt:rbShape": "rectangle", "Iptc4xmpExt:rbUnit": "relative"}
        boundary |= {f"Iptc4xmpExt:rb{side}": f"{value:.5f}" for side, value in sides.items()}
        name = Alt(keyword(words[node.id]))
        yield {
            "Iptc4xmpExt:RegionBoundary": boundary,
            "Iptc4xmpExt:Name": name,
            OUR_REGION: node.id,
        }
