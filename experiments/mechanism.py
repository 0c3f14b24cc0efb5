"""Measure what CGRL's consensus and augmented regions do inside a trained model.

    python -m experiments.mechanism DATA [--model FOLDER | --save]

It reads Flickr8k's first validation photos, and prints its figures as JSON.
"""

import argparse
import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from experiments import page
from experiments.claims import rounded
from experiments.protocols import GREEDY
from scenecap.datasets.features import FeatureCache
from scenecap.datasets.load import locate_photos, read_dataset
from scenecap.datasets.scenes import Scene
from scenecap.evaluation.class_files import read_classes
from scenecap.evaluation.options import Options
from scenecap.evaluation.predictions import Prediction
from scenecap.evaluation.report import compare
from scenecap.evaluation.scoring import score
from scenecap.graph.scene_graph import SceneGraph
from scenecap.models.loading import SHIPPED, load_describer
from scenecap.models.papers.batch import GraphBatch
from scenecap.models.papers.model import SubgraphDescriber
from scenecap.models.papers.network import CaptionNetwork, Encoded
from scenecap.models.papers.sentences import decode, propose
from scenecap.training.papers.gasn import GASN
from scenecap.training.papers.language_stage import encode_texts

METRICS = ("cider", "chair_i", "object_recall")
_DISCRIMINATOR_STEPS = 200


def discriminated(language: Tensor, vectors: Tensor) -> dict[str, float]:
    """New discriminators learn on half the photos (B, 3, d), and are scored on the other half."""
    torch.manual_seed(0)
    gasn, half = GASN(vectors.shape[-1]), len(vectors) // 2
    adam = torch.optim.Adam(gasn.parameters(), 3e-3)
    with torch.enable_grad():
        for _ in range(_DISCRIMINATOR_STEPS):
            paired, others, fake = torch.randint(half, (3, 32))
            duels = gasn(language[paired], language[others], vectors[fake])
            adam.zero_grad()
            sum(duel.discriminator for duel in duels).backward()
            adam.step()
    nodes, edges = gasn.eval()(language[half:], language[half:], vectors[half:])
    return {"nodes": 100 * nodes.accuracy.item(), "edges": 100 * edges.accuracy.item()}


def nearness(vectors: Tensor, spoken: Tensor) -> dict[str, float]:
    """Of each photo's vectors (B, 3, d) to those of its captions (B, C, 3, d)."""
    centred = (normalize((v - v.mean(0)).flatten(1)) for v in (vectors, spoken.mean(1)))
    found = torch.inner(*centred).argmax(1) == torch.arange(len(vectors))
    figures = {
        "own": (vectors[:, None] - spoken).square().mean().item(),
        "other": (vectors.roll(1, 0)[:, None] - spoken).square().mean().item(),
        "found": 100 * found.float().mean().item(),
        "variance": vectors.var(0).mean().item(),
    } | discriminated(spoken[:, 0], vectors)
    return {name: round(value, 3) for name, value in figures.items()}


def without_neighbours(network: CaptionNetwork, batch: GraphBatch) -> tuple[Tensor, Tensor]:
    """The plain regions (B, N, d), and eq. 8 of each with its self-loop alone."""
    plain = network.fusion(batch.visual, network.labels[batch.labels])
    alone = network.regions(plain.flatten(0, 1)[:, None], batch.boxes.reshape(-1, 1, 4))
    return tuple(torch.layer_norm(r.view_as(plain), plain.shape[-1:]) for r in (plain, alone))


def likeness(regions: Tensor) -> float:
    """The mean cosine of two regions (B, N, d) of one photo, around the mean of all photos'."""
    unit = normalize(regions - regions.mean((0, 1)), dim=-1)
    others = ~torch.eye(regions.shape[1], dtype=torch.bool)
    return round((unit @ unit.mT)[:, others].mean().item(), 3)


def greedy(model: SubgraphDescriber, encoded: Encoded, graphs: Sequence[SceneGraph]) -> list[str]:
    network, vocabulary = model.checkpoint.network, model.checkpoint.vocabulary
    whole = propose(network, encoded, graphs, GREEDY, 0)
    decoded = decode(network, vocabulary, encoded, *whole, GREEDY, 0)
    return [" ".join(sentence.words) for [[sentence]] in decoded]


