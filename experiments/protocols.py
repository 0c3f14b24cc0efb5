"""How each trained model is decoded and scored: one Report for each row of the papers' tables."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, groupby

import numpy as np
import torch

from scenecap.datasets.features import FeatureCache, in_parallel, photo_of
from scenecap.datasets.scenes import Scene
from scenecap.evaluation.generation import as_prediction
from scenecap.evaluation.gvd import place_words
from scenecap.evaluation.options import Options
from scenecap.evaluation.predictions import Placed, Prediction
from scenecap.evaluation.region_sets import RegionSet, region_sets
from scenecap.graph.boxes import Box
from scenecap.graph.scene_graph import SceneGraph
from scenecap.language.tokens import tokenize
from scenecap.models.config import Decoding
from scenecap.models.papers.batch import Subgraphs, pad
from scenecap.models.papers.model import SubgraphDescriber, ground
from scenecap.models.papers.reranking import CANDIDATES
from scenecap.models.papers.sentences import Sentence, control, decode, propose

GREEDY = Decoding(beam=1)
_BATCH = 16
_OUTPUTS = 100


@dataclass(frozen=True)
class Row:
    """What one row of a table is scored from."""

    predictions: list[Prediction]
    families: tuple[str, ...]
    samples: int = 20


@dataclass(frozen=True)
class Pointed:
    """A photo's graph, with a node for each of the regions that were asked about."""

    scene: Scene
    regions: tuple[Box, ...]
    graph: SceneGraph
    nodes: list[int]


def point_at_region_sets(cache: FeatureCache, scenes: Sequence[Scene]) -> list[Pointed]:
    def point(sets: list[RegionSet]) -> list[Pointed]:
        tokens, graph = cache.tokens.tokens(photo_of(sets[0].scene)), cache.heads.scene_graph
        return [Pointed(one.scene, one.regions, *graph(tokens, one.regions)) for one in sets]

    by_photo = [[*sets] for _, sets in groupby(region_sets(scenes), lambda one: one.scene.id)]
    return [*chain.from_iterable(in_parallel(point, by_photo, "Regions"))]


def same_size_batches(pointed: Sequence[Pointed]) -> list[list[Pointed]]:
    """A region may add a node, and a batch needs graphs of one size."""
    groups = defaultdict(list)
    for item in pointed:
        groups[len(item.graph.objects)].append(item)
    return [
        group[i : i + _BATCH] for group in groups.values() for i in range(0, len(group), _BATCH)
    ]


@dataclass(frozen=True)
class TestSet:
    cache: FeatureCache
    scenes: list[Scene]
    options: Options

    @cached_property
    def graphs(self) -> list[SceneGraph]:
        return [self.cache.graph(key) for _, key in self.cache.fill(self.scenes)]

    @cached_property
    def region_sets(self) -> list[Pointed]:
        return point_at_region_sets(self.cache, self.scenes)

    def batches(self) -> list[tuple[list[Scene], list[SceneGraph]]]:
        starts = range(0, len(self.scenes), _BATCH)
        return [(self.scenes[i : i + _BATCH], self.graphs[i : i + _BATCH]) for i in starts]


def sentences(model: SubgraphDescriber, test: TestSet, decoding: Decoding) -> list[list[Sentence]]:
    """Each photo's sentences in sGPN order, one for each sub-graph, repeats included."""
    network, vocabulary, found = model.checkpoint.network, model.checkpoint.vocabulary, []
    for seed, (scenes, graphs) in enumerate(test.batches()):
        encoded = model.encode(graphs, [scene.references[0].text for scene in scenes])
        subgraphs, scores = propose(network, encoded, graphs, decoding, seed)
        decoded = decode(network, vocabulary, encoded, subgraphs, scores, decoding, seed)
        found += [[beams[0] for beams in photo] for photo in decoded]
    return found


def _reranked(
    model: SubgraphDescriber, test: TestSet, found: list[list[Sentence]], top: int
) -> list[list[Sentence]]:
    ranked = []
    for graph, own in zip(test.graphs, found, strict=True):
        different = list(dict.fromkeys(sentence.words for sentence in own[:top]))
        scores = dict(
            zip(different, model.reranker.scores(graph.photo_feature, different), strict=True)
        )
        ranked.append(
            sorted(own[:top], key=lambda sentence, s=scores: -s[sentence.words]) + own[top:]
        )
    return ranked


def _predictions(test: TestSet, found: Sequence[Sequence[Sentence]]) -> list[Prediction]:
    return [
        replace(
            as_prediction(scene, [ground(own[0], graph, 0)]),
            captions=(ground(own[0], graph, 0).text, *(" ".join(s.words) for s in own[1:])),
        )
        for scene, graph, own in zip(test.scenes, test.graphs, found, strict=True)
    ]


