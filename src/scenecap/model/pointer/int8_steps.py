"""The same steps as `TorchSteps`, as two int8 ONNX graphs.

A step is a hundred small operations on a few rows. In PyTorch, calling them and rearranging their
weights takes several times longer than the arithmetic.
"""

import numpy as np
import torch

from scenecap.graph.scene_graph import SceneGraph
from scenecap.int8 import Builder, start_session
from scenecap.model.pointer.attention import HEADS
from scenecap.model.pointer.network import JUST_NAMED, WANTED, PointerNetwork
from scenecap.model.pointer.steps import Memory, Stepped


def _lstm(build: Builder, inputs: str) -> tuple[str, str]:
    op = build.op
    gates = op("Add", build.linear(inputs, "gates"), build.linear("hidden", "recurrence"))
    gates = op("Reshape", gates, np.array([0, 4, -1]))
    admit, keep, show, fresh = (op("Gather", gates, np.array(i), axis=1) for i in range(4))
    admitted = op("Mul", op("Sigmoid", admit), op("Tanh", fresh))
    cell = op("Add", op("Mul", op("Sigmoid", keep), "cell"), admitted)
    return op("Mul", op("Sigmoid", show), op("Tanh", cell)), cell


def _block(build: Builder, rows: str, index: int) -> str:
    op, name = build.op, f"blocks.{index}"
    queries = build.linear(build.norm(rows, f"{name}.norm"), f"{name}.query")
    queries = op("Transpose", op("Reshape", queries, np.array([0, HEADS, -1])), perm=[1, 0, 2])
    bias = op("MatMul", "marks", 4 * build.weights[f"{name}.marks.weight"].numpy().T)
    logits = op("Add", op("MatMul", queries, f"keys{index}"), op("Transpose", bias, perm=[2, 0, 1]))
    read = op("Transpose", op("MatMul", op("Softmax", logits), f"values{index}"), perm=[1, 0, 2])
    rows = op("Add", rows, build.linear(op("Flatten", read), f"{name}.merge"))
    hidden = op("Relu", build.linear(build.norm(rows, f"{name}.mlp.0"), f"{name}.mlp.1"))
    return op("Add", rows, build.linear(hidden, f"{name}.mlp.3"))


def _step_graph(build: Builder, blocks: int) -> bytes:
    op, last = build.op, np.array([2])
    cued = op(
        "Transpose", op("Gather", "marks", np.array([WANTED, JUST_NAMED]), axis=2), perm=[0, 2, 1]
    )
    cued = op("Flatten", op("Div", cued, op("Max", op("ReduceSum", cued, last), 1.0)))
    inputs = op("Add", "embedded", op("MatMul", cued, "cues"))
    hidden, cell = _lstm(build, inputs)
    rows = op("Add", inputs, op("Mul", hidden, 2.0))
    for index in range(blocks):
        rows = _block(build, rows, index)
    states = build.norm(rows, "norm")
    worth = op("Unsqueeze", build.linear(states, "pointer_marks"), last)
    marked = op("Flatten", op("MatMul", "marks", worth))
    pointer = op(
        "Softmax", op("Add", op("MatMul", build.linear(states, "pointer"), "keys"), marked)
    )
    words = op("Softmax", build.linear(states, "words"))
    names = ["embedded", "marks", "hidden", "cell", "cues", "keys"]
    names += [f"{part}{index}" for index in range(blocks) for part in ("keys", "values")]
    return build.serialised(dict.fromkeys(names), [words, pointer, states, hidden, cell])


def _naming_graph(build: Builder) -> bytes:
    hidden = build.linear(build.op("Concat", "states", "slots", axis=1), "naming.0")
    named = build.op("Add", "states", build.linear(build.op("Relu", hidden), "naming.2"))
    names = build.op("Softmax", build.linear(build.norm(named, "naming_norm"), "names"))
    return build.serialised({"states": None, "slots": None}, [names])


class Int8Network:
    """A quantised copy of a CPU network's decoder, as it is now."""

    def __init__(self, network: PointerNetwork) -> None:
        self.network, weights = network, network.state_dict()
        self.embeddings = 10 * weights["tokens"].numpy()
        for name, part in (("words", slice(network.plain)), ("names", slice(network.plain, None))):
            weights[f"{name}.weight"] = weights["tokens"][part]
            weights[f"{name}.bias"] = weights["token_bias"][part]
        self.step = start_session(_step_graph(Builder(weights), len(network.blocks)), threads=1)
        self.names = start_session(_naming_graph(Builder(weights)), threads=1)


class Int8Steps:
    @torch.no_grad()
    def __init__(self, network: Int8Network, graph: SceneGraph) -> None:
        self._network, scenes = network, network.network.encode([graph])
        self._slots = scenes.slots[0].numpy()
        photo = {"cues": scenes.cues[0] / 2, "keys": scenes.keys[0].T / scenes.keys.shape[2] ** 0.5}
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
        (chances,) = self._network.names.run(None, {"states": states, "slots": self._slots[slots]})
        return np.asarray(chances)
