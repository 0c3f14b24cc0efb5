"""Whether a sentence's things stand where it says, as far as their boxes tell."""

from collections.abc import Sequence

from scenecap.graph.boxes import Box, box_area, enclosing_box
from scenecap.models.edges import is_off_the_floor, plausible
from scenecap.models.evidence import Finding
from scenecap.models.named_graph import relations
from scenecap.vision.sight import Sight

_WIDE, _UNSURE = 0.5, 0.5
"""The share of the photo above which, and the chance below which, a box is no outline."""
_LEFT, _RIGHT = 0.4, 0.6
_OVERHEAD = 0.25
"""What hangs from the ceiling begins in this top share of the photo."""


def side_of(box: Box) -> str:
    """By where its middle is."""
    middle = (box[0] + box[2]) / 2
    return "left" if middle <= _LEFT else "right" if middle >= _RIGHT else "middle"


def box_of(sight: Sight, found: Finding) -> Box:
    return enclosing_box(sight.boxes[list(found.place.patches)])


def hangs_too_low(sight: Sight, findings: Sequence[Finding]) -> bool:
    """Looking only at a lamp's shade, the writer hangs it from the ceiling."""
    subject, *others = findings
    hung = any(found.thing.name == "ceiling" for found in others)
    return hung and not subject.thing.scenery and box_of(sight, subject)[1] > _OVERHEAD


def places_hold(sight: Sight, text: str, findings: Sequence[Finding]) -> bool:
    """The writer guesses what a thing is on or next to."""
    ends = [(f.thing.name, box_of(sight, f)) for f in findings]
    # A market or an office has no outline to test against.
    wide = [
        box_area(box) > _WIDE or f.place.chance < _UNSURE
        for f, (_, box) in zip(findings, ends, strict=True)
    ]

    def holds(first: int, predicate: str, second: int) -> bool:
        if findings[second].thing.scenery or (predicate.endswith(("in", "at")) and wide[second]):
            return not is_off_the_floor(ends[first][0], predicate, ends[second][0])
        return plausible(ends[first], predicate, ends[second])

    return all(holds(*relation) for relation in relations(text, findings))
