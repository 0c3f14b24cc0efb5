"""Fit the attribute and the relation head."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from scenecap.graph.scene_graph import Objects
from scripts.descent import descend
from scripts.heads.facts import Facts, Predicates
from scripts.heads.networks import HeadsNetwork

_MIN_ATTRIBUTES = 40
_UNRELATED_PAIRS = 96
_UNRELATED_WEIGHT = 0.13
"""Captions state few of the relations that hold, so an unmentioned pair counts for less."""
_BLIND_SHARE = 0.15


def common_attributes(aliases: Iterable[str], scenes: Sequence[Facts]) -> dict[str, str]:
    """Word → attribute, for those of Visual Genome that the captions give enough nodes."""
    names = {word: line.split(",")[0] for line in aliases for word in line.split(",")}
    counts = Counter(names.get(word) for facts in scenes for _, word in set(facts.attributes))
    return {word: name for word, name in names.items() if counts[name] >= _MIN_ATTRIBUTES}


def attribute_table(
    heads: HeadsNetwork, words: dict[str, str], scenes: Sequence[Facts]
) -> tuple[Tensor, Tensor]:
    """Features (K, 768) and attributes (K, A) of the nodes that were given any."""
    features, truth = [], []
    for facts in scenes:
        given = np.zeros((len(facts.objects), len(heads.names.attributes)), np.float32)
        for node, word in facts.attributes:
            if word in words:
                given[node, heads.names.attributes.index(words[word])] = 1
        features.append(facts.objects.features[given.any(1)])
        truth.append(given[given.any(1)])
    return torch.from_numpy(np.concatenate(features)).float(), torch.from_numpy(
        np.concatenate(truth)
    )


def fit_attributes(heads: HeadsNetwork, words: dict[str, str], scenes: Sequence[Facts]) -> None:
    features, truth = attribute_table(heads, words, scenes)

    def loss(rows: Tensor) -> Tensor:
        logits = heads.attributes(features[rows])
        return binary_cross_entropy_with_logits(logits, truth[rows], reduction="sum") / len(rows)

    descend(
        "Attributes",
        heads.attributes.train().parameters(),
        loss,
        len(truth),
        epochs=6,
        batch=128,
        rate=2e-3,
    )
    heads.attributes.eval()


def _unrelated(
    objects: Objects, triples: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Pairs in no triple, drawn more often among salient nodes, with weights that undo that."""
    interest = np.sqrt(objects.salience.astype(float)) + 0.05
    probability = np.outer(interest, interest) * (1 - np.eye(len(objects)))
    probability[triples[:, 0], triples[:, 2]] = 0
    probability = probability.ravel() / probability.sum()
    drawn = rng.choice(len(probability), _UNRELATED_PAIRS, p=probability)
    weights = _UNRELATED_WEIGHT / (_UNRELATED_PAIRS * probability[drawn])
    return np.column_stack(np.divmod(drawn, len(objects))), weights


def fit_relations(heads: HeadsNetwork, predicates: Predicates, scenes: Sequence[Facts]) -> None:
    triples = [predicates.rows(facts) for facts in scenes]
    rng, label_vectors = np.random.default_rng(0), heads.label_vectors
    # Almost no pair is related; starting there saves the first steps for the predicates.
    heads.relations.get_parameter("classify.3.bias").data[-1] = 7.0

    def loss(rows: Tensor) -> Tensor:
        nodes, pairs, truth, weights = [], [], [], []
        for row in rows.tolist():
            objects, related = scenes[row].objects, triples[row]
            unrelated, weight = np.zeros((0, 2), int), np.zeros(0)
            # VRD lists only related objects, so it says nothing about "no relation".
            if objects.features.any():
                unrelated, weight = _unrelated(objects, related, rng)
            # Photos sometimes go without features too, so that what VRD teaches carries over.
            if rng.random() < _BLIND_SHARE:
                objects = replace(objects, features=np.zeros_like(objects.features))
            nodes.append(objects)
            pairs.append(np.concatenate([related[:, [0, 2]], unrelated]))
            truth += [related[:, 1], np.full(len(unrelated), len(predicates.names))]
            weights += [np.ones(len(related)), weight]
        logits = heads.relations(nodes, pairs, label_vectors)
        losses = cross_entropy(logits, torch.from_numpy(np.concatenate(truth)), reduction="none")
        return losses @ torch.from_numpy(np.concatenate(weights)).float() / len(rows)

    descend(
        "Relations",
        heads.relations.train().parameters(),
        loss,
        len(scenes),
        epochs=4,
        batch=32,
        rate=2e-3,
    )
    heads.relations.eval()
