"""Write ONNX graphs with int8 matrix products straight from a network's weights.

Tracing with `torch.onnx` takes ten times as long, and ties the result to the installed versions of
torch and transformers.
"""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import ml_dtypes  # noqa: F401  It gives NumPy the type bfloat16.
import numpy as np
from onnx import NodeProto, TensorProto, helper, numpy_helper
from safetensors import safe_open

from scenecap.runtime.sessions import WEIGHTS, Graph

FUSED = "com.microsoft"
"""The domain of ONNX Runtime's own operators."""
_PAGE = 1 << 16
"""The unit in which Windows maps a file. Smaller tensors stay in the model."""


class PublishedWeights(Mapping[str, np.ndarray]):
    """A pretrained model's tensors in fp32, each read when it is asked for."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / "model.safetensors"

    def __getitem__(self, name: str) -> np.ndarray:
        if name not in iter(self):
            raise KeyError(name)
        # Opened each time, as all that was read from an open file would stay in memory.
        with safe_open(self._path, "np") as file:
            return np.asarray(file.get_tensor(name), np.float32)

    def __iter__(self) -> Iterator[str]:
        with safe_open(self._path, "np") as file:
            return iter(file.keys())

    def __len__(self) -> int:
        return sum(1 for _ in self)


class Builder:
    """Collects ONNX nodes; each method returns the name of the tensor it produces."""

    def __init__(self, weights: Mapping[str, np.ndarray]) -> None:
        self.weights = weights
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []
        self._large: list[bytes] = []

    def _constant(self, array: np.ndarray) -> str:
        name = f"c{len(self._constants)}"
        if array.nbytes < _PAGE:
            self._constants.append(numpy_helper.from_array(array, name))
            return name
        kind = helper.np_dtype_to_tensor_dtype(array.dtype)
        tensor = TensorProto(
            name=name, dims=array.shape, data_type=kind, data_location=TensorProto.EXTERNAL
        )
        place = {"location": WEIGHTS, "offset": sum(map(len, self._large)), "length": array.nbytes}
        for key, value in place.items():
            tensor.external_data.add(key=key, value=str(value))
        self._constants.append(tensor)
        self._large += [array.tobytes(), bytes(-array.nbytes % _PAGE)]
        return name

    def op(self, kind: str, *inputs: str | np.ndarray | float, **attributes: Any) -> str:
        return self.outputs(1, kind, *inputs, **attributes)[0]

    def outputs(
        self, count: int, kind: str, *inputs: str | np.ndarray | float, **attributes: Any
    ) -> list[str]:
        names = []
        for value in inputs:
            if not isinstance(value, str):
                array = value if isinstance(value, np.ndarray) else np.array(value, np.float32)
                value = self._constant(array)
            names.append(value)
        outputs = [f"t{len(self._nodes)}.{index}" for index in range(count)]
        self._nodes.append(helper.make_node(kind, names, outputs, **attributes))
        return outputs

    def norm(self, x: str, name: str) -> str:
        scale, bias = (self.weights[f"{name}.{part}"] for part in ("weight", "bias"))
        return self.op("LayerNormalization", x, scale, bias, epsilon=1e-5)

    def linear(self, x: str, name: str) -> str:
        weight = self.weights[f"{name}.weight"].T
        # Seven bits per channel: with eight, AVX2's 16-bit partial sums can saturate.
        scale = np.maximum(np.abs(weight).max(axis=0), 1e-12) / 64
        inputs = [np.round(weight / scale).astype(np.int8), scale, np.zeros(len(scale), np.int8)]
        if f"{name}.bias" in self.weights:
            inputs.append(self.weights[f"{name}.bias"])
        return self.op("DynamicQuantizeMatMul", x, *inputs, domain=FUSED)

    def serialised(
        self, inputs: Mapping[str, Sequence[int] | None], outputs: Sequence[str]
    ) -> Graph:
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
        return Graph(model.SerializeToString(), self._large)
