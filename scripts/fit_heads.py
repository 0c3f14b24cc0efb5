"""Fit the object, attribute and relation heads, and score them on val and test.

    python scripts/fit_heads.py DATA OUT

DATA holds flickr8k/, coco/, vrd/ and vocab/, as described in scripts/data.md. Backbone tokens
are cached, so a second run skips the slow part.
"""

import argparse
import copy
import json
import logging
import random
import sys
from pathlib import Path

import numpy as np
import torch

sys.path.insert(0, str(Path(__file__).parents[1]))  # Run as a file, it would not find `scripts`.

from scenecap.datasets.features import TokenCache, in_parallel
from scenecap.datasets.load import locate_photos, read_dataset
from scenecap.datasets.scenes import Scene
from scenecap.files.text import read_json, read_text
from scenecap.graph.scene_graph import GraphNames
from scenecap.language.vocabulary import caption_words
from scenecap.vision.backbone import PATCH, BackboneSettings
from scenecap.vision.text import embed_texts
from scripts.heads import report
from scripts.heads.facts import Facts, Predicates, caption_facts, vrd_facts
from scripts.heads.fit_facts import common_attributes, fit_attributes, fit_relations
from scripts.heads.fit_objects import (
    fit_calibrator,
    fit_objects,
    judge_nodes,
    load_stock,
    sample_photo,
)
from scripts.heads.labels import LabelSet
from scripts.heads.networks import HeadsNetwork, ObjectNetwork

SPLITS = ("train", "val", "test")
CALIBRATION_SHARE = 0.12


def read_splits(data: Path) -> dict[str, list[Scene]]:
    sets = [locate_photos(read_dataset(data / n, SPLITS), data / n) for n in ("flickr8k", "coco")]
    return {split: [scene for found in sets for scene in found[split]] for split in SPLITS}


def fit_heads(data: Path, out: Path, splits: dict[str, list[Scene]]) -> None:
    def lines(name: str) -> list[str]:
        return read_text(data / name).strip().splitlines()

    torch.manual_seed(0)
    train = splits["train"]
    coco = {instance.label for scene in train for instance in scene.instances or ()}
    genome = [line.split(",")[0] for line in lines("vocab/objects_vocab.txt")]
    genome += read_json(data / "vrd" / "objects.json")
    labels = LabelSet([*coco, *genome, *lines("flickr8k/flickr30k_class_name.txt")])
    classes = {labels.families[labels.find(name)] for name in coco}
    settings = BackboneSettings()
    cache = TokenCache(settings, keep=True)
    objects = ObjectNetwork(len(labels.names), settings.side // PATCH).eval()
    load_stock(objects, labels)

    # Targets come from the stock head, so that ours are never scored on their own guesses.
    stock = copy.deepcopy(objects)

    def sample(scene):
        return sample_photo(stock, labels, scene, torch.from_numpy(cache.tokens(scene.path)[1:]))

    samples = list(in_parallel(sample, train, "Targets"))
    exhaustive = [index for index, scene in enumerate(train) if scene.instances is not None]
    held = set(random.Random(0).sample(exhaustive, round(CALIBRATION_SHARE * len(exhaustive))))
    fit_objects(objects, labels, [s for i, s in enumerate(samples) if i not in held])

    evidence, right = [], []
    for scene in (train[index] for index in sorted(held)):
        found = objects.head().detect(cache.tokens(scene.path)[1:].astype(np.float32))
        judged, correct = judge_nodes(scene, labels, found.labels, found.boxes, classes)
        evidence.append(found.evidence[judged])
        right.append(correct[judged])
    fit_calibrator(objects, *(torch.from_numpy(np.concatenate(own)) for own in (evidence, right)))
    head = objects.head()

    def read_facts(item) -> Facts:
        scene, own = item
        tokens = cache.tokens(scene.path)[1:].astype(np.float32)
        return caption_facts(scene, own.targets, head.score(tokens, head.detect(tokens)))

    facts = {
        "train": list(in_parallel(read_facts, list(zip(train, samples, strict=True)), "Facts"))
    }
    vrd = {name: vrd_facts(data / "vrd", name, labels) for name in ("train", "test")}
    predicates = Predicates(
        lines("vocab/relations_vocab.txt"),
        (predicate for scene in facts["train"] for _, predicate, _ in scene.triples),
        (word for scene in train for r in scene.references for word in caption_words(r.text)),
    )
    attributes = common_attributes(lines("vocab/attributes_vocab.txt"), facts["train"])
    names = GraphNames(labels.names, tuple(sorted({*attributes.values()})), tuple(predicates.names))

    heads = HeadsNetwork(names, settings.side)
    heads.objects = objects
    heads.attribute_texts = torch.from_numpy(embed_texts([f"{n} thing" for n in names.attributes]))
    heads.predicate_texts = torch.from_numpy(embed_texts(names.predicates))
    fit_attributes(heads, attributes, facts["train"])
    fit_relations(heads, predicates, facts["train"] + vrd["train"])
    heads.heads().save(out)

    for name in ("val", "test"):
        facts[name] = list(in_parallel(lambda s: read_facts((s, sample(s))), splits[name], name))
    figures = {
        name: {
            "objects": report.object_figures(splits[name], facts[name], labels, classes),
            "attributes": report.attribute_figures(heads, attributes, facts["train"], facts[name]),
            "predicates": report.predicate_figures(heads, predicates, facts["train"], facts[name]),
        }
        for name in ("val", "test")
    }
    figures["vrd_test"] = report.predicate_figures(heads, predicates, vrd["train"], vrd["test"])
    print(json.dumps(figures, indent=1))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    arguments = parser.parse_args()
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    fit_heads(arguments.data, arguments.out, read_splits(arguments.data))
