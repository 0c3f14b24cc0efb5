"""The processes that train one model: this one alone, or those that Accelerate joins."""

import os
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from datetime import timedelta
from typing import TypeVar

import torch
from torch import Tensor, nn
from torch.optim import Optimizer

from scenecap.errors import require

T = TypeVar("T")
_TIMEOUT = timedelta(hours=12)
"""The others wait while the first process validates, or extracts its share of the features."""


class ProcessGroup:
    """A group of one process. In any group, only the main process writes files."""

    rank, size = 0, 1

    def __init__(self, device: str = "cpu") -> None:
        self.device = device

    @property
    def is_main(self) -> bool:
        return self.rank == 0

    def share(self, items: Sequence[T]) -> Sequence[T]:
        return items[self.rank :: self.size]

    @contextmanager
    def together(self) -> Iterator[None]:
        """No process leaves the block before all have finished it."""
        yield

    def prepare(self, optimiser: Optimizer) -> Optimizer:
        return optimiser

    def autocast(self) -> AbstractContextManager[object]:
        return nullcontext()

    def total(self, values: Tensor) -> Tensor:
        """The sum over the processes."""
        return values

    def backward(self, loss: Tensor, parameters: Sequence[nn.Parameter], clip: float) -> None:
        """Leave the clipped gradient of all the processes' losses together in `parameters`."""
        loss.backward()
        nn.utils.clip_grad_norm_(parameters, clip)


class AcceleratedGroup(ProcessGroup):
    """Gradients are summed in one message. The networks are too small for overlap to pay."""

    def __init__(self, device: str) -> None:
        require("train", "Training under a launcher", "accelerate")
        from accelerate import Accelerator, InitProcessGroupKwargs

        # Naming a backend would make a lone process wait for a group that nobody starts.
        timeout = InitProcessGroupKwargs(backend=None, timeout=_TIMEOUT)
        self._accelerator = Accelerator(cpu=device == "cpu", kwargs_handlers=[timeout])
        super().__init__(device if device == "cpu" else str(self._accelerator.device))
        self.rank, self.size = self._accelerator.process_index, self._accelerator.num_processes

    @contextmanager
    def together(self) -> Iterator[None]:
        yield
        self._accelerator.wait_for_everyone()

    def prepare(self, optimiser: Optimizer) -> Optimizer:
        return self._accelerator.prepare(optimiser)

    def autocast(self) -> AbstractContextManager[object]:
        return self._accelerator.autocast()

    def total(self, values: Tensor) -> Tensor:
        return self._accelerator.reduce(values.to(self.device), "sum")

    def backward(self, loss: Tensor, parameters: Sequence[nn.Parameter], clip: float) -> None:
        self._accelerator.backward(loss)
        own = [torch.zeros_like(p) if p.grad is None else p.grad for p in parameters]
        summed = self.total(nn.utils.parameters_to_vector(own)).split([g.numel() for g in own])
        for parameter, gradient in zip(parameters, summed, strict=True):
            parameter.grad = gradient.view_as(parameter)
        self._accelerator.clip_grad_norm_(parameters, clip)


def find_process_group(device: str) -> ProcessGroup:
    """`accelerate launch` and `torchrun` announce themselves in the environment."""
    launched = {"ACCELERATE_MIXED_PRECISION", "LOCAL_RANK"} & set(os.environ)
    return AcceleratedGroup(device) if launched else ProcessGroup(device)
