"""Attributes and triples between detected nodes, read from captions and from VRD."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from scenecap.datasets.scenes import Scene
from scenecap.files.text import read_json
from scenecap.graph.boxes import box_iou
from scenecap.graph.scene_graph import Objects, without_doubt
from scenecap.language.parser import parse_tokens
from scenecap.language.vocabulary import caption_words
from scenecap.language.wordnet import verb_lemma
from scenecap.vision.backbone import FEATURE_SIZE
from scripts.heads.labels import LabelSet
from scripts.heads.targets import Target

_FILLERS = frozenset({"a", "an", "the", "is", "are"})
_MIN_TRIPLES = 150


@dataclass(frozen=True)
class Facts:
    """What people said about one scene's nodes. A fact stated twice is listed twice."""

    objects: Objects
    attributes: list[tuple[int, str]]
    triples: list[tuple[int, str, int]]


def caption_facts(scene: Scene, targets: Sequence[Target], objects: Objects) -> Facts:
    """Two nouns of a caption give a triple where the boxes of both meet a node at IoU > 0.5."""
    nodes: dict[tuple[int, int], list[int]] = {}
    overlap = box_iou([target.box for target in targets], objects.boxes)
    for target, fits in zip(targets, overlap, strict=True):
        for mention in target.mentions if fits.max() > 0.5 else ():
            node = np.where(fits > 0.5, fits + objects.salience / 4, 0).argmax()
            nodes.setdefault(mention, []).append(int(node))

    distance = np.abs(objects.boxes[:, None] - objects.boxes).sum(-1)
    facts = Facts(objects, [], [])
    for caption, reference in enumerate(scene.references):
        graph = parse_tokens(caption_words(reference.text))
        meant = [nodes.get((caption, mention.head), []) for mention in graph.objects]
        facts.attributes.extend((n, word) for index, word in graph.attributes for n in meant[index])
        for first, predicate, second in graph.relations:
            for subject in meant[first][:3]:
                # In "men wearing hats", each man wears the nearest hat only.
                if others := [node for node in meant[second] if node != subject]:
                    nearest = others[distance[subject, others].argmin()]
                    facts.triples.append((subject, predicate, nearest))
    return facts


def vrd_facts(folder: Path, split: str, labels: LabelSet) -> list[Facts]:
    """VRD's triples over its own boxes and labels. Without its photos, the features are zero."""
    names, predicates = read_json(folder / "objects.json"), read_json(folder / "predicates.json")
    sizes = read_json(folder / f"{split}_image_metadata.json.xz")
    found = []
    for photo, rows in read_json(folder / f"annotations_{split}.json.xz").items():
        if not rows or photo not in sizes:
            continue
        nodes: dict[tuple[int, ...], int] = {}
        triples = []
        for row in rows:
            ends = [(row[end]["category"], *row[end]["bbox"]) for end in ("subject", "object")]
            subject, target = (nodes.setdefault(end, len(nodes)) for end in ends)
            triples.append((subject, predicates[row["predicate"]], target))
        table = np.array(list(nodes))
        # VRD's order is ymin, ymax, xmin, xmax.
        boxes = table[:, [3, 1, 4, 2]] / ([sizes[photo]["width"], sizes[photo]["height"]] * 2)
        indices = np.array([labels.find(names[category]) for category in table[:, 0]], int)
        features = np.zeros((len(table), FEATURE_SIZE), np.float16)
        scores, salience = np.full(len(table), 0.7), np.full(len(table), 0.3)
        objects = Objects(boxes, features, indices, scores, salience, *without_doubt(indices))
        found.append(Facts(objects, [], triples))
    return found


def _lemma(predicate: str) -> str:
    words = [word for word in predicate.split() if word not in _FILLERS] or [predicate]
    return " ".join([words[0] if words[0] == "left" else verb_lemma(words[0]), *words[1:]])


class Predicates:
    """Visual Genome's predicates with their aliases, then others that the triples often use."""

    def __init__(self, aliases: Iterable[str], used: Iterable[str], words: Iterable[str]) -> None:
        """`aliases` has a comma-separated line per predicate; `words` shows verbs' -ing forms."""
        self.names: list[str] = []
        self._indices: dict[str, int] = {}
        for line in aliases:
            self._add(line.split(",")[0], line.split(","))
        gerunds = Counter(word for word in words if word.endswith("ing")).most_common()
        gerund = {verb_lemma(word): word for word, _ in reversed(gerunds)}
        for lemma, count in Counter(map(_lemma, used)).most_common():
            if count >= _MIN_TRIPLES and lemma not in self._indices:
                verb, *rest = lemma.split()
                self._add(" ".join([gerund.get(verb, verb), *rest]), [lemma])

    def _add(self, name: str, aliases: list[str]) -> None:
        for alias in aliases:
            self._indices.setdefault(_lemma(alias), len(self.names))
        self.names.append(name)

    def find(self, predicate: str) -> int | None:
        """A rare "crouch behind" counts as "behind"."""
        lemma = _lemma(predicate)
        return self._indices.get(lemma, self._indices.get(lemma.partition(" ")[2]))

    def rows(self, facts: Facts) -> np.ndarray:
        """(E, 3) the scene's triples that have a known predicate."""
        rows = [(a, self.find(predicate), b) for a, predicate, b in facts.triples]
        return np.array([row for row in rows if row[1] is not None], int).reshape(-1, 3)
