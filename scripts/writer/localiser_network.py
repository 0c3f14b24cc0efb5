"""The localiser in PyTorch. After a change, run `python -m scripts.export_graphs`."""

import torch
from torch import Tensor, nn

from scenecap.vision.detections import PRESENCE_FEATURES, REGION_FEATURES

_HIDDEN = 64


class LocaliserNetwork(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.pointer = nn.Sequential(
            nn.Linear(REGION_FEATURES, _HIDDEN),
            nn.GELU(),
            nn.Linear(_HIDDEN, _HIDDEN),
            nn.GELU(),
            nn.Linear(_HIDDEN, 2),
        )
        self.by_detector = nn.Linear(PRESENCE_FEATURES, 1)
        self.by_both = nn.Linear(PRESENCE_FEATURES + 1, 1)

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """Features (..., K, 25) → log α over the regions (CGRL eq. 10), and each one's own logit.

        The second (eq. 11) says whether a region is right, where α only says which is best.
        """
        attention, own = self.pointer(features).unbind(-1)
        return attention.log_softmax(-1), own

    def presence_logits(self, features: Tensor, answers: Tensor | None = None) -> Tensor:
        """Logits (M,) that nouns are there, from features (M, 7) and the writer's own logits."""
        if answers is None:
            return torch.flatten(self.by_detector(features))
        return torch.flatten(self.by_both(torch.cat([features, answers[:, None] / 2], 1)))
