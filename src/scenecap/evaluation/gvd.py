"""Scenes and predictions in the terms of GVD's scorer, and the files that it reads.

A word's index is its place in `text.split()`. Boxes are in the Entities files' own pixels, which
count from 1 and include both ends.
"""

import json
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from scenecap.datasets.scenes import Phrase, Scene
from scenecap.errors import DataError, quoted
from scenecap.evaluation.matching import Item
from scenecap.evaluation.predictions import Placed, Prediction
from scenecap.files.writing import replacing
from scenecap.graph.boxes import Box, enclosing_box, scale_box
from scenecap.language.tokens import tokenize
from scenecap.metrics.grounding import GroundedReference, Mention
from scenecap.metrics.objects import EntityClasses

_NOMINAL_SIZE = (1000, 1000)
# Outside every photo: the format has no way to say that a word has no box.
_NO_BOX = (-1, -1, -1, -1)


def _pixels(box: Box, scene: Scene) -> Box:
    x1, y1, x2, y2 = (round(x, 4) for x in scale_box(box, *(scene.size or _NOMINAL_SIZE)))
    return min(x1 + 1, x2), min(y1 + 1, y2), x2, y2


def _bare(word: str) -> str:
    """The word without case, punctuation or clitic; empty if nothing else is left."""
    return next((token for token in tokenize(word) if token[0].isalnum()), "")


def phrase_head(phrase: Phrase, words: Sequence[str]) -> tuple[int, str]:
    """The index and bare form of a phrase's last word, which is the one that gets the box."""
    backwards = ((i, _bare(words[i])) for i in reversed(range(phrase.start, phrase.end)))
    return next(((index, word) for index, word in backwards if word), (phrase.start, ""))


def grounded_references(scene: Scene, classes: EntityClasses) -> list[GroundedReference]:
    """Each reference's boxed words. A phrase with several boxes gets the one box around them."""
    found = []
    for reference in scene.references:
        words, mentions = reference.text.split(), {}
        for phrase in reference.phrases:
            index, head = phrase_head(phrase, words)
            if phrase.boxes and (label := classes.label(head)):
                mentions[index] = Mention(label, index, _pixels(enclosing_box(phrase.boxes), scene))
        others = [_bare(word) for index, word in enumerate(words) if index not in mentions]
        unboxed = frozenset(classes.mentions(others))
        found.append(GroundedReference(tuple(mentions.values()), unboxed))
    return found


def generated_mentions(
    prediction: Prediction | None, scene: Scene, classes: EntityClasses
) -> Sequence[Mention] | None:
    """Every word of the first caption that names a class, with the box of its grounding if any."""
    if prediction is None:
        return None
    if prediction.mentions is not None:
        return prediction.mentions
    mentions = []
    for index, word in enumerate(re.finditer(r"\S+", next(iter(prediction.captions or ()), ""))):
        if label := classes.label(_bare(word[0])):
            boxes = (
                _pixels(box, scene)
                for (start, end), box in prediction.groundings or ()
                if start < word.end() and word.start() < end
            )
            mentions.append(Mention(label, index, next(boxes, None)))
    return mentions


def place_words(scene: Scene, boxes: Sequence[Sequence[Box | None]]) -> Placed:
    """`Prediction.att` or `.grd` from the boxes that a model chose while reading the references.

    `boxes[r][t]`, as shares of the photo, belongs to token t of `tokenize(references[r].text)`.
    A row may stop early, as it does where the model cuts a long caption; the rest are misses.
    """
    placed = []
    for reference, row in zip(scene.references, boxes, strict=True):
        owners = [i for i, word in enumerate(reference.text.split()) for _ in tokenize(word)]
        if len(row) > len(owners):
            raise ValueError(
                f"{len(row)} boxes for the {len(owners)} tokens of {quoted(reference.text)}"
            )
        pairs = list(zip(owners, row, strict=False))
        placed.append({index: _pixels(box, scene) for index, box in pairs[::-1] if box is not None})
    return tuple(placed)


def _entry(mentions: Iterable[Mention], fields: tuple[str, str, str]) -> dict[str, list[Any]]:
    rows = [(m.label, m.index, m.box or _NO_BOX) for m in mentions]
    return {field: [row[column] for row in rows] for column, field in enumerate(fields)}


def write_gvd(folder: Path, items: Sequence[Item], classes: EntityClasses, split: str) -> None:
    """The reference, split and submission files for GVD's own scorer."""
    ours = ("clss", "idx_in_sent", "bbox")
    theirs = ("process_clss", "process_idx", "process_bnd_box")
    annotations = []
    results: dict[str, dict[str, Any]] = {"submission": {}, "att": {}, "grd": {}}
    for item in items:
        scene, prediction = item.scene, item.prediction
        references = grounded_references(scene, classes)
        captions = [
            {"tokens": reference.text.split(), **_entry(grounded.mentions, theirs)}
            for reference, grounded in zip(scene.references, references, strict=True)
        ]
        photo_id = int(scene.id) if re.fullmatch("[1-9][0-9]*", scene.id) else scene.id
        annotations.append({"image_id": photo_id, "captions": captions})
        if prediction is None:
            continue
        if prediction.captions is not None or prediction.mentions is not None:
            said = generated_mentions(prediction, scene, classes) or ()
            results["submission"][scene.id] = [_entry(said, ours)]
        for name, placed in (("att", prediction.att), ("grd", prediction.grd)):
            for boxes, reference in zip(placed or (), references, strict=False):
                chosen = (Mention(m.label, m.index, boxes.get(m.index)) for m in reference.mentions)
                results[name].setdefault(scene.id, []).append(_entry(chosen, ours))
    documents: dict[str, Any] = {name: {"results": r} for name, r in results.items() if r}
    documents["reference"] = {"annotations": annotations}
    documents["split_ids"] = {split: [item.scene.id for item in items]}
    try:
        for name, document in documents.items():
            with replacing(folder / f"{name}.json") as scratch:
                scratch.write_text(json.dumps(document))
    except OSError as error:
        raise DataError(f"cannot write to {folder}: {error.strerror}") from error
