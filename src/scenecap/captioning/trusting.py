"""The pipeline for a writer that is likely to be right more often than the verifier."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from scenecap.captioning.description import Description
from scenecap.captioning.pipeline import Pipeline
from scenecap.captioning.regions import Target
from scenecap.captioning.request import Request
from scenecap.captioning.selection import Candidate
from scenecap.vlm.chat import ChatWriter
from scenecap.vlm.protocol import NO_SENTENCE, WHOLE, Part

CAUTION = 0.1
"""The usual least probability of a word. Below it, the verifier is nine tenths sure of a fault."""


@dataclass(frozen=True)
class TrustingPipeline(Pipeline):
    """The writer chooses the parts and their order, and the verifier only has a veto."""

    writer: ChatWriter
    _failures: set[str] = field(default_factory=set, init=False)

    def candidates(
        self, parts: Mapping[Part, Sequence[Target]], request: Request
    ) -> list[Candidate]:
        """Also note why the photo or a target has none, as no lower caution would give it one."""
        found = super().candidates(parts, request)
        named = {target for candidate in found for target in candidate.pinned.values()}
        if not found or not all(map(named.issuperset, parts.values())):
            self._failures.add(self.writer.failure or NO_SENTENCE)
        return found

    def describe(self, request: Request, caution: float) -> Description:
        said = super().describe(request, caution)
        return replace(said, review=[*said.review, *self._failures])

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