def effects(said: dict[str, list[str]], scenes: Sequence[Scene], options: Options) -> dict:
    """Each row's scores, and its paired differences from the first row."""
    reports = {
        name: score(
            [Prediction(scene.id, (text,)) for scene, text in zip(scenes, texts, strict=True)],
            scenes,
            options,
        )
        for name, texts in said.items()
    }
    first, rows = next(iter(said)), {}
    for name, report in reports.items():
        gaps = compare(report, reports[first])
        rows[name] = {
            "changed": round(100 * np.not_equal(said[name], said[first]).mean().item(), 3),
            "scores": {metric: round(report.scores[metric], 3) for metric in METRICS},
            "differences": {metric: rounded(gaps[metric]) for metric in METRICS},
        }
    return rows


@torch.no_grad()
def measure(model: SubgraphDescriber, dataset: Path, photos: int) -> dict:
    """The first caption stands in for an input, so everything is scored against the others."""
    network, vocabulary = model.checkpoint.network, model.checkpoint.vocabulary
    cache = FeatureCache(model.heads)
    keyed = cache.fill(locate_photos(read_dataset(dataset, ("val",)), dataset)["val"][:photos])
    scenes, graphs = [scene for scene, _ in keyed], [cache.graph(key) for _, key in keyed]
    batch = GraphBatch.of(graphs, network.device)
    texts = [reference.text for scene in scenes for reference in scene.references]
    spoken = encode_texts(network.language_encoder, vocabulary, texts).float()
    spoken = spoken.unflatten(0, (len(scenes), -1))

    encoded, (plain, alone) = network.encode(batch), without_neighbours(network, batch)
    consensus = encoded.vectors
    domains = {
        "Visual graph": network.visual_vectors(batch),
        "Consensus": consensus,
        "First reference": spoken[:, 0],
    }
    inputs = {
        "As trained": encoded,
        "Consensus zeroed": replace(encoded, vectors=0 * consensus),
        "Mean consensus": replace(encoded, vectors=consensus.mean(0).expand_as(consensus)),
        "Another photo's consensus": replace(encoded, vectors=consensus.roll(1, 0)),
        "First reference's graph": replace(encoded, vectors=spoken[:, 0]),
        "Another photo's regions": Encoded(
            encoded.nodes.roll(1, 0), consensus, encoded.whole.roll(1, 0)
        ),
        "Regions without neighbours": replace(encoded, nodes=alone),
    }
    said = {name: greedy(model, given, graphs) for name, given in inputs.items()}
    said["First reference itself"] = [scene.references[0].text for scene in scenes]
    classes = read_classes(dataset / "flickr30k_class_name.txt")
    return {
        "photos": len(scenes),
        "vectors": {name: nearness(vectors, spoken[:, 1:]) for name, vectors in domains.items()},
        "likeness": {"plain": likeness(plain), "augmented": likeness(encoded.nodes)},
        "decoder": effects(
            said,
            [replace(scene, references=scene.references[1:]) for scene in scenes],
            Options(("accuracy", "hallucination"), classes=classes),
        ),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="holds flickr8k/")
    parser.add_argument("--photos", type=int, default=200)
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument("--model", type=Path, default=SHIPPED / "cgrl")
    choice.add_argument("--save", action="store_true", help="write results.json and the page")
    arguments = parser.parse_args()
    if arguments.photos < 2:
        parser.error("--photos must be at least 2")
    model = load_describer(arguments.model)
    config = model.checkpoint.network.config
    if not (config.consensus == "aligned" and config.augmented_regions and config.global_feature):
        parser.error(f"{arguments.model}: lacks a part of CGRL; train it with --preset cgrl")
    found = measure(model, arguments.data / "flickr8k", arguments.photos)
    print(json.dumps(found, indent=1))
    if arguments.save:
        page.save(page.load() | {"mechanism": found})


if __name__ == "__main__":
    main()
