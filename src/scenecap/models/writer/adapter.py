"""The trained part of the writer: low-rank terms (LoRA, Hu et al. 2022) for some projections.

Each token has a strength of its own. At 0 it is read by the pretrained model, as the photo and the
witness's questions are, so that they share one reading of the photo with the adapted sentences.
"""

import torch
from torch import Tensor, nn

from scenecap.models.writer.shape import ADAPTED


class Adapter(nn.Module):
    def __init__(self, rank: int) -> None:
        super().__init__()
        self.rank, sizes = rank, ADAPTED.values()
        self.a = nn.ParameterList(torch.randn(size, rank) / size**0.5 for size, _ in sizes)
        self.b = nn.ParameterList(torch.zeros(rank, size) for _, size in sizes)

    def factors(self) -> dict[str, tuple[Tensor, Tensor]]:
        """A (in, rank) and B (rank, out) of each projection, which gains strength · x A B."""
        return dict(zip(ADAPTED, zip(self.a, self.b, strict=True), strict=True))
