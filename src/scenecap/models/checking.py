"""Ground captions that someone else wrote: box their nouns, and list those without evidence."""

import math
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from scenecap.language.people import presumes
from scenecap.models.description import Description
from scenecap.models.evidence import Evidence, Witness
from scenecap.models.named_graph import NamedGraph
from scenecap.vision.heads import GraphHeads
from scenecap.vision.localiser import Localiser
from scenecap.vision.seen import Seen
from scenecap.vision.sight import Sight
from scenecap.vision.text_encoder import TextEncoder

SHIPPED = Path(__file__).parent.parent / "weights"
"""Holds the heads and the localiser, which all shipped models share, and a folder for each."""
CLAIMED = 0.5
"""Added to the log-odds of a noun in a given caption, most of which are true."""


class Checker:
    """The parts that find evidence for any noun. They load when they are first needed."""

    def __init__(self, threads: int = 0) -> None:
        self._threads = threads

    @cached_property
    def encoder(self) -> TextEncoder:
        return TextEncoder(self._threads)

    @cached_property
    def localiser(self) -> Localiser:
        return Localiser.load(SHIPPED)

    def evidence(self, seen: Seen, heads: GraphHeads, witness: Witness | None = None) -> Evidence:
        return Evidence(Sight(seen, heads, self.encoder), self.localiser, witness)


def ground(evidence: Evidence, texts: Sequence[str]) -> Description:
    """A caption's score is the chance that all its nouns are there."""
    graph, captions = NamedGraph(evidence.sight), []
    for text in texts:
        findings = evidence.check(text, CLAIMED)
        there = [f for f in findings if f.presence >= 0.5 and not presumes(f.thing.name)]
        # The detector alone sees too little of places to deny one.
        doubted = (f for f in findings if evidence.has_witness or not f.thing.scenery)
        boxed = [found for found in there if found.boxed or not found.thing.scenery]
        score = math.prod(found.presence for found in findings)
        captions.append(graph.caption(text, score, boxed, [f for f in doubted if f not in there]))
    return graph.description(captions)
