"""Measure a model that reads scene graphs. Prints JSON.

    python -m experiments.fast_model DATA [--model NAME_OR_DIR] [--split val] [--parts ...]

The ablations are of the pointer decoder, and mean nothing for the papers' models.
"""

import argparse
import json
import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from statistics import fmean

import numpy as np

from experiments.reliability import Curve, binned
from scenecap.captioning.description import SceneCaption
from scenecap.datasets.features import FeatureCache
from scenecap.datasets.load import locate_photos, read_dataset
from scenecap.datasets.scenes import Scene
from scenecap.evaluation.class_files import read_classes, read_synonyms
from scenecap.evaluation.generation import ModelRun, as_prediction
from scenecap.evaluation.options import Options
from scenecap.evaluation.scoring import score
from scenecap.graph.boxes import box_area, box_iou
from scenecap.graph.scene_graph import SceneGraph
from scenecap.language.tokens import tokenize
from scenecap.metrics.chair import chair
from scenecap.metrics.cider import Cider
from scenecap.models.about import find_noun
from scenecap.models.graph_family import Describer
from scenecap.models.loading import find_model, load_describer

ABLATIONS = {
    "no filter": {"caution": 0.0},
    "caution 0.5": {"caution": 0.5},
    "no copying": {"copy_labels": False},
    "no name bonus": {"name_bonus": 0.0},
    "no coverage": {"cover": False},
    "no variety": {"variety": 0.0},
}
_LATER_CAPTIONS_ONLY = ("no coverage", "no variety")
_SHOWN = ("cider", "bleu4", "f1_all", "f1_loc", "boxes_right", "chair_i", "object_recall", "div2")
Said = Sequence[Sequence[SceneCaption]]


@dataclass(frozen=True)
class Photos:
    model: Describer
    scenes: list[Scene]
    options: Options

    @cached_property
    def graphs(self) -> list[SceneGraph]:
        cache = FeatureCache(self.model.heads)
        return [cache.graph(key) for _, key in cache.fill(self.scenes)]

    def captions(self, n: int, **changes: object) -> Said:
        return self.model.describe(self.graphs, n, replace(self.model.decoding, **changes))

    def figures(self, said: Said, rows: Sequence[int] | None = None) -> dict[str, float]:
        """Of the first caption; those ending in `_of_five` are of all the captions together."""
        rows = range(len(said)) if rows is None else rows
        scenes, said = [self.scenes[row] for row in rows], [said[row] for row in rows]
        scores = score(list(map(as_prediction, scenes, said)), scenes, self.options).scores
        found = {name: scores[name] for name in (*_SHOWN, "caption_length") if name in scores}
        found["without_caption"] = sum(not captions for captions in said)
        if max(map(len, said)) > 1:
            texts = [[reference.text for reference in scene.references] for scene in scenes]
            tokens = [[tuple(tokenize(text)) for text in group] for group in texts]
            cider = Cider.from_corpus(tokens)
            found["cider_of_five"] = fmean(
                sum(cider.score(tuple(tokenize(caption.text)), group) for caption in captions) / 5
                for captions, group in zip(said, tokens, strict=True)
            )
            if self.options.synonyms:
                joined = [" ".join(caption.text for caption in captions) for captions in said]
                labels = [[instance.label for instance in scene.instances] for scene in scenes]
                together = chair(joined, texts, labels, self.options.synonyms)
                found |= {
                    f"{name}_of_five": together[name] for name in ("chair_i", "object_recall")
                }
        return {name: round(value, 1) for name, value in found.items()}


def read_photos(model: Describer, data: Path, split: str) -> tuple[Photos, Photos]:
    """Flickr8k's and COCO's."""

    def scenes(name: str) -> list[Scene]:
        return locate_photos(read_dataset(data / name, (split,)), data / name)[split]

    classes = read_classes(data / "flickr8k" / "flickr30k_class_name.txt")
    synonyms = read_synonyms(data / "metrics" / "synonyms.txt")
    flickr = Options(("accuracy", "diversity", "grounding"), classes=classes)
    coco = Options(("accuracy", "diversity", "hallucination"), synonyms=synonyms)
    return Photos(model, scenes("flickr8k"), flickr), Photos(model, scenes("coco"), coco)


def about_figures(coco: Photos) -> dict[str, float]:
    """Ask every photo about every class. Present: a box of ≥ 2% of it. Absent: as for CHAIR."""
    labels, synonyms = coco.model.heads.labels, coco.options.synonyms
    classes = sorted({instance.label for scene in coco.scenes for instance in scene.instances})
    found, refused = [], []
    for scene, graph in zip(coco.scenes, coco.graphs, strict=True):
        large = {instance.label for instance in scene.instances if box_area(instance.box) >= 0.02}
        true = {synonyms.label(instance.label) for instance in scene.instances}
        true.update(*(synonyms.mentions(tokenize(r.text)) for r in scene.references))
        for name in classes:
            if name in large:
                found.append(bool(find_noun(name, graph, labels)[1]))
            elif synonyms.label(name) not in true:
                refused.append(not find_noun(name, graph, labels)[1])
    return {"found": round(100 * fmean(found), 1), "refused": round(100 * fmean(refused), 1)}


def reliability(coco: Photos, said: Said) -> Curve:
    """How often singular nouns of COCO's classes meet a box of their class at IoU ≥ 0.5."""
    synonyms, rows = coco.options.synonyms, []
    for scene, captions in zip(coco.scenes, said, strict=True):
        nouns = {
            (g.node, synonyms.label(g.word.lower())): g for c in captions for g in c.groundings
        }
        for (_, name), noun in nouns.items():
            if name and len(noun.members) == 1:
                boxes = [i.box for i in scene.instances if synonyms.label(i.label) == name]
                rows.append((noun.score, box_iou(noun.box, boxes).max(initial=0) >= 0.5))
    return binned(rows)


def main() -> None:
    parts = ("first", "five", "pointing", "about", "ablations")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="holds coco/, flickr8k/ and metrics/")
    parser.add_argument("--model", default="fast")
    parser.add_argument("--split", default="test")
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts[1:])
    arguments = parser.parse_args()
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    model = load_describer(find_model(arguments.model))
    flickr, coco = read_photos(model, arguments.data, arguments.split)

    results: dict[str, object] = {}
    if {"first", "five"} & {*arguments.parts}:
        n = 5 if "five" in arguments.parts else 1
        said = coco.captions(n)
        people = np.array([any(i.label == "person" for i in s.instances) for s in coco.scenes])
        results |= {
            "flickr8k": flickr.figures(flickr.captions(n)),
            "coco": coco.figures(said),
            "coco with people": coco.figures(said, np.flatnonzero(people)),
            "coco without people": coco.figures(said, np.flatnonzero(~people)),
            "reliability": reliability(coco, said),
        }
    if "pointing" in arguments.parts:
        run = ModelRun(arguments.model, "cpu", arguments.data / "flickr8k", flickr.scenes, None)
        results["pointing"] = round(fmean(run.pointing(0).values()), 1)
    if "about" in arguments.parts:
        results["about"] = about_figures(coco)
    for name, changes in ABLATIONS.items() if "ablations" in arguments.parts else ():
        n = 5 if name in _LATER_CAPTIONS_ONLY else 1
        results[f"coco, {name}"] = coco.figures(coco.captions(n, **changes))
    print(json.dumps(results, indent=1))


if __name__ == "__main__":
    main()
