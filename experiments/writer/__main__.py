"""Measure the default model on one dataset. Prints JSON.

    python -m experiments.writer DATA WORK subjects first untuned [--split val] [--count 100]

Each photo's answers are kept in WORK, so a stopped run goes on. Use a new WORK for a new model.
"""

import argparse
import json
import logging
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from experiments.writer.answers import Answers
from experiments.writer.figures import Figures
from scenecap import Captioner
from scenecap.datasets.features import SEEN_SIDE, in_parallel
from scenecap.datasets.scenes import Scene
from scenecap.evaluation.class_files import read_classes, read_synonyms
from scenecap.evaluation.options import Options
from scenecap.files.writing import replacing
from scenecap.models.loading import find_model, load_family
from scenecap.vision.backbone import BackboneSettings, TorchBackbone
from scenecap.vision.seen import Seen
from scenecap.vlm.smolvlm.torch_runtime import TorchLanguageModel, TorchVisionEncoder
from scripts.writer.sources import Sources, shuffled

PARTS = (
    "first", "five", "untuned", "detail", "candidates",
    "about", "pointing", "edits", "references",
)  # fmt: skip


def _in_fp32(captioner: Captioner) -> Callable[[Path], Seen]:
    family = captioner.family
    family.vision_encoder = TorchVisionEncoder("cpu")
    family.language_model = TorchLanguageModel(family.adapter, "cpu")
    family.detector.backbone = TorchBackbone(BackboneSettings(family.heads.side))
    return lambda path: replace(captioner.see(path), size=(SEEN_SIDE, SEEN_SIDE))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("dataset", choices=("subjects", "coco", "flickr8k", "rooms"))
    parser.add_argument("parts", nargs="+", choices=PARTS)
    parser.add_argument("--model", default="default")
    parser.add_argument("--split", default="test")
    parser.add_argument("--count", type=int, help="only the first photos, by their names' digests")
    parser.add_argument("--fp32", action="store_true", help="in PyTorch, without the shortcuts")
    arguments = parser.parse_args()
    logging.basicConfig(format="%(asctime)s %(message)s")
    logging.getLogger("scenecap").setLevel(logging.INFO)
    data, name, split = arguments.data, arguments.dataset, arguments.split
    sources, family = Sources(data), load_family(find_model(arguments.model), threads=1)
    captioner, see = Captioner(family), sources.cache.seen
    if arguments.fp32:
        see = _in_fp32(captioner)
    captioner.family.start()
    synonyms = read_synonyms(data / "metrics" / "synonyms.txt")
    subjects = sources.rows(name, split) if name == "subjects" else {}
    described = {Path(file).name: row for file, row in sources.rows("described", split).items()}
    by_file = {scene.path.name: scene for scene in sources.scenes(name, split).values()}
    ordered = [by_file[file] for file in shuffled(by_file)]
    answers = Answers(captioner, ordered, synonyms, subjects, described)
    options = Options(("accuracy", "diversity"))
    if name == "coco":
        options = Options((*options.families, "hallucination"), synonyms=synonyms)
    elif name == "flickr8k":
        classes = read_classes(data / name / "flickr30k_class_name.txt")
        options = Options((*options.families, "grounding"), classes=classes)

    def answer(scene: Scene) -> dict:
        path = arguments.work / name / f"{scene.path.stem}.json"
        kept = json.loads(path.read_bytes()) if path.exists() else {}
        todo = [part for part in arguments.parts if part not in kept]
        seen = see(scene.path) if todo else None
        for part in todo:
            kept[part] = getattr(answers, part)(scene, seen)
            with replacing(path) as scratch:
                scratch.write_text(json.dumps(kept))
        return kept

    scenes = answers.scenes[: arguments.count]
    rows = list(in_parallel(answer, scenes, name))
    figures = Figures(answers, scenes, options)
    found = {part: figures.of(part, [row[part] for row in rows]) for part in arguments.parts}
    text = json.dumps({"photos": len(scenes)} | found)
    print(json.dumps(json.loads(text, parse_float=lambda number: round(float(number), 2))))


if __name__ == "__main__":
    main()
