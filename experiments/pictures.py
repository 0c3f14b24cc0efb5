"""CGRL's pictures: per-word attention, the three domains in 2-D, and the adversarial game."""

import json
from pathlib import Path

import numpy as np
import torch
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from experiments.protocols import GREEDY, TestSet
from scenecap.graph.boxes import scale_box
from scenecap.models.loading import load_describer
from scenecap.models.papers.batch import GraphBatch
from scenecap.models.papers.model import SubgraphDescriber
from scenecap.models.papers.sentences import decode, propose
from scenecap.photos.reading import read_photo
from scenecap.training.papers.language_stage import encode_texts
from scenecap.vision.backbone import BackboneSettings

EXAMPLE = Path(__file__).parent.parent / "examples" / "astronaut.jpg"
_KINDS = ("objects", "attributes", "relations")
_COLOURS = ("#1d6fd8", "#d96a00", "#1b8a4b")
_RUNS = {"CGRL": "cgrl", "Without NA": "cgrl-without-na", "Without EA": "cgrl-without-ea"}
_TRACED = {
    "node_accuracy": "Node discriminator's accuracy",
    "edge_accuracy": "Edge discriminator's accuracy",
    "domain_distance": "Distance between the domains' means",
}


def draw_attention(model: SubgraphDescriber, path: Path) -> Figure:
    """For each word, the most attended regions above its weights on the consensus vectors."""
    photo, network = read_photo(path), model.checkpoint.network
    graph, _ = model.heads.scene_graph(BackboneSettings(model.heads.side).load()(photo))
    encoded = model.encode([graph])
    chosen = propose(network, encoded, [graph], GREEDY, 0)
    [[[sentence]]] = decode(network, model.checkpoint.vocabulary, encoded, *chosen, GREEDY, 0)
    figure = Figure((1.25 * len(sentence.words) + 0.6, 2.7), layout="constrained")
    axes = figure.subplots(2, len(sentence.words), height_ratios=[3, 2], squeeze=False)
    for (above, below), word, regions, vectors in zip(
        axes.T, sentence.words, sentence.grounding, sentence.consensus, strict=True
    ):
        above.imshow(photo)
        above.set_title(word)
        above.axis("off")
        for rank, slot in reversed(list(enumerate(np.argsort(-regions)[:3]))):
            x1, y1, x2, y2 = scale_box(graph.objects.boxes[sentence.nodes[slot]], *photo.size)
            colour, width = "yellow" if rank else "red", 0.5 + 3 * regions[slot]
            above.add_patch(
                Rectangle((x1, y1), x2 - x1, y2 - y1, fill=False, color=colour, lw=width)
            )
        below.bar(["obj", "attr", "rel"], vectors, color=_COLOURS)
        below.set_ylim(0, 1)
        below.tick_params(labelsize=8, labelleft=below is axes[1, 0])
    return figure


@torch.no_grad()
def draw_domains(model: SubgraphDescriber, test: TestSet) -> Figure:
    """The first two principal components of each kind of vector, over the test photos."""
    network = model.checkpoint.network
    visual = torch.cat(
        [
            network.visual_vectors(GraphBatch.of(graphs, network.device))
            for _, graphs in test.batches()
        ]
    )
    texts = [scene.references[0].text for scene in test.scenes]
    language = encode_texts(network.language_encoder, model.checkpoint.vocabulary, texts).float()
    domains = {"visual": visual, "language": language, "consensus": network.translator(visual)}
    figure = Figure((11, 3.6), layout="constrained")
    for kind, axis in enumerate(figure.subplots(1, 3)):
        points = torch.cat([vectors[:, kind] for vectors in domains.values()])
        points -= points.mean(0)
        plane = points @ torch.linalg.svd(points, full_matrices=False).Vh[:2].T
        for name, colour, own in zip(domains, _COLOURS, plane.chunk(3), strict=True):
            axis.scatter(*own.T.numpy(), s=5, color=colour, alpha=0.5, label=name, linewidths=0)
        axis.set(title=_KINDS[kind], xticks=[], yticks=[])
    axis.legend(markerscale=3)
    return figure


def draw_training(runs: dict[str, dict]) -> Figure:
    figure = Figure((11, 3), layout="constrained")
    for axis, (key, title) in zip(figure.subplots(1, 3), _TRACED.items(), strict=True):
        for (name, run), colour in zip(runs.items(), _COLOURS, strict=True):
            steps = [(step["step"], step[key]) for step in run["steps"]]
            axis.plot(*zip(*steps, strict=True), color=colour, lw=1, label=name)
        axis.set(title=title, xlabel="step")
    axis.legend()
    return figure


def draw_all(work: Path, test: TestSet, folder: Path) -> dict[str, dict[str, float]]:
    """Save the three pictures. Returns the last epoch's means of what the third one shows."""
    model = load_describer(work / "flickr8k" / "cgrl")
    runs = {
        name: json.loads((work / "flickr8k" / run / "training.json").read_text())
        for name, run in _RUNS.items()
    }
    folder.mkdir(exist_ok=True)
    draw_attention(model, EXAMPLE).savefig(folder / "cgrl-attention.jpg", dpi=110)
    draw_domains(model, test).savefig(folder / "cgrl-domains.png", dpi=90)
    draw_training(runs).savefig(folder / "cgrl-training.png", dpi=90)
    return {
        name: {key: round(run["epochs"][-1][key], 3) for key in _TRACED}
        for name, run in runs.items()
    }
