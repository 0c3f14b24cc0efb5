"""What a user asks of one photo or graph."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from scenecap.graph.boxes import Box
from scenecap.vlm.protocol import Sampling


@dataclass(frozen=True)
class Request:
    """The options of one call. `Captioner.caption` explains them."""

    n: int = 5
    regions: tuple[Box, ...] = ()
    """The boxes to describe, as shares of the photo."""
    about: Mapping[str, str] = field(default_factory=dict)
    """Each noun as it was given → cleaned."""
    labels: tuple[str, ...] = ()
    caution: float | None = None
    """None leaves it to the model."""
    seed: int = 0
    top_k: int = 0
    temperature: float = 1.0
    detail: bool = False
    prompt: str = ""

    def __post_init__(self) -> None:
        if self.n < 1 or self.seed < 0 or self.top_k < 0 or not self.temperature > 0:
            raise ValueError("n and temperature must be positive; seed and top_k at least 0")
        if self.caution is not None and not 0 <= self.caution <= 1:
            raise ValueError("caution must be between 0 and 1")

    @property
    def sampling(self) -> Sampling | None:
        return Sampling(self.top_k, self.temperature, self.seed) if self.top_k else None
