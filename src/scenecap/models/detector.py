"""The detector that every model stands on: OWL-ViT, our heads, and the localiser."""

import math
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path

from scenecap.captioning.description import Description
from scenecap.captioning.evidence import Evidence
from scenecap.captioning.named_graph import NamedGraph
from scenecap.captioning.safety import presumes
from scenecap.photos.reading import Photo
from scenecap.results import Unsupported
from scenecap.vision.backbone import Backbone, BackboneSettings
from scenecap.vision.detections import Detections
from scenecap.vision.heads import GraphHeads
from scenecap.vision.localiser import Localiser
from scenecap.vision.seen import Seen
from scenecap.vision.text_encoder import TextEncoder

SHIPPED = Path(__file__).parent.parent / "weights"
"""Holds the heads, the localiser and the verifier, and a folder for each shipped model."""
_CLAIMED = 0.5
"""Added to the logit of a noun in a given caption, most of which are true."""


class Detector:
    """Its parts load when they are first needed. `threads=0` is the default count."""

    def __init__(self, heads: GraphHeads, device: str = "cpu", threads: int = 0) -> None:
        self.heads, self.device, self.threads = heads, device, threads
        self._extended: tuple[tuple[str, ...], GraphHeads] = (), heads

    @cached_property
    def backbone(self) -> Backbone:
        return BackboneSettings(self.heads.side, self.device).load(self.threads)

    @cached_property
    def text_encoder(self) -> TextEncoder:
        return TextEncoder(self.threads)

    @cached_property
    def localiser(self) -> Localiser:
        return Localiser.load(SHIPPED)

    def see(self, photo: Photo) -> Seen:
        return Seen.of(photo, self.backbone(photo.image))

    def knowing(self, labels: Iterable[str]) -> GraphHeads:
        """The heads, with a user's labels as well."""
        own, extended = self.heads.labels, self._extended
        if not (wanted := tuple(sorted(set(map(own.spelling, labels))))):
            return self.heads
        if extended[0] != wanted:
            kin = {noun: own.closest(noun) for noun in wanted}
            heads = self.heads.with_labels(kin, lambda new: self.text_encoder(new))
            extended = self._extended = wanted, heads
        return extended[1]

    def evidence(self, seen: Seen, labels: Iterable[str] = ()) -> Evidence:
        return Evidence(Detections(seen, self.knowing(labels), self.text_encoder), self.localiser)

    def ground(self, seen: Seen, texts: Sequence[str]) -> Description:
        """Without a language model only things are checked, and the score is that all are there."""
        evidence, captions = self.evidence(seen), []
        graph = NamedGraph(evidence.detections)
        for text in texts:
            findings = evidence.check(text, _CLAIMED)
            there = [f for f in findings if f.presence >= 0.5 and not presumes(f.thing.name)]
            # The detector sees too little of places to deny one.
            spans = (f.thing.span for f in findings if f not in there and not f.thing.scenery)
            unsupported = [Unsupported(text[slice(*span)], span) for span in spans]
            boxed = [found for found in there if found.boxed or not found.thing.scenery]
            score = math.prod(found.presence for found in findings)
            captions.append(graph.caption(text, score, boxed, unsupported))
        return graph.description(captions)
