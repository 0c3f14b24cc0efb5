"""The adversarial half of CGRL's Generative Adversarial Structure Network (eq. 5–7)."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import softplus
from torch.nn.utils.parametrizations import spectral_norm

from scenecap.models.papers.consensus import edge_values

_OTHER_CAPTIONS = 1.0
_TRANSLATED = 2.0
"""φ and ψ, which the paper leaves open. ψ = 1 + φ gives real and fake the same weight."""


def edge_structure(vectors: Tensor) -> Tensor:
    """H(E, μ) = σ(e − mean e) over the three edges: (B, 3, d) → (B, 3)."""
    edges = edge_values(vectors)[:, [0, 0, 1], [1, 2, 2]]
    return torch.sigmoid(edges - edges.mean(1, keepdim=True))


class AdversarialLosses(NamedTuple):
    discriminator: Tensor
    """Reaches the discriminator's weights only."""
    translator: Tensor
    """Reaches the translated vectors only."""
    accuracy: Tensor
    """The mean of the discriminator's accuracy on real and on translated inputs."""


class Discriminator(nn.Module):
    """Is this from a language graph? Inputs are (B, size)."""

    def __init__(self, size: int, hidden: int) -> None:
        super().__init__()
        # Unbounded, its gradient drowns every other loss that the translator has.
        first, last = (spectral_norm(nn.Linear(*sizes)) for sizes in ((size, hidden), (hidden, 1)))
        self.judge = nn.Sequential(first, nn.LeakyReLU(0.2), last)

    def forward(self, paired: Tensor, others: Tensor, translated: Tensor) -> AdversarialLosses:
        """Eq. 6 or 7 negated, and the translator's non-saturating loss."""
        real, also_real, fake = (self.judge(x.detach()) for x in (paired, others, translated))
        value = softplus(-real).mean() + _OTHER_CAPTIONS * softplus(-also_real).mean()
        value = value + _TRANSLATED * softplus(fake).mean()
        fixed = {name: weight.detach() for name, weight in self.judge.named_parameters()}
        fooled = softplus(-torch.func.functional_call(self.judge, fixed, translated)).mean()
        return AdversarialLosses(
            value, fooled, ((real > 0).float().mean() + (fake < 0).float().mean()) / 2
        )


class GASN(nn.Module):
    def __init__(self, size: int) -> None:
        super().__init__()
        self.nodes = Discriminator(3 * size, size)
        self.edges = Discriminator(3, 32)

    def forward(
        self, paired: Tensor, others: Tensor, translated: Tensor
    ) -> tuple[AdversarialLosses, AdversarialLosses]:
        """The node and the edge losses, for three batches of vectors (·, 3, d)."""
        sets = (paired, others, translated)
        # H stays within a few hundredths of 0.5, too faint for a freshly initialised layer.
        edges = (30 * (edge_structure(vectors) - 0.5) for vectors in sets)
        return self.nodes(*(vectors.flatten(1) / 4 for vectors in sets)), self.edges(*edges)
