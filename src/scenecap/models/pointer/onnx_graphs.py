"""The pointer decoder's step and its naming of a slot, as int8 ONNX graphs for one photo."""

import numpy as np

from scenecap.files.versioned import as_arrays
from scenecap.models.pointer.attention import HEADS
from scenecap.models.pointer.marks import JUST_NAMED, WANTED
from scenecap.models.pointer.network import PointerNetwork
from scenecap.runtime.onnx_builder import Builder
from scenecap.runtime.sessions import Graph


def _builder(network: PointerNetwork) -> Builder:
    weights = as_arrays(network.state_dict())
    for name, part in (("words", slice(network.plain)), ("names", slice(network.plain, None))):
        weights[f"{name}.weight"] = weights["tokens"][part]
        weights[f"{name}.bias"] = weights["token_bias"][part]
    return Builder(weights)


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
    bias = op("MatMul", "marks", 4 * build.weights[f"{name}.marks.weight"].T)
    logits = op("Add", op("MatMul", queries, f"keys{index}"), op("Transpose", bias, perm=[2, 0, 1]))
    read = op("Transpose", op("MatMul", op("Softmax", logits), f"values{index}"), perm=[1, 0, 2])
    rows = op("Add", rows, build.linear(op("Flatten", read), f"{name}.merge"))
    hidden = op("Relu", build.linear(build.norm(rows, f"{name}.mlp.0"), f"{name}.mlp.1"))
    return op("Add", rows, build.linear(hidden, f"{name}.mlp.3"))


def step_graph(network: PointerNetwork) -> Graph:
    """One decoding step, whose outputs are the fields of `Stepped`."""
    build, blocks = _builder(network), len(network.blocks)
    op, last = build.op, np.array([2])
    attended = op(
        "Transpose", op("Gather", "marks", np.array([WANTED, JUST_NAMED]), axis=2), perm=[0, 2, 1]
    )
    attended = op("Flatten", op("Div", attended, op("Max", op("ReduceSum", attended, last), 1.0)))
    inputs = op("Add", "embedded", op("MatMul", attended, "mark_features"))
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
    names = ["embedded", "marks", "hidden", "cell", "mark_features", "keys"]
    names += [f"{part}{index}" for index in range(blocks) for part in ("keys", "values")]
    return build.serialised(dict.fromkeys(names), [words, pointer, states, hidden, cell])


def naming_graph(network: PointerNetwork) -> Graph:
    build = _builder(network)
    hidden = build.linear(build.op("Concat", "states", "slots", axis=1), "naming.0")
    named = build.op("Add", "states", build.linear(build.op("Relu", hidden), "naming.2"))
    names = build.op("Softmax", build.linear(build.norm(named, "naming_norm"), "names"))
    return build.serialised({"states": None, "slots": None}, [names])
