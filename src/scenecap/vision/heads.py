"""Everything trained on top of the frozen backbone: tokens in, scene graph out."""

import copy
import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn

from scenecap.errors import ModelError
from scenecap.files.versioned import load_weights, read_settings, save_weights, write_settings
from scenecap.graph.boxes import Box
from scenecap.graph.scene_graph import GraphNames, SceneGraph
from scenecap.language.support import Labels
from scenecap.vision.backbone import FEATURE_SIZE, OWLVIT, PATCH
from scenecap.vision.objects import ObjectHead, RawDetections
from scenecap.vision.relations import RelationHead
from scenecap.vision.text import EMBEDDING_SIZE, embed_texts

FORMAT_VERSION = 2
_UPGRADES = {1: lambda settings: settings | {"backbone": "google/owlvit-base-patch32"}}


class GraphInputs(NamedTuple):
    """What a network has to know of the heads whose graphs it reads."""

    labels: Tensor
    """(names, t) frozen embeddings, as are the next two."""
    attributes: Tensor
    predicates: Tensor
    feature_size: int = FEATURE_SIZE
    """The width of a node's feature, and of the whole photo's."""
    backbone: str = OWLVIT.repository


def _whitened(vectors: Tensor) -> Tensor:
    # Text embeddings share one large component that says nothing about the word.
    centred = vectors - vectors.mean(0)
    return centred / centred.std().clamp(min=1e-6)


class GraphHeads(nn.Module):
    """The object, attribute and relation heads, with the text embeddings of their names."""

    attribute_texts: Tensor
    predicate_texts: Tensor

    def __init__(self, names: GraphNames, side: int) -> None:
        super().__init__()
        self.names, self.side = names, side
        self.objects = ObjectHead(len(names.objects), side // PATCH)
        self.attributes = nn.Sequential(
            nn.Dropout(0.2),
            nn.Linear(FEATURE_SIZE, 256),
            nn.ReLU(),
            nn.Linear(256, len(names.attributes)),
        )
        self.relations = RelationHead(len(names.predicates))
        self.register_buffer("attribute_texts", torch.zeros(len(names.attributes), EMBEDDING_SIZE))
        self.register_buffer("predicate_texts", torch.zeros(len(names.predicates), EMBEDDING_SIZE))
        self.refresh_vectors()

    def refresh_vectors(self) -> None:
        """Derive the word vectors (names, 512) that stand in for GloVe from the embeddings."""
        self.label_vectors = _whitened(self.objects.queries)
        self.attribute_vectors = _whitened(self.attribute_texts)
        self.predicate_vectors = _whitened(self.predicate_texts)

    @property
    def inputs(self) -> GraphInputs:
        return GraphInputs(self.label_vectors, self.attribute_vectors, self.predicate_vectors)

    @property
    def labels(self) -> Labels:
        return Labels(self.names.objects, self.objects.families.numpy())

    def with_labels(self, nouns: Mapping[str, int | None]) -> Self:
        """A copy that looks for these nouns too. Each maps to a label of its family, if any."""
        heads, known = copy.deepcopy(self), self.names.objects
        if new := [noun for noun in nouns if noun not in known]:
            families = [
                index if (kin := nouns[noun]) is None else int(self.objects.families[kin])
                for index, noun in enumerate(new, len(known))
            ]
            heads.objects.add_labels(embed_texts(new), families)
            heads.names = replace(self.names, objects=(*known, *new))
            heads.refresh_vectors()
        heads.objects.favour([heads.names.objects.index(noun) for noun in nouns])
        return heads

    @torch.no_grad()
    def scene_graph(
        self, tokens: Tensor, regions: Sequence[Box] = (), found: RawDetections | None = None
    ) -> tuple[SceneGraph, list[int]]:
        """The graph of a photo's tokens (1 + P, 768), and the node of each pointed-at region.

        `found` saves time if these heads have already detected its objects.
        """
        patches = tokens[1:].float()
        found = found or self.objects.detect(patches)
        found, pointed = self.objects.point_at(patches, found, regions)
        objects = self.objects.score(patches, found)
        logits = self.attributes(torch.from_numpy(objects.features).float())
        triples, scores = self.relations.triples(objects, self.label_vectors)
        attributes = np.argwhere(logits.numpy() > 0)
        return SceneGraph(objects, attributes, triples, scores, tokens[0].numpy().copy()), pointed

    def fingerprint(self) -> str:
        """Differs between heads that could give different graphs."""
        digest = hashlib.sha256()
        for tensor in self.state_dict().values():
            digest.update(tensor.numpy().tobytes())
        return digest.hexdigest()[:16]

    def save(self, folder: Path) -> None:
        save_weights(self, folder / "heads.safetensors")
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
            heads = cls(names, settings["side"])
        except (KeyError, TypeError, AttributeError) as error:
            raise ModelError(f"{path}: damaged ({error!r})") from error
        load_weights(heads, folder / "heads.safetensors")
        heads.refresh_vectors()
        return heads.eval()
