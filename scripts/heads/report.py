"""How good the heads are on photos that they were not fitted on. Figures are percentages."""

from collections import Counter
from collections.abc import Sequence
from statistics import fmean

import numpy as np
import torch

from scenecap.datasets.scenes import Scene
from scenecap.graph.boxes import box_area, box_iou
from scripts.heads.facts import Facts, Predicates
from scripts.heads.fit_facts import attribute_table
from scripts.heads.fit_objects import judge_nodes
from scripts.heads.labels import LabelSet
from scripts.heads.networks import HeadsNetwork


def object_figures(
    scenes: Sequence[Scene], found: Sequence[Facts], labels: LabelSet, classes: set[int]
) -> dict[str, object]:
    boxed, people, scores, right = [], [], [], []
    for scene, objects in zip(scenes, (facts.objects for facts in found), strict=True):
        drawn = {box for r in scene.references for phrase in r.phrases for box in phrase.boxes}
        boxed += list(box_iou(list(drawn), objects.boxes).max(1) > 0.5)
        if scene.instances is not None:
            judged, correct = judge_nodes(scene, labels, objects.labels, objects.boxes, classes)
            scores += list(objects.scores[judged])
            right += list(correct[judged])
            persons = np.array(labels.families)[objects.labels] == labels.find("person")
            for instance in scene.instances:
                if instance.label == "person" and box_area(instance.box) >= 0.02:
                    people.append((box_iou(instance.box, objects.boxes[persons]) > 0.5).any())
    bins = np.minimum(np.array(scores) * 5, 4).astype(int)
    reliability = [
        {
            "nodes": int((bins == index).sum()),
            "mean_score": 100 * fmean(np.array(scores)[bins == index]),
            "right": 100 * fmean(np.array(right)[bins == index]),
        }
        for index in np.unique(bins)
    ]
    return {
        "entities_boxes_among_nodes": 100 * fmean(boxed),
        "coco_people_over_2_percent_found": 100 * fmean(people),
        "coco_reliability": reliability,
    }


@torch.no_grad()
def predicate_figures(
    heads: HeadsNetwork, predicates: Predicates, train: Sequence[Facts], test: Sequence[Facts]
) -> dict[str, object]:
    """Accuracy on stated pairs, beside the commonest predicate overall and for the two labels."""

    def named(facts: Facts) -> list[tuple[tuple[int, int], int]]:
        labels = heads.objects.families.numpy()[facts.objects.labels]
        return [((labels[a], labels[b]), predicate) for a, predicate, b in predicates.rows(facts)]

    seen = Counter(row for facts in train for row in named(facts))
    commonest = Counter(predicate for _, predicate in seen.elements()).most_common(1)[0][0]
    by_labels = {pair: predicate for (pair, predicate), _ in reversed(seen.most_common())}
    truth = [row for facts in test for row in named(facts)]
    pairs = [predicates.rows(facts)[:, [0, 2]] for facts in test]
    logits = heads.relations([facts.objects for facts in test], pairs, heads.label_vectors)
    return {
        "triples": len(truth),
        "head": 100 * fmean(logits[:, :-1].argmax(1).numpy() == [p for _, p in truth]),
        "most_frequent": 100 * fmean(p == commonest for _, p in truth),
        "most_frequent_for_labels": 100 * fmean(p == by_labels.get(k, commonest) for k, p in truth),
    }


@torch.no_grad()
def attribute_figures(
    heads: HeadsNetwork, words: dict[str, str], train: Sequence[Facts], test: Sequence[Facts]
) -> dict[str, object]:
    """How often a node's likeliest attribute is one that a caption gives it."""
    commonest = attribute_table(heads, words, train)[1].sum(0).argmax()
    features, truth = attribute_table(heads, words, test)
    likeliest = heads.attributes(features).argmax(1, keepdim=True)
    return {
        "nodes": len(truth),
        "head": 100 * truth.gather(1, likeliest).mean().item(),
        "most_frequent": 100 * truth[:, commonest].mean().item(),
    }