def _coco_subgraphs(model: SubgraphDescriber, test: TestSet) -> dict[str, Row]:
    """Sub-GC's tables 1 to 3."""
    rows, both = {}, ("accuracy", "diversity")
    decodings = {
        "nms75": replace(GREEDY, nms=0.75),
        "nms55": replace(GREEDY, nms=0.55),
        "t06k3": replace(GREEDY, nms=0.55, top_k=3, temperature=0.6),
        "t06k5": replace(GREEDY, nms=0.55, top_k=5, temperature=0.6),
        "t10k3": replace(GREEDY, nms=0.55, top_k=3, temperature=1.0),
    }
    for name, decoding in decodings.items():
        everything = sentences(model, test, replace(decoding, subgraphs=_OUTPUTS))
        ranked = _predictions(test, _reranked(model, test, everything, CANDIDATES))
        # The best of the top 20 is scored for accuracy, and 20 drawn from them all for diversity.
        by_sgpn = _predictions(test, everything)
        rows[name] = Row(ranked, ("accuracy",))
        rows[f"{name}/drawn"] = Row(by_sgpn, ("diversity",))
        if not decoding.top_k:
            rows[f"{name}-sgpn"] = Row(by_sgpn, both)
            for part, top, family in (("", 20, "accuracy"), ("/drawn", _OUTPUTS, "diversity")):
                said = _predictions(test, _reranked(model, test, everything, top))
                rows[f"{name}-consensus{part}"] = Row(said, (family,))
        if name in ("nms55", "t06k3"):
            rows |= {f"{name}-of-{count}": Row(ranked, both, count) for count in (20, 100)}
        if name == "nms75":
            rows["oracle"] = Row(ranked, ("oracle",))
    searched = sentences(model, test, Decoding(beam=2, subgraphs=CANDIDATES))
    rows["beam"] = Row(
        _predictions(test, _reranked(model, test, searched, CANDIDATES)), ("accuracy",)
    )
    return rows


def _controlled(model: SubgraphDescriber, test: TestSet) -> Row:
    """Sub-GC's table 5: beam 2 from the regions' sub-graph, without any ranking."""
    network, vocabulary, predictions = model.checkpoint.network, model.checkpoint.vocabulary, []
    for batch in same_size_batches(test.region_sets):
        graphs = [item.graph for item in batch]
        subgraphs = control(graphs, [item.nodes for item in batch])
        decoded = decode(
            network, vocabulary, model.encode(graphs), subgraphs, None, Decoding(beam=2), 0
        )
        for item, (beams,) in zip(batch, decoded, strict=True):
            predictions.append(
                Prediction(item.scene.id, (" ".join(beams[0].words),), regions=item.regions)
            )
    return Row(predictions, ("accuracy", "control"))


@torch.no_grad()
def _read_references(
    model: SubgraphDescriber, scenes: list[Scene], graphs: list[SceneGraph]
) -> list[dict[str, Placed]]:
    """ATT and GRD: the box chosen at each word of each reference, under teacher forcing."""
    network, vocabulary = model.checkpoint.network, model.checkpoint.vocabulary
    ids = [
        np.array(vocabulary.encode(tokenize(r.text))) for scene in scenes for r in scene.references
    ]
    photos = np.repeat(np.arange(len(scenes)), [len(scene.references) for scene in scenes])
    order = np.argsort([-len(row) for row in ids], kind="stable")
    full = Subgraphs(photos[order], np.ones((len(ids), len(graphs[0].objects)), bool))
    context, _ = network.condition(model.encode(graphs), full)
    words, mask = pad([ids[row] for row in order], network.device)
    _, (attention, *_) = network.decoder(context, words, mask)
    scores = {"att": attention}
    if network.config.localiser:
        regions = context.memories[0].values[mask.T.nonzero()[:, 1]]
        scores["grd"] = network.localise(words.T[mask.T], regions, attention)

    placed: list[dict[str, Placed]] = [{} for _ in scenes]
    for name, values in scores.items():
        nodes = (
            torch.zeros_like(words.T).masked_scatter(mask.T, values.argmax(1)).T[np.argsort(order)]
        )
        for photo, (scene, graph) in enumerate(zip(scenes, graphs, strict=True)):
            rows = np.flatnonzero(photos == photo)
            boxes = [
                graph.objects.boxes[nodes[row, : len(ids[row])].numpy()].tolist() for row in rows
            ]
            placed[photo][name] = place_words(scene, boxes)
    return placed


def rows_of(experiment: str, model: SubgraphDescriber, test: TestSet) -> dict[str, Row]:
    """The rows that one experiment, such as "coco/sub-gc", supplies.

    A row named "a/b" adds its scores to the row "a". Further seeds supply only "greedy".
    """
    if experiment == "coco/sub-gc":
        return _coco_subgraphs(model, test)
    if experiment == "coco/full-gc":
        return {
            "beam": Row(_predictions(test, sentences(model, test, Decoding(beam=2))), ("accuracy",))
        }
    if experiment == "flickr8k/sub-gc-supervised":
        return {"control": _controlled(model, test)}

    rows, found = {}, sentences(model, test, replace(GREEDY, subgraphs=CANDIDATES))
    config = model.checkpoint.network.config
    if config.subgraphs:
        found = _reranked(model, test, found, CANDIDATES)
    if experiment == "flickr8k/sub-gc":
        rows["control"] = _controlled(model, test)
    elif experiment == "flickr8k/full-gc":
        searched = sentences(model, test, Decoding(beam=2))
        rows["beam"] = Row(_predictions(test, searched), ("accuracy",))
    predictions = _predictions(test, found)
    if "cgrl" in experiment and config.consensus != "language":
        placed = [own for batch in test.batches() for own in _read_references(model, *batch)]
        predictions = [replace(p, **own) for p, own in zip(predictions, placed, strict=True)]
    return rows | {"greedy": Row(predictions, ("accuracy", "grounding", "hallucination"))}
