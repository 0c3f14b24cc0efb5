"""From each photo's answers to a part's figures."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np
from scipy.stats import mannwhitneyu

from experiments.reliability import Curve, binned
from experiments.writer.answers import Answers
from scenecap.datasets.features import SEEN_SIDE
from scenecap.datasets.scenes import Scene
from scenecap.evaluation.gvd import place_words
from scenecap.evaluation.options import Options
from scenecap.evaluation.predictions import Prediction
from scenecap.evaluation.scoring import score
from scenecap.graph.boxes import Box, box_iou, scale_box
from scenecap.language.inflection import plural
from scenecap.language.tokens import tokenize
from scenecap.metrics.chair import chair

_SHOWN = ("cider", "f1_all", "f1_loc", "boxes_right", "chair_i", "object_recall", "div2")
Said = list[list[dict]]


def _share(flags: Iterable[bool]) -> float:
    return 100 * fmean(flags)


def auc(true: Sequence[float], false: Sequence[float]) -> float:
    """How often a true sentence outscores a false one, in percent."""
    return 100 * mannwhitneyu(true, false).statistic / len(true) / len(false)


def edit_figures(edits: list[dict]) -> dict:
    def of(own: list[dict]) -> dict:
        true, false = ([edit[key] for edit in own] for key in ("true", "false"))
        flagged = [edit for edit in own if edit["false"]["unsupported"]]
        tenth = np.quantile([caption["score"] for caption in true], 0.1)
        return {
            "pairs": len(own),
            "auc": auc([c["score"] for c in true], [c["score"] for c in false]),
            "true flagged": _share(bool(c["unsupported"]) for c in true),
            "false flagged": 100 * len(flagged) / len(own),
            "false below nine in ten true": _share(c["score"] < tenth for c in false),
            "of those, as its kind": _share(
                [e["kind"] in (u["kind"] for u in e["false"]["unsupported"]) for e in flagged]
                or [0]
            ),
        }

    kinds = sorted({edit["kind"] for edit in edits})
    return {"all": of(edits)} | {k: of([e for e in edits if e["kind"] == k]) for k in kinds}


def _box(grounding: dict) -> Box:
    return scale_box(grounding["box"], 1 / SEEN_SIDE, 1 / SEEN_SIDE)


def _names_subject(text: str, words: list[str]) -> bool:
    forms = "|".join(re.escape(form) for word in words for form in (word, plural(word)))
    return bool(re.search(rf"\b({forms})(e?s)?\b", text.lower()))


def _boxes_a_new_node(captions: list[dict]) -> list[bool]:
    nodes = [{node for g in caption["groundings"] for node in g["members"]} for caption in captions]
    return [bool(own.difference(*nodes[:index])) for index, own in enumerate(nodes)][1:]


def _by_token(caption: dict) -> list[Box | None]:
    boxes: list[Box | None] = []
    for word in re.finditer(r"\S+", caption["text"]):
        own = (g for g in caption["groundings"] if g["span"][0] < word.end() <= g["span"][1])
        boxes += [next(map(_box, own), None)] * len(tokenize(word[0]))
    return boxes


@dataclass(frozen=True)
class Figures:
    answers: Answers
    scenes: list[Scene]
    options: Options

    def of(self, part: str, rows: list) -> dict:
        if part == "about":
            present, absent = (
                [found for row in rows for found in row[kind].values()]
                for kind in ("present", "absent")
            )
            return {"found": _share(present), "refused": 100 - _share(absent)}
        if part == "pointing":
            return {"named and boxed": _share(row for row in rows if row is not None)}
        if part == "edits":
            return edit_figures([edit for row in rows for edit in row])
        if part == "candidates":
            return {"sentences": sum(map(len, rows))}
        return self._grd(rows) if part == "references" else self._captions(rows)

    def _grd(self, said: Said) -> dict:
        predictions = [
            Prediction(scene.id, grd=place_words(scene, list(map(_by_token, captions))))
            for scene, captions in zip(self.scenes, said, strict=True)
        ]
        return {"grd": score(predictions, self.scenes, self.options).scores["grd"]}

    def _captions(self, said: Said) -> dict:
        texts = [[caption["text"] for caption in captions] for captions in said]
        found = {
            "captions a photo": fmean(map(len, said)),
            "words": fmean(len(own[0].split()) for own in texts if own),
            "without a caption": sum(not own for own in said),
        }
        if subjects := self.answers.subjects:
            words = (subjects[scene.file_name]["words"] for scene in self.scenes)
            named = map(_names_subject, ("".join(own[:1]) for own in texts), words)
            return found | {"subject named": _share(named)}
        predictions = [
            Prediction(
                scene.id,
                tuple(own),
                tuple((tuple(g["span"]), _box(g)) for c in captions[:1] for g in c["groundings"]),
            )
            for scene, own, captions in zip(self.scenes, texts, said, strict=True)
        ]
        scores = score(predictions, self.scenes, self.options).scores
        found |= {name: scores[name] for name in _SHOWN if name in scores}
        if self.options.synonyms and max(map(len, said)) > 1:
            truth = (
                [[r.text for r in scene.references] for scene in self.scenes],
                [[i.label for i in scene.instances] for scene in self.scenes],
            )
            later, whole = (
                chair([" ".join(own[first:]) for own in texts], *truth, self.options.synonyms)
                for first in (1, 0)
            )
            found |= {
                "chair_i of the later": later["chair_i"],
                "chair_i of all": whole["chair_i"],
                "object_recall of all": whole["object_recall"],
                "later with a new node": _share(n for own in said for n in _boxes_a_new_node(own)),
                "nouns": self._reliability(said),
            }
        return found

    def _reliability(self, said: Said) -> Curve:
        """Whether a singular noun of a COCO class has the right box, by its score."""
        synonyms, nouns = self.answers.synonyms, []
        for scene, own in zip(self.scenes, said, strict=True):
            groundings = (g for c in own for g in c["groundings"] if len(g["members"]) == 1)
            once = {(g["node"], synonyms.label(g["word"].lower())): g for g in groundings}
            for (_, name), noun in once.items():
                if name:
                    boxes = [i.box for i in scene.instances if synonyms.label(i.label) == name]
                    nouns.append((noun["score"], box_iou(_box(noun), boxes).max(initial=0) >= 0.5))
        return binned(nouns)
