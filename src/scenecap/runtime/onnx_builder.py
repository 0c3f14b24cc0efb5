"""Write ONNX graphs with int8 matrix products straight from PyTorch weights.

Tracing with `torch.onnx` takes ten times as long, and ties the result to the installed versions of
torch and transformers.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from onnx import NodeProto, TensorProto, helper, numpy_helper
from torch import Tensor

FUSED = "com.microsoft"
"""The domain of ONNX Runtime's own operators."""


class Builder:
    """Collects ONNX nodes; each method returns the name of the tensor it produces."""

    def __init__(self, weights: Mapping[str, Tensor]) -> None:
        self.weights = weights
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []

    def op(self, kind: str, *inputs: str | np.ndarray | float, **attributes: Any) -> str:
        return self.outputs(1, kind, *inputs, **attributes)[0]

    def outputs(
        self, count: int, kind: str, *inputs: str | np.ndarray | float, **attributes: Any
    ) -> list[str]:
        names = []
        for value in inputs:
            if not isinstance(value, str):
                array = value if isinstance(value, np.ndarray) else np.array(value, np.float32)
                self._constants.append(numpy_helper.from_array(array, f"c{len(self._constants)}"))
                value = self._constants[-1].name
            names.append(value)
        outputs = [f"t{len(self._nodes)}.{index}" for index in range(count)]
        self._nodes.append(helper.make_node(kind, names, outputs, **attributes))
        return outputs

    def norm(self, x: str, name: str) -> str:
        scale, bias = (self.weights[f"{name}.{part}"].numpy() for part in ("weight", "bias"))
        return self.op("LayerNormalization", x, scale, bias, epsilon=1e-5)

    def linear(self, x: str, name: str) -> str:
        weight = self.weights[f"{name}.weight"].numpy().T
        # Seven bits per channel: with eight, AVX2's 16-bit partial sums can saturate.
        scale = np.maximum(np.abs(weight).max(axis=0), 1e-12) / 64
        inputs = [np.round(weight / scale).astype(np.int8), scale, np.zeros(len(scale), np.int8)]
        if f"{name}.bias" in self.weights:
            inputs.append(self.weights[f"{name}.bias"].numpy())
        return self.op("DynamicQuantizeMatMul", x, *inputs, domain=FUSED)

    def serialised(
        self, inputs: Mapping[str, Sequence[int] | None], outputs: Sequence[str]
    ) -> bytes:
        """`inputs` has each one's shape, if it is fixed. All inputs and outputs are fp32."""
        graph = helper.make_graph(
            self._nodes,
            "scenecap",
            [helper.make_tensor_value_info(n, TensorProto.FLOAT, s) for n, s in inputs.items()],
            [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in outputs],
            self._constants,
        )
        opsets = [helper.make_opsetid("", 17), helper.make_opsetid(FUSED, 1)]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=8)
        return bytes(model.SerializeToString())
