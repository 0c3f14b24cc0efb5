"""The parts that a user chooses: by pointing at a box, or by asking about a noun."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from scenecap.captioning.evidence import LEAST_BOX
from scenecap.captioning.named_graph import GraphNode, NamedGraph
from scenecap.captioning.safety import presumes
from scenecap.captioning.verifier import Checker
from scenecap.graph.boxes import Box, box_iou
from scenecap.language.inflection import with_article
from scenecap.language.nouns import is_plural
from scenecap.language.things import Thing
from scenecap.language.wordnet import is_noun, noun_lemma, nouns_match
from scenecap.runtime.probabilities import softmax

_LABELS = 5
_DETECTED = 0.8
"""The weight of the detector's logit for a name, beside the language model's evidence."""
_NOTHING = -5.5
"""Below this zero-shot logit for its best name, a region shows no thing."""


@dataclass(frozen=True)
class Target:
    name: str
    """Singular, and without adjectives."""
    words: str
    """What a caption has to call it."""
    nodes: tuple[int, ...]
    score: float


def there_is(phrase: str) -> str:
    """The claim that asking about a noun phrase puts to the verifier."""
    return f"There {'are' if is_plural(phrase) else 'is'} {with_article(phrase)}."


def region_names(checker: Checker, box: Box) -> dict[str, float]:
    """The likeliest first, by the product of the detector's and the language model's evidence."""
    detections = checker.evidence.detections
    patch = detections.patch_at(box)
    labels = [
        detections.heads.labels.names[i]
        for i in np.argsort(-detections.label_logits(patch))[:_LABELS]
    ]
    written = checker.scorer.names(box, labels)
    names = [n for n in written if (n in labels or is_noun(n)) and not presumes(n)]
    if not names:
        return {}
    joint = softmax(_DETECTED * detections.name_logits(names, patch) + [written[n] for n in names])
    return {names[index]: float(joint[index]) for index in np.argsort(-joint)}


def pointed_at(checker: Checker, graph: NamedGraph, box: Box) -> Target | None:
    """A new node with the user's own box; None if nothing in it is recognised."""
    detections, names = checker.evidence.detections, region_names(checker, box)
    patch, best = detections.patch_at(box), list(names)[:3]
    # Stuff, such as a sky or a table top, has no box that fits a part of it.
    near = box_iou(box, detections.boxes)[0] > 0.1
    near[patch] = True
    for name, verdict in zip(best, checker([there_is(name) for name in best]), strict=True):
        score = verdict.score * sum(names[other] for other in best if nouns_match(other, name))
        seen = detections.logits([name])[0, near].max() >= _NOTHING
        if seen and score >= LEAST_BOX and not verdict.unsupported:
            node = graph.add(GraphNode(patch, box, noun_lemma(name), score, noun_lemma(name)))
            return Target(noun_lemma(name), name, (node,), score)
    return None


def asked_about(checker: Checker, graph: NamedGraph, phrases: Sequence[str]) -> list[Target | None]:
    """The nodes that each noun phrase means. It is not there if `ground` would flag it."""
    targets: list[Target | None] = []
    for phrase, verdict in zip(phrases, checker([*map(there_is, phrases)]), strict=True):
        thing = Thing((0, 0), noun_lemma(phrase), phrase, is_plural(phrase))
        found = next(iter(verdict.findings or checker.evidence.find([thing])))
        found = replace(found, presence=verdict.score)
        name, patches = found.thing.name, () if verdict.unsupported else found.place.patches
        nodes = tuple(dict.fromkeys(graph.node_for(patch, name, found.score) for patch in patches))
        targets.append(Target(name, phrase, nodes, found.score) if nodes else None)
    return targets
