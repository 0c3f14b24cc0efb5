"""Leave weak and unsupported captions out of what is written."""

import logging
from dataclasses import dataclass, replace

from scenecap.captioning.review import LEFT_OUT, reviewed
from scenecap.results import Result

log = logging.getLogger(__name__)


@dataclass
class CaptionFilter:
    """Takes captions out of each result that it is called with, and counts them for `report`."""

    min_score: float = 0.0
    keep_unsupported: bool = True
    _weak: int = 0
    _unsupported: int = 0
    _emptied: int = 0

    def __call__(self, result: Result) -> Result:
        strong = [caption for caption in result.captions if not caption.score < self.min_score]
        kept = [caption for caption in strong if self.keep_unsupported or not caption.unsupported]
        if len(kept) == len(result.captions):
            return result
        self._weak += len(result.captions) - len(strong)
        self._unsupported += len(strong) - len(kept)
        self._emptied += not kept
        return reviewed(replace(result, captions=tuple(kept)), *[LEFT_OUT] * (not kept))

    def report(self) -> None:
        if self._weak:
            log.warning("Captions left out for a score below %g: %d", self.min_score, self._weak)
        if self._unsupported:
            log.warning(
                "Captions left out for unsupported words: %d; --keep-unsupported writes them",
                self._unsupported,
            )
        if self._emptied:
            log.warning("Photos that this leaves without a caption: %d", self._emptied)
