"""The small optimisation loop that the heads, the localiser and the verifier are fitted with."""

import logging
from collections.abc import Callable, Iterable

import torch
from torch import Tensor, nn

log = logging.getLogger(__name__)


def descend(
    name: str,
    parameters: Iterable[nn.Parameter],
    loss_of: Callable[[Tensor], Tensor],
    size: int,
    *,
    epochs: int,
    batch: int,
    rate: float,
    decay: float = 0.05,
) -> None:
    """Minimise `loss_of(row indices)` over `size` rows with AdamW and a one-cycle schedule."""
    optimiser = torch.optim.AdamW(parameters, rate, weight_decay=decay, fused=True)
    steps = epochs * -(-size // batch)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, rate, max(steps, 20), pct_start=0.15)
    for epoch in range(epochs):
        total = 0.0
        for rows in torch.randperm(size).split(batch):
            loss = loss_of(rows)
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            schedule.step()
            total += loss.item() * len(rows)
        if epoch in (0, epochs - 1):
            log.info("%s, epoch %d: loss %.4f", name, epoch + 1, total / size)
