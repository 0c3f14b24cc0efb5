"""Fit the shipped localiser."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import torch

from scenecap.datasets.features import in_parallel
from scenecap.graph.boxes import box_area
from scenecap.language.things import find_things
from scenecap.language.tokens import tokenize
from scenecap.language.wordnet import is_noun, nouns_match
from scenecap.metrics.objects import CocoSynonyms
from scripts.writer.fit_localiser import (
    Questions,
    fit_pointer,
    fit_presence,
    pointer_examples,
)
from scripts.writer.localiser_network import LocaliserNetwork
from scripts.writer.sources import Sources, rng_for, shuffled

POINTER_PHOTOS, COCO_PHOTOS, VARIED_PHOTOS = 700, 130, 300


def _ask(
    sources: Sources, name: str, present: list[str], absent: list[str], usual: Sequence[str]
) -> Questions:
    """The absent nouns are hard: the likeliest to the detector, and the usual company."""
    rng, detections = rng_for(name), sources.detections(name)
    likely = [absent[index] for index in np.argsort(-detections.logits(absent).max(1))[:8]]
    drawn = [*rng.choice(likely, 2, replace=False), *usual, rng.choice(absent)]
    names = [*rng.permutation(present)[:5].tolist(), *map(str, dict.fromkeys(drawn))]
    truth = np.isin(names, present)
    _, answers = sources.scorer(name).read((), names)
    return Questions(detections.presence_features(names), answers, truth)


def _coco_questions(sources: Sources) -> list[Questions]:
    scenes, synonyms = sources.scenes("coco-extra"), CocoSynonyms.derived()
    classes = [{instance.label for instance in scene.instances} for scene in scenes.values()]

    def one(photo: str) -> Questions:
        scene = scenes[photo]
        own = {instance.label for instance in scene.instances}
        named = {name for r in scene.references for name in synonyms.mentions(tokenize(r.text))}
        nouns = Counter(n for r in scene.references for n in {t.name for t in find_things(r.text)})
        present = {i.label for i in scene.instances if box_area(i.box) > 0.005}
        present |= {noun for noun, count in nouns.items() if count > 1}
        absent = sorted(set().union(*classes) - own - named - set(nouns))
        company = Counter(name for other in classes if other & (own - {"person"}) for name in other)
        usual = sorted(absent, key=lambda name: -company[name])[:2]
        return _ask(sources, photo, sorted(present), absent, usual)

    return list(in_parallel(one, shuffled(scenes)[:COCO_PHOTOS], "Asking about COCO"))


def _varied_questions(sources: Sources) -> list[Questions]:
    """For the nouns that the heads never learnt. A label of many word pieces is a rare one."""
    rows = sources.rows("varied", "train")
    labels = {
        f"varied/{file}": row["labels"][0].lower()
        for file, row in rows.items()
        if len(row["labels"]) == 1
    }
    known = sorted({n for n in labels.values() if is_noun(n) and not sources.encoder.tokens(n)[2:]})

    def one(name: str) -> Questions:
        label = labels[name]
        return _ask(sources, name, [label], [n for n in known if not nouns_match(n, label)], ())

    names = [name for name in shuffled(labels)[:VARIED_PHOTOS] if labels[name] in known]
    return list(in_parallel(one, names, "Asking about varied photos"))


def fit_localiser(sources: Sources) -> LocaliserNetwork:
    def examples(name: str) -> list:
        return list(pointer_examples(sources.scene(name), sources.detections(name)))

    torch.manual_seed(0)
    localiser, names = LocaliserNetwork(), shuffled(sources.scenes("flickr8k"))[:POINTER_PHOTOS]
    found = in_parallel(examples, names, "Phrase boxes")
    fit_pointer(localiser, [example for own in found for example in own])
    fit_presence(localiser, _coco_questions(sources) + _varied_questions(sources))
    return localiser.eval()
