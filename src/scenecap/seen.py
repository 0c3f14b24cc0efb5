"""What is kept of a photo once the detector has run on it."""

from dataclasses import dataclass

from torch import Tensor


@dataclass(frozen=True)
class Seen:
    path: str | None
    size: tuple[int, int]
    """Width and height of the upright, full-size photo."""
    tokens: Tensor
    """(1 + P, 768) in fp16: 400 kB."""
