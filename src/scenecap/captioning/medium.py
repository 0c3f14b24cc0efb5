"""Tell a photo from a screenshot, a chart, a logo or a document, where captions are weakest."""

from scenecap.captioning.verifier import Checker

_GRAPHICS = ("screenshot", "chart", "logo", "document")
_OTHERS = (
    "photo", "photograph", "scene", "object", "animal", "person", "room", "landscape", "food",
)  # fmt: skip
_PLAINLY = 0.5
"""The detector's lead for a photo, in logits, beyond which the language model is not asked."""


def is_photo(checker: Checker) -> bool:
    """Most photos are settled by the detector, at no cost. The untuned model judges the others."""
    detections = checker.evidence.detections
    if detections.logits(_OTHERS).max() - detections.logits(_GRAPHICS).max() > _PLAINLY:
        return True
    (reading,), graphics = checker.scorer.read(["This is a photograph."], _GRAPHICS)
    return bool(reading.agreement > graphics.max())
