"""Trace our small PyTorch networks to the ONNX graphs that captioning runs.

    python -m scripts.export_graphs

Run it after changing what one of them computes. The graphs hold no weights and fix no sizes but a
convolution's or an LSTM's, so training again needs no new export.
"""

import io
import json
import warnings
from collections.abc import Callable
from dataclasses import dataclass

import onnx
import torch
from torch import Tensor, nn

from scenecap.captioning.features import FEATURES
from scenecap.graph.scene_graph import GraphNames
from scenecap.graph.spatial import PAIR_GEOMETRY_SIZE
from scenecap.runtime.exported import GRAPHS
from scenecap.vision.backbone import FEATURE_SIZE, BackboneSettings
from scenecap.vision.detections import PRESENCE_FEATURES, REGION_FEATURES
from scenecap.vision.heads import LAYOUT, layout_sizes
from scenecap.vision.objects import EVIDENCE_SIZE
from scenecap.vision.text_encoder import EMBEDDING_SIZE
from scripts.heads.networks import HeadsNetwork
from scripts.writer.localiser_network import LocaliserNetwork
from scripts.writer.verifier_network import Batch, VerifierNetwork


@dataclass(frozen=True)
class Computation:
    network: nn.Module
    function: Callable[..., Tensor | tuple[Tensor, ...]]
    inputs: dict[str, Tensor]
    """Examples of the function's arguments, in order."""


def _heads(*counts: int) -> HeadsNetwork:
    names = GraphNames(*(("name",) * count for count in counts))
    return HeadsNetwork(names, BackboneSettings().side).eval()


def _of_heads(size: int) -> dict[str, Computation]:
    def rows(**widths: int) -> dict[str, Tensor]:
        return {name: torch.randn(size, width) for name, width in widths.items()}

    def nodes(tokens: Tensor, evidence: Tensor) -> tuple[Tensor, Tensor]:
        return objects.standardise(tokens), objects.calibrator(evidence)[:, 0].sigmoid()

    heads = _heads(size + 1, size + 2, size + 3)
    objects, tokens = heads.objects, rows(tokens=FEATURE_SIZE)
    queries = {"queries": torch.randn(size + 4, EMBEDDING_SIZE)}
    scene = rows(features=FEATURE_SIZE, vectors=EMBEDDING_SIZE, places=6) | {
        "geometry": torch.randn(2 * size, PAIR_GEOMETRY_SIZE),
        "pairs": torch.randint(size, (2 * size, 2)),
    }
    each = {
        "boxes": (objects.boxes, tokens | rows(prior=4)),
        "interest": (lambda own: objects.interest(objects.standardise(own)), tokens),
        "embeddings": (objects.embeddings, tokens),
        "match": (objects.match, rows(embedded=EMBEDDING_SIZE, shift=1, scale=1) | queries),
        "labels": (objects.label_logits, tokens | rows(zero_shot=size + 1)),
        "nodes": (nodes, tokens | rows(evidence=EVIDENCE_SIZE)),
        "attributes": (heads.attributes, rows(features=FEATURE_SIZE)),
        "relations": (heads.relations.of_scene, scene),
    }
    return {name: Computation(heads, *own) for name, own in each.items()}


def computations(size: int) -> dict[str, Computation]:
    """With random weights and inputs. Whatever may be of any size grows with `size`."""
    localiser, verifier = LocaliserNetwork().eval(), VerifierNetwork(size + 1).eval()
    regions = {"features": torch.randn(size, REGION_FEATURES)}
    nouns = {"features": torch.randn(size, PRESENCE_FEATURES)}
    answered = nouns | {"answers": torch.randn(size)}
    words = {
        "states": torch.randn(1, size, size + 1),
        "wholes": torch.randn(1, size + 1),
        "values": torch.randn(1, size, FEATURES),
        "mask": torch.ones(1, size),
    }
    return _of_heads(size) | {
        "pointer": Computation(localiser, localiser, regions),
        "presence": Computation(localiser, localiser.presence_logits, nouns),
        "answered_presence": Computation(localiser, localiser.presence_logits, answered),
        "verifier": Computation(verifier, lambda *own: verifier(Batch(*own)), words),
    }


def heads_layout() -> dict[str, list[int | str]]:
    heads = _heads(101, 103, 107)  # No layer has these sizes, so they tell where a count goes.
    symbols = {size: symbol for symbol, size in layout_sizes(heads.names).items()}
    weights = heads.state_dict().items()
    return {name: [symbols.get(size, size) for size in own.shape] for name, own in weights}


class _Traced(nn.Module):
    def __init__(self, computation: Computation) -> None:
        super().__init__()
        self.network, self._computation = computation.network, computation

    def forward(self, *inputs: Tensor) -> Tensor | tuple[Tensor, ...]:
        return self._computation.function(*inputs)


def exported(computation: Computation) -> bytes:
    inputs = computation.inputs | computation.network.state_dict()
    layers = computation.network.named_modules()
    fixed = tuple(f"{name}." for name, own in layers if isinstance(own, nn.Conv1d | nn.LSTM))
    free = {
        name: {axis: f"{name}:{axis}" for axis in range(own.ndim)}
        for name, own in inputs.items()
        if not name.startswith(fixed)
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
    used = {name for node in model.graph.node for name in node.input}
    for unused in [own for own in model.graph.input if own.name not in used]:
        model.graph.input.remove(unused)
    for output in model.graph.output:
        output.type.tensor_type.ClearField("shape")
    return model.SerializeToString()


if __name__ == "__main__":
    for name, computation in computations(5).items():
        (GRAPHS / f"{name}.onnx").write_bytes(exported(computation))
    lines = (f" {json.dumps(name)}: {json.dumps(own)}" for name, own in heads_layout().items())
    LAYOUT.write_text("{\n" + ",\n".join(lines) + "\n}\n")
