"""How predictions are scored."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from scenecap.datasets.scenes import Scene
from scenecap.evaluation.embeddings import OWLVIT, Embedding
from scenecap.metrics.objects import CocoSynonyms, EntityClasses

FAMILIES = ("accuracy", "oracle", "diversity", "grounding", "hallucination", "control")


@dataclass(frozen=True)
class Options:
    families: Collection[str] = FAMILIES
    """The families of metrics to compute, as far as the predictions and references allow."""
    meteor: bool = False
    spice: bool = False
    samples: int = 20
    """How many of a photo's captions the diversity scores draw."""
    seed: int = 0
    count_missing: bool = False
    """Score a photo with no prediction as zero rather than leave it out."""
    classes: EntityClasses | None = None
    synonyms: CocoSynonyms | None = None
    training: Sequence[Scene] | None = None
    """What the system was trained on, for the count of novel captions."""
    frequencies: Sequence[Scene] | None = None
    """The corpus for CIDEr's document frequencies, in place of the scored photos."""
    embedding: Embedding = OWLVIT
    tuple_f1: bool = False
    """Off by default, as parsing takes several times as long as the other accuracy scores."""

    def __post_init__(self) -> None:
        if unknown := set(self.families) - set(FAMILIES):
            raise ValueError(f"{', '.join(sorted(unknown))}: not among {', '.join(FAMILIES)}")
        if self.samples < 1:
            raise ValueError("samples must be at least 1")
