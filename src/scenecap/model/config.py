"""The switches that make one network Sub-GC, Full-GC or CGRL. Defaults are Sub-GC's."""

from dataclasses import dataclass
from typing import Literal

from scenecap.settings import require_positive


@dataclass(frozen=True)
class ModelConfig:
    node_size: int = 1024
    word_size: int = 1000
    lstm_size: int = 1000
    attention_size: int = 512
    dropout: float = 0.5
    gcn_layers: int = 2
    subgraphs: bool = True
    """False decodes from the full graph."""
    focus: bool = False
    """Tell the decoder which nodes of its sub-graph were pointed at. In neither paper."""
    augmented_regions: bool = False
    """CGRL eq. 8."""
    consensus: Literal["none", "aligned", "visual", "language"] = "none"
    """CGRL's three vectors: translated, untranslated, or from a reference caption (an oracle)."""
    localiser: bool = False
    """CGRL eq. 11."""

    def __post_init__(self) -> None:
        require_positive(self, "node_size", "word_size", "lstm_size", "attention_size")

    @property
    def has_language_encoder(self) -> bool:
        return self.consensus in ("aligned", "language")


@dataclass(frozen=True)
class Decoding:
    """How sub-graphs are chosen and turned into words."""

    nms: float = 0.75
    subgraphs: int = 10
    """How many are decoded after NMS."""
    beam: int = 2
    top_k: int = 0
    """Above 0, each word is sampled from the K likeliest instead of searched."""
    temperature: float = 1.0
    max_words: int = 20
    length_penalty: float = 0.0
    """Finished beams are ranked by log-probability / length ** this."""
    tidy: bool = False
    """Forbid repeated phrases and endings such as "with a"."""
    ground_by_localiser: bool = False
    """Add the localiser's word-to-node score to the attention logit when grounding."""
    fluency_weight: float = 0.0
    """A caption scores sGPN ** (1 - this) × (mean word probability) ** this."""
    variety: float = 0.0
    """How strongly later captions are chosen for new wording rather than for their score."""

    def __post_init__(self) -> None:
        require_positive(self, "subgraphs", "beam", "temperature", "max_words")
