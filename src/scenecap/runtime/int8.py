"""An int8 matrix product that survives the outliers of large transformers' activations.

A few channels and tokens are up to 200 times the rest, so one scale for a whole tensor leaves the
others a few levels each. Mixing each block of channels with a Hadamard matrix spreads the outliers
(as in QuaRot, Ashkboos et al. 2024), and each token gets a scale of its own. A token's result then
does not depend on what else is in the batch.
"""

from functools import reduce

import numpy as np

from scenecap.runtime.onnx_builder import FUSED, Builder

_BLOCK = 32
HADAMARD = (reduce(np.kron, [np.array([[1, 1], [1, -1]])] * 5) / _BLOCK**0.5).astype(np.float32)


def mixed_product(
    build: Builder, x: str, weight: np.ndarray, bias: np.ndarray | None = None
) -> str:
    """x (1, T, in) @ weight (out, in)ᵀ + bias → (1, T, out)."""
    size = weight.shape[1]
    mixed = (weight.reshape(-1, _BLOCK) @ HADAMARD).reshape(weight.shape)
    # Seven bits per channel: with eight, AVX2's 16-bit partial sums can saturate.
    scale = np.maximum(np.abs(mixed).max(axis=1), 1e-12) / 64
    levels = np.ascontiguousarray(np.round(mixed / scale[:, None]).astype(np.int8).T)

    x = build.op("MatMul", build.op("Reshape", x, np.array([-1, _BLOCK])), HADAMARD)
    x = build.op("Reshape", x, np.array([1, -1, size]))
    peak = build.op("Add", build.op("ReduceMax", build.op("Abs", x), axes=[-1]), 1e-12)
    zero = np.array(128, np.uint8)
    x = build.op("QuantizeLinear", build.op("Div", x, peak), 1 / 127, zero)
    y = build.op("MatMulIntegerToFloat", x, levels, 1 / 127, scale, zero, domain=FUSED)
    y = build.op("Mul", y, peak)
    return y if bias is None else build.op("Add", y, bias)
