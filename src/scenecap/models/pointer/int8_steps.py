"""The same steps as `TorchSteps`, as two int8 ONNX graphs.

A step is a hundred small operations on a few rows. In PyTorch, calling them and rearranging their
weights takes several times longer than the arithmetic.
"""

import numpy as np
import torch

from scenecap.files.checksums import checksum
from scenecap.graph.scene_graph import SceneGraph
from scenecap.models.pointer.network import PointerNetwork
from scenecap.models.pointer.steps import Memory, Stepped
from scenecap.runtime.sessions import Graph, cached_session

_GRAPH_VERSION = 2


class Int8Network:
    """A quantised copy of a CPU network's decoder, as it is now."""

    def __init__(self, network: PointerNetwork) -> None:
        self.network, self.embeddings = network, 10 * network.tokens.detach().numpy()
        weights = (tensor.numpy().tobytes() for tensor in network.state_dict().values())
        digest = checksum([str(network.plain).encode(), *weights])

        def build(naming: bool) -> Graph:
            from scenecap.models.pointer import onnx_graphs  # Importing onnx takes a second.

            return (onnx_graphs.naming_graph if naming else onnx_graphs.step_graph)(network)

        name = f"decoders/{digest}-v{_GRAPH_VERSION}"
        self.step = cached_session(f"{name}-step", lambda: build(False), threads=1)
        self.names = cached_session(f"{name}-names", lambda: build(True), threads=1)


class Int8Steps:
    @torch.no_grad()
    def __init__(self, network: Int8Network, graph: SceneGraph) -> None:
        self._network, scenes = network, network.network.encode([graph])
        self._slots = scenes.slots[0].numpy()
        photo = {
            "mark_features": scenes.mark_features[0] / 2,
            "keys": scenes.keys[0].T / scenes.keys.shape[2] ** 0.5,
        }
        for index, (keys, values) in enumerate(scenes.memories):
            photo |= {
                f"keys{index}": keys[0].mT / keys.shape[3] ** 0.5,
                f"values{index}": values[0],
            }
        self._photo = {name: tensor.contiguous().numpy() for name, tensor in photo.items()}

    def step(self, previous: np.ndarray, marks: np.ndarray, memory: Memory | None) -> Stepped:
        embedded = self._network.embeddings[previous]
        hidden, cell = memory or (np.zeros_like(embedded),) * 2
        rows = {"embedded": embedded, "marks": marks, "hidden": hidden, "cell": cell}
        return Stepped(*self._network.step.run(None, self._photo | rows))

    def names(self, states: np.ndarray, slots: np.ndarray) -> np.ndarray:
        (probabilities,) = self._network.names.run(
            None, {"states": states, "slots": self._slots[slots]}
        )
        return np.asarray(probabilities)
