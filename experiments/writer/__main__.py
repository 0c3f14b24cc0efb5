"""Measure the default model on one dataset. Prints JSON.

    python -m experiments.writer DATA WORK subjects first untuned [--split val] [--count 100]

Each photo's answers are kept in WORK, so a stopped run goes on. Use a new WORK for a new model.
"""

import argparse
import json
import logging
import re
from pathlib import Path
from statistics import fmean

import numpy as np

from experiments.writer.answers import Answers
from scenecap import Captioner
from scenecap.datasets.features import SEEN_SIDE, in_parallel
from scenecap.datasets.scenes import Scene
from scenecap.evaluation.class_files import read_classes, read_synonyms
from scenecap.evaluation.options import Options
from scenecap.evaluation.predictions import Prediction
from scenecap.evaluation.scoring import score
from scenecap.files.writing import replacing
from scenecap.language.inflection import plural
from scenecap.language.tokens import tokenize
from scenecap.metrics.chair import chair
from scenecap.models.loading import find_model, load_family
from scripts.writer.sources import Sources

PARTS = ("first", "five", "ungated", "untuned", "detail", "about", "pointing", "swaps")
_SHOWN = ("cider", "f1_all", "f1_loc", "boxes_right", "chair_i", "object_recall", "div2")


def _share(flags) -> float:
    return 100 * fmean(flags)


def _names_subject(text: str, words: list[str]) -> bool:
    forms = "|".join(re.escape(form) for word in words for form in (word, plural(word)))
    return bool(re.search(rf"\b({forms})(e?s)?\b", text.lower()))


def _boxes_a_new_node(captions: list[dict]) -> list[bool]:
    nodes = [{node for g in caption["groundings"] for node in g["members"]} for caption in captions]
    return [bool(own.difference(*nodes[:index])) for index, own in enumerate(nodes)][1:]


def _reliability(answers: Answers, scenes: list[Scene], said: list[list[dict]]) -> dict:
    """For captions that name a COCO class: mean score, the share without a false one, count."""
    rows = []
    for scene, captions in zip(scenes, said, strict=True):
        true = answers.true_classes(scene)
        for caption in captions:
            if named := answers.synonyms.mentions(tokenize(caption["text"])):
                rows.append((caption["score"], true.issuperset(named)))
    table = np.array(rows)
    bins = np.digitize(table[:, 0], [0.4, 0.5, 0.6, 0.7])
    groups = (table[bins == index] for index in np.unique(bins))
    return {"reliability": [[*(100 * own.mean(0)), len(own)] for own in groups]}


def _caption_figures(
    answers: Answers, scenes: list[Scene], said: list[list[dict]], options: Options
) -> dict:
    texts = [[caption["text"] for caption in captions] for captions in said]
    found = {
        "captions a photo": fmean(map(len, said)),
        "words": fmean(len(own[0].split()) for own in texts if own),
        "without a caption": sum(not own for own in said),
    }
    if answers.subjects:
        words = (answers.subjects[scene.file_name]["words"] for scene in scenes)
        return found | {
            "subject named": _share(map(_names_subject, ("".join(t[:1]) for t in texts), words))
        }
    predictions = [
        Prediction(
            scene.id,
            tuple(own),
            tuple(
                (tuple(g["span"]), tuple(v / SEEN_SIDE for v in g["box"]))
                for c in captions[:1]
                for g in c["groundings"]
            ),
        )
        for scene, own, captions in zip(scenes, texts, said, strict=True)
    ]
    scores = score(predictions, scenes, options).scores
    found |= {name: scores[name] for name in _SHOWN if name in scores}
    if options.synonyms and max(map(len, said)) > 1:
        truth = (
            [[r.text for r in s.references] for s in scenes],
            [[i.label for i in s.instances] for s in scenes],
        )
        later, whole = (
            chair([" ".join(own[i:]) for own in texts], *truth, options.synonyms) for i in (1, 0)
        )
        found |= {
            "chair_i of the later": later["chair_i"],
            "object_recall of all": whole["object_recall"],
            "later with a new node": _share(new for own in said for new in _boxes_a_new_node(own)),
        } | _reliability(answers, scenes, said)
    return found


def figures(part: str, answers: Answers, scenes: list[Scene], rows: list, options: Options) -> dict:
    if part == "about":
        found, wrongly = (
            _share(v for row in rows for v in row[kind].values()) for kind in ("present", "absent")
        )
        return {"found": found, "refused": 100 - wrongly}
    if part == "pointing":
        return {"named and boxed": _share(row for row in rows if row is not None)}
    if part == "swaps":
        kinds = ("swapped", "true")
        return {
            f"{k} flagged": _share(v for row in filter(None, rows) for v in row[k]) for k in kinds
        }
    return _caption_figures(answers, scenes, rows, options)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("dataset", choices=("subjects", "coco", "flickr8k", "rooms"))
    parser.add_argument("parts", nargs="+", choices=PARTS)
    parser.add_argument("--model", default="default")
    parser.add_argument("--split", default="test")
    parser.add_argument("--count", type=int, help="only the first photos, by their names' digests")
    arguments = parser.parse_args()
    logging.basicConfig(format="%(asctime)s %(message)s")
    logging.getLogger("scenecap").setLevel(logging.INFO)
    data, name, split, sources = (
        arguments.data,
        arguments.dataset,
        arguments.split,
        Sources(arguments.data),
    )
    captioner = Captioner(load_family(find_model(arguments.model), threads=1))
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
    found = {
        part: figures(part, answers, scenes, [row[part] for row in rows], options)
        for part in arguments.parts
    }
    text = json.dumps({"photos": len(scenes)} | found)
    print(json.dumps(json.loads(text, parse_float=lambda number: round(float(number), 1))))


if __name__ == "__main__":
    main()
