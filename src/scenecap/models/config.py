"""The switches that make a model Sub-GC, Full-GC, CGRL or `fast`. Defaults are Sub-GC's."""

from dataclasses import dataclass
from typing import Literal

from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from scenecap.files.settings import Share


@dataclass(frozen=True)
class ModelConfig:
    node_size: PositiveInt = 1024
    word_size: PositiveInt = 1000
    lstm_size: PositiveInt = 1000
    attention_size: PositiveInt = 512
    dropout: Share = 0.5
    gcn_layers: NonNegativeInt = 2
    subgraphs: bool = True
    """False decodes from the full graph."""
    region_labels: bool = True
    """Sub-GC eq. 2 fuses a node's label with its image feature. CGRL has the feature alone."""
    global_feature: bool = False
    """The attention LSTM reads CGRL's v^g, the mean image feature, and not Sub-GC's readout."""
    augmented_regions: bool = False
    """CGRL eq. 8."""
    consensus: Literal["none", "aligned", "visual", "language"] = "none"
    """CGRL's three vectors: translated, untranslated, or from a reference caption (an oracle)."""
    localiser: bool = False
    """CGRL eq. 11."""
    pointer: bool = False
    """Use the pointer decoder. It reads only `node_size`, `dropout` and `gcn_layers` of these."""

    def __post_init__(self) -> None:
        if self.pointer and self.node_size % 4:
            raise ValueError("node_size must be a multiple of 4, the number of attention heads")

    @property
    def has_language_encoder(self) -> bool:
        return self.consensus in ("aligned", "language")


@dataclass(frozen=True)
class Decoding:
    """How sub-graphs are chosen and turned into words."""

    nms: NonNegativeFloat = 0.75
    subgraphs: PositiveInt = 10
    """How many are decoded after NMS."""
    beam: PositiveInt = 2
    top_k: NonNegativeInt = 0
    """Above 0, each word is sampled from the K likeliest instead of searched."""
    temperature: PositiveFloat = 1.0
    max_words: PositiveInt = 20

    # The pointer decoder reads these instead of `nms` and `subgraphs`.
    caution: Share = 0.0
    """The least score with which a node is evidence for a name. At 0 there is no filter."""
    copy_labels: bool = True
    """Whether labels that no training caption used may be said."""
    cover: bool = True
    """Whether each later caption is about a node that the earlier ones left out."""
    word_bonus: NonNegativeFloat = 0.0
    """Added to a sentence's log-probability for each word."""
    name_bonus: NonNegativeFloat = 0.0
    """Added for a name, times its score and its rarity."""
    variety: NonNegativeFloat = 0.0
    """Taken off for each pair of words that an earlier caption has."""
