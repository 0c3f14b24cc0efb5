"""The pipeline for a writer that is likely to be right more often than the verifier."""

from collections.abc import Sequence

from scenecap.captioning.pipeline import Pipeline
from scenecap.captioning.request import Request
from scenecap.captioning.selection import Candidate
from scenecap.vlm.protocol import WHOLE, Part

CAUTION = 0.1
"""The usual least probability of a word. Below it, the verifier is nine tenths sure of a fault."""


class TrustingPipeline(Pipeline):
    """The writer chooses the parts and their order, and the verifier only has a veto."""

    def passes(self, candidate: Candidate, caution: float, later: bool = False) -> bool:
        """Judge it by its least likely word: the product would count its length against it."""
        return min(word.probability for word in candidate.verdict.words) >= caution

    def ranked(self, said: Sequence[Candidate]) -> list[Candidate]:
        return list(said)

    def _of_photo(self, request: Request, n: int, caution: float) -> list[Candidate]:
        parts = [WHOLE, *(Part((noun,)) for noun in self.writer.parts())]
        said, words = [], set[str]()
        for candidate in self.candidates(dict.fromkeys(parts, ()), request):
            if self.passes(candidate, caution) and not candidate.subgraph <= words:
                said.append(candidate)
                words |= candidate.subgraph
        return said if request.detail else said[:n]
