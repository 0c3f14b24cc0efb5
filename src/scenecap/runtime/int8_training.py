"""The int8 product of `int8.py` in PyTorch, with a gradient for its input: for frozen layers."""

from typing import Any

import torch
from torch import Tensor

from scenecap.runtime.int8 import HADAMARD


def has_int8() -> bool:
    """Whether this CPU has the instructions without which PyTorch's int8 product is slow."""
    return torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")


def _rounded(x: Tensor, levels: int) -> tuple[Tensor, Tensor]:
    """Rows (N, size), mixed, as whole numbers up to ±`levels`, and their scales (N, 1)."""
    mixed = (x.reshape(-1, len(HADAMARD)) @ torch.from_numpy(HADAMARD)).view(x.shape)
    peak = torch.maximum(mixed.amax(1, keepdim=True), -mixed.amin(1, keepdim=True))
    scale = peak.clamp_min_(1e-20) / levels
    return mixed.mul_(1 / scale).round_(), scale


def _packed(weight: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """As oneDNN takes it: levels, scales and zero points."""
    levels, scale = _rounded(weight, 64)  # With eight bits, AVX2's partial sums can saturate.
    packed = torch.ops.onednn.qlinear_prepack(levels.to(torch.int8), None)
    return packed, scale[:, 0], torch.zeros(len(scale), dtype=torch.long)


def _product(x: Tensor, weight: tuple[Tensor, Tensor, Tensor]) -> Tensor:
    rows, scale = _rounded(x, 127)
    rows = rows.add_(128).to(torch.uint8)
    plain: tuple[object, ...] = None, 1.0, 0, torch.float32, "none", [], ""
    y: Tensor = torch.ops.onednn.qlinear_pointwise(rows, 1.0, 128, *weight, *plain)
    return y.mul_(scale)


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
        self.weight, self.transposed = _packed(weight), _packed(weight.T.contiguous())

    def __call__(self, x: Tensor) -> Tensor:
        with torch.autocast("cpu", enabled=False):
            return _Product.apply(x.float(), self)
