"""The int8 product of `int8.py` in PyTorch, with a gradient for its input: for frozen layers."""

from typing import Any

import torch
from torch import Tensor

from scenecap.runtime.int8 import HADAMARD


def has_int8() -> bool:
    """Whether this CPU has the instructions without which PyTorch's int8 product is slow."""
    abilities: dict[str, Any] = getattr(torch.cpu, "get_capabilities", dict)()
    return bool(abilities.get("avx512_vnni"))


def _rounded(x: Tensor, levels: int) -> tuple[Tensor, Tensor]:
    """Rows (N, size), mixed, as int8 and their scales (N, 1)."""
    mixed = (x.reshape(-1, len(HADAMARD)) @ torch.from_numpy(HADAMARD)).view(x.shape)
    peak = torch.maximum(mixed.amax(1, keepdim=True), -mixed.amin(1, keepdim=True))
    scale = peak.clamp_min_(1e-20) / levels
    return mixed.mul_(1 / scale).round_().to(torch.int8), scale


def _product(x: Tensor, weight: tuple[Tensor, Tensor]) -> Tensor:
    rows, scale = _rounded(x, 127)
    return torch._int_mm(rows, weight[0].T).float().mul_(weight[1].T).mul_(scale)


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, x: Tensor, layer: "Int8Linear") -> Tensor:
        context.layer = layer
        return _product(x, layer.weight)

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, None]:
        return _product(gradients[0], context.layer.transposed), None


class Int8Linear:
    """x (T, in) → x @ weight (out, in)ᵀ."""

    def __init__(self, weight: Tensor) -> None:
        self.weight, self.transposed = _rounded(weight, 64), _rounded(weight.T.contiguous(), 127)

    def __call__(self, x: Tensor) -> Tensor:
        with torch.autocast("cpu", enabled=False):
            y: Tensor = _Product.apply(x.float(), self)
        return y
