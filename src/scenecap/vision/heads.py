"""Everything trained on top of the frozen backbone: tokens in, scene graph out."""

import copy
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from scenecap.errors import ModelError
from scenecap.files.checksums import checksum
from scenecap.files.versioned import read_settings, write_settings, write_weights
from scenecap.graph.boxes import Box
from scenecap.graph.scene_graph import GraphNames, SceneGraph
from scenecap.language.support import Labels
from scenecap.runtime.exported import GRAPHS, Weights, read_weights, run_graph
from scenecap.vision.backbone import FEATURE_SIZE, OWLVIT, PATCH
from scenecap.vision.objects import ObjectHead, RawDetections
from scenecap.vision.relations import find_triples

FORMAT_VERSION = 2
LAYOUT = GRAPHS / "heads.json"
"""The weights' names and shapes, in the order of the PyTorch module."""
_UPGRADES = {1: lambda settings: settings | {"backbone": "google/owlvit-base-patch32"}}


class GraphInputs(NamedTuple):
    """What a network has to know of the heads whose graphs it reads."""

    labels: np.ndarray
    """(names, t) frozen embeddings, as are the next two."""
    attributes: np.ndarray
    predicates: np.ndarray
    feature_size: int = FEATURE_SIZE
    """The width of a node's feature, and of the whole photo's."""
    backbone: str = OWLVIT.repository


def whitened(vectors: np.ndarray) -> np.ndarray:
    """Word vectors (names, 512) that stand in for GloVe, from text embeddings."""
    # Text embeddings share one large component that says nothing about the word.
    centred = vectors - vectors.mean(0, np.float64)
    return np.asarray(centred / max(centred.std(ddof=1), 1e-6), np.float32)


def layout_sizes(names: GraphNames) -> dict[str, int]:
    """The sizes that `LAYOUT` leaves open."""
    sizes = {kind: len(words) for kind, words in vars(names).items()}
    return sizes | {"predicates + 1": len(names.predicates) + 1}


def _read_weights(path: Path, names: GraphNames) -> Weights:
    weights, sizes, layout = read_weights(path), layout_sizes(names), json.loads(LAYOUT.read_text())
    wanted = {name: tuple(sizes.get(size, size) for size in own) for name, own in layout.items()}
    if wrong := wanted.items() ^ {name: own.shape for name, own in weights.items()}.items():
        raise ModelError(f"{path}: does not fit the settings beside it, in {min(wrong)[0]}")
    return {name: weights[name] for name in layout}


class GraphHeads:
    """The object, attribute and relation heads, with the text embeddings of their names."""

    def __init__(self, names: GraphNames, side: int, weights: Weights) -> None:
        """`weights` are those of `scripts.heads.networks.HeadsNetwork`."""
        self.names, self.side, self._weights = names, side, weights
        self.objects = ObjectHead(weights, side // PATCH)
        self.inputs = GraphInputs(
            whitened(self.objects.queries),
            whitened(weights["attribute_texts"]),
            whitened(weights["predicate_texts"]),
        )

    @property
    def labels(self) -> Labels:
        return Labels(self.names.objects, self.objects.families)

    def with_labels(
        self, nouns: Mapping[str, int | None], embed: Callable[[Sequence[str]], np.ndarray]
    ) -> Self:
        """A copy that looks for these nouns too. Each maps to a label of its family, if any."""
        heads, known = copy.deepcopy(self), self.names.objects
        if new := [noun for noun in nouns if noun not in known]:
            families = [
                index if (kin := nouns[noun]) is None else int(self.objects.families[kin])
                for index, noun in enumerate(new, len(known))
            ]
            heads.objects.add_labels(embed(new), families)
            heads.names = replace(self.names, objects=(*known, *new))
            heads.inputs = self.inputs._replace(labels=whitened(heads.objects.queries))
        heads.objects.favour([heads.names.objects.index(noun) for noun in nouns])
        return heads

    def scene_graph(
        self, tokens: np.ndarray, regions: Sequence[Box] = (), found: RawDetections | None = None
    ) -> tuple[SceneGraph, list[int]]:
        """The graph of a photo's tokens (1 + P, 768), and the node of each pointed-at region.

        `found` saves time if these heads have already detected its objects.
        """
        patches = tokens[1:].astype(np.float32)
        found = found or self.objects.detect(patches)
        found, pointed = self.objects.point_at(patches, found, regions)
        objects = self.objects.score(patches, found)
        (logits,) = run_graph("attributes", self._weights, features=objects.features)
        triples, scores = find_triples(self._weights, objects, self.inputs.labels)
        attributes = np.argwhere(logits > 0)
        return SceneGraph(objects, attributes, triples, scores, tokens[0].copy()), pointed

    def fingerprint(self) -> str:
        """A checksum that differs between heads that could give different graphs."""
        return checksum(tensor.tobytes() for tensor in self._weights.values())

    def save(self, folder: Path) -> None:
        write_weights(folder / "heads.safetensors", self._weights)
        settings = {"backbone": OWLVIT.repository, "side": self.side, "names": asdict(self.names)}
        write_settings(folder / "heads.json", settings, FORMAT_VERSION)

    @classmethod
    def load(cls, folder: Path) -> Self:
        path = folder / "heads.json"
        settings = read_settings(path, FORMAT_VERSION, _UPGRADES)
        if (backbone := settings.get("backbone")) != OWLVIT.repository:
            raise ModelError(f"{path}: is for the detector {backbone!r}, which this scenecap lacks")
        try:
            names = GraphNames(**{kind: tuple(words) for kind, words in settings["names"].items()})
            return cls(names, settings["side"], _read_weights(folder / "heads.safetensors", names))
        except (KeyError, TypeError, AttributeError) as error:
            raise ModelError(f"{path}: damaged ({error!r})") from error
