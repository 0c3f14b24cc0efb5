"""Measure the default model on one dataset. Prints JSON.

    python -m experiments.writer DATA WORK subjects first untuned [--split val] [--count 100]

Each photo's answers are kept in WORK, so a stopped run goes on. Use a new WORK for a new model.
"""

import argparse
import json
import logging
from pathlib import Path

from experiments import reliability
from experiments.writer.answers import Answers
from experiments.writer.figures import Figures
from experiments.writer.sgpn import ranked_by_sgpn
from scenecap import Captioner
from scenecap.datasets.features import in_parallel
from scenecap.datasets.scenes import Scene
from scenecap.evaluation.class_files import read_classes, read_synonyms
from scenecap.evaluation.options import Options
from scenecap.files.writing import replacing
from scenecap.models.loading import find_model, load_describer, load_family
from scripts.writer.sources import Sources

PARTS = (
    "first", "five", "ungated", "untuned", "detail", "untuned_detail",
    "about", "pointing", "swaps", "references",
)  # fmt: skip


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("dataset", choices=("subjects", "coco", "flickr8k", "rooms"))
    parser.add_argument("parts", nargs="+", choices=PARTS)
    parser.add_argument("--model", default="default")
    parser.add_argument("--split", default="test")
    parser.add_argument("--count", type=int, help="only the first photos, by their names' digests")
    parser.add_argument("--sgpn", help="a Sub-GC model, whose sGPN ranks the seeds")
    parser.add_argument("--curve", type=Path, help="draw the reliability of COCO's five here")
    arguments = parser.parse_args()
    logging.basicConfig(format="%(asctime)s %(message)s")
    logging.getLogger("scenecap").setLevel(logging.INFO)
    data, name, split = arguments.data, arguments.dataset, arguments.split
    sources, family = Sources(data), load_family(find_model(arguments.model), threads=1)
    if arguments.sgpn:
        family = ranked_by_sgpn(family, load_describer(find_model(arguments.sgpn)))
    captioner = Captioner(family)
    captioner.family.start()
    synonyms = read_synonyms(data / "metrics" / "synonyms.txt")
    subjects = sources.rows(name, split) if name == "subjects" else {}
    answers = Answers(captioner, sources.scenes(name, split=split), synonyms, subjects)
    options = Options(("accuracy", "diversity"))
    if name == "coco":
        options = Options((*options.families, "hallucination"), synonyms=synonyms)
    elif name == "flickr8k":
        classes = read_classes(data / name / "flickr30k_class_name.txt")
        options = Options((*options.families, "grounding"), classes=classes)

    def answer(scene: Scene) -> dict:
        path = arguments.work / name / f"{scene.path.stem}.json"
        kept = json.loads(path.read_bytes()) if path.exists() else {}
        for part in (part for part in arguments.parts if part not in kept):
            kept[part] = getattr(answers, part)(scene, sources.cache.seen(scene.path))
            with replacing(path) as scratch:
                scratch.write_text(json.dumps(kept))
        return kept

    scenes = answers.scenes[: arguments.count]
    rows = list(in_parallel(answer, scenes, name))
    figures = Figures(answers, scenes, options)
    found = {part: figures.of(part, [row[part] for row in rows]) for part in arguments.parts}
    if arguments.curve:
        reliability.draw(found["five"]["reliability"], arguments.curve)
    text = json.dumps({"photos": len(scenes)} | found)
    print(json.dumps(json.loads(text, parse_float=lambda number: round(float(number), 1))))


if __name__ == "__main__":
    main()
