"""Trace our small PyTorch networks to the ONNX graphs that captioning runs.

    python -m scripts.export_graphs

Run it after changing what one of them computes. The graphs hold no weights and fix no sizes but a
convolution's, so training again needs no new export.
"""

import io
import warnings
from collections.abc import Callable
from dataclasses import dataclass

import onnx
import torch
from torch import Tensor, nn

from scenecap.captioning.features import FEATURES
from scenecap.runtime.exported import GRAPHS
from scenecap.training.writer.verifier_network import Batch, VerifierNetwork


@dataclass(frozen=True)
class Computation:
    network: nn.Module
    function: Callable[..., Tensor | tuple[Tensor, ...]]
    inputs: dict[str, Tensor]
    """Examples of the function's arguments, in order."""


def computations(size: int) -> dict[str, Computation]:
    """With random weights and inputs. Whatever may be of any size grows with `size`."""
    verifier = VerifierNetwork(size + 1).eval()
    words = {
        "states": torch.randn(1, size, size + 1),
        "wholes": torch.randn(1, size + 1),
        "values": torch.randn(1, size, FEATURES),
        "mask": torch.ones(1, size),
    }
    return {"verifier": Computation(verifier, lambda *own: verifier(Batch(*own)), words)}


class _Traced(nn.Module):
    def __init__(self, computation: Computation) -> None:
        super().__init__()
        self.network, self.forward = computation.network, computation.function


def exported(computation: Computation) -> bytes:
    inputs = computation.inputs | computation.network.state_dict()
    layers = computation.network.named_modules()
    kernels = {f"{name}.weight" for name, layer in layers if isinstance(layer, nn.Conv1d)}
    free = {
        name: {axis: f"{name}:{axis}" for axis in range(own.ndim)}
        for name, own in inputs.items()
        if name not in kernels
    }
    with io.BytesIO() as file, warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            _Traced(computation).eval(),
            tuple(computation.inputs.values()),
            file,
            input_names=list(inputs),
            dynamic_axes=free,
            opset_version=20,
            dynamo=False,
            export_params=False,
            keep_initializers_as_inputs=True,  # Or weights that start equal would be merged.
            do_constant_folding=False,
        )
        model = onnx.load_from_string(file.getvalue())
    for output in model.graph.output:
        output.type.tensor_type.ClearField("shape")
    return model.SerializeToString()


if __name__ == "__main__":
    for name, computation in computations(5).items():
        (GRAPHS / f"{name}.onnx").write_bytes(exported(computation))
