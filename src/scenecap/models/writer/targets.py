"""What a user has pointed at or asked about, as both witnesses see it."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit, softmax

from scenecap.graph.boxes import Box, box_iou
from scenecap.language.nouns import is_plural
from scenecap.language.people import is_person, presumes
from scenecap.language.things import Thing, find_things
from scenecap.language.wordnet import is_kind_of, is_noun, noun_lemma, nouns_match
from scenecap.models.evidence import LEAST_BOX, VOLUNTEERED, Evidence
from scenecap.models.named_graph import GraphNode, NamedGraph
from scenecap.models.writer.pretrained import NAME
from scenecap.models.writer.search import Start, search
from scenecap.models.writer.tree import Manner, Tree
from scenecap.models.writer.witness import answers, expected_names

FOUND = -0.5
"""The least sum of log-odds at which a noun that is asked about counts as found."""
_KIND_OF_PERSON = 1.5
"""The least answer of the writer for a "surgeon" or a "boy", whom the detector sees in anyone."""
_RIVAL = 1.5
"""An animal is not the one asked about if the writer's answer for another is this much higher."""
_FIRM = 1.5
"""An answer at which the writer is sure. A phrase may fall this far below its bare noun."""
_LABELS = 5
_DETECTED, _EXPECTED = 0.8, 0.4
"""The weights of the detector's logit for a name, and against the name that the writer would give
with no box at all: it calls a hat after the man who wears it."""
_RECOGNISED = 0.5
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


def _names(tree: Tree, evidence: Evidence, box: Box, patch: int) -> list[tuple[str, float]]:
    """A region's names, by the product of the detector's and the writer's probabilities."""
    sight, manner = evidence.sight, Manner(1.0, (box,))
    labels, by_label = sight.heads.labels, sight.label_logits(patch)
    (own,) = search(tree, [Start(NAME, manner, beam=3)], 4)
    written = {draft.text.lower().rstrip("."): draft.log_prob for draft in own}
    written = {name: value for name, value in written.items() if name and is_noun(name)}
    others = [labels.names[label] for label in np.argsort(-by_label)[:_LABELS]]
    if others := [name for name in others if name not in written]:
        led = search(tree, [Start(NAME, manner, name) for name in others], 1)
        for name, drafts in zip(others, led, strict=True):
            written[name] = drafts[0].opening_log_prob + drafts[0].log_prob if drafts else -20.0
    names = [name for name in written if not presumes(name)]
    detected = sight.name_logits(names, patch)
    own_words = np.array([written[name] for name in names]) - _EXPECTED * expected_names(
        tree, names
    )
    chances = softmax(_DETECTED * detected + own_words)
    return sorted(zip(names, chances.tolist(), strict=True), key=lambda pair: -pair[1])


def pointed_at(tree: Tree, evidence: Evidence, graph: NamedGraph, box: Box) -> Target | None:
    """A new node with the user's own box; None if nothing in it is recognised."""
    sight = evidence.sight
    patch = sight.patch_at(box)
    names = _names(tree, evidence, box, patch)[:3]
    there = expit(evidence.odds(name for name, _ in names) + VOLUNTEERED)
    logits = sight.logits([name for name, _ in names])
    # Stuff, such as a sky or a table top, has no box that fits a part of it.
    near = box_iou(box, sight.boxes)[0] > 0.1
    near[patch] = True
    for (name, _), presence, own in zip(names, there, logits, strict=True):
        if presence >= _RECOGNISED and own[near].max() >= _NOTHING:
            score = float(presence) * sum(p for other, p in names if nouns_match(other, name))
            if score >= LEAST_BOX:
                node = graph.add(GraphNode(patch, box, name, score, name))
                return Target(name, name, (node,), score)
    return None


def _as_thing(phrase: str) -> Thing:
    things = find_things(f"the {phrase}")
    name = things[0].name if things else noun_lemma(phrase)
    plural = things[0].plural if things else is_plural(phrase)
    return Thing((0, len(phrase)), name, phrase, plural, scenery=bool(things) and things[0].scenery)


def _is_another_animal(tree: Tree, evidence: Evidence, name: str, patch: int) -> bool:
    x1, y1, x2, y2 = evidence.sight.boxes[patch].tolist()
    (drafts,) = search(tree, [Start(NAME, Manner(0.5, ((x1, y1, x2, y2),)), beam=2)], 4)
    rivals = [draft.text.lower().rstrip(".") for draft in drafts[:2]]
    rivals = [r for r in rivals if r and is_kind_of(r, "animal") and not nouns_match(r, name)]
    evidence.odds(rivals)
    return any(evidence.answers[rival] > evidence.answers[name] + _RIVAL for rival in rivals)


def asked_about(tree: Tree, evidence: Evidence, graph: NamedGraph, phrase: str) -> Target | None:
    """The nodes that a noun or a noun phrase means; None if it is not there."""
    thing, sight = _as_thing(phrase), evidence.sight
    (odds,), name = evidence.odds([thing.name]), thing.name
    kind_of_person = is_person(name) and name != "person"
    # The writer overlooks small things, so the detector's own word counts once more.
    if odds + evidence.detector_odds(name) < FOUND or (
        kind_of_person and evidence.answers[name] < _KIND_OF_PERSON
    ):
        return None
    described = noun_lemma(phrase) != name and phrase != "people"
    (place,) = evidence.localiser.place(sight, [replace(thing, plural=thing.plural or described)])
    patches = list(place.patches)
    if described:  # The attribute picks among the things of that name, or none of them has it.
        words = noun_lemma(phrase)
        boxes = [(x1, y1, x2, y2) for x1, y1, x2, y2 in sight.boxes[patches].tolist()]
        own = np.array([answers(tree, [words], Manner(0.0, (box,)))[0] for box in boxes])
        worded, bare = sight.logits([words, name])[:, patches]
        fits = own + 2 * (worded - bare)
        if answers(tree, [words])[0] < min(evidence.answers[name], _FIRM) - _FIRM or fits.max() < 0:
            return None
        order = [index for index in np.argsort(-fits) if fits[index] >= 0]
        patches = [patches[index] for index in order[: None if thing.plural else 1]]
    if is_kind_of(name, "animal") and not is_person(name):  # noqa: SIM102
        if _is_another_animal(tree, evidence, name, patches[0]):
            return None
    score = float(expit(odds)) * place.chance
    nodes = tuple(dict.fromkeys(graph.node_for(patch, name, score) for patch in patches))
    return Target(name, phrase, nodes, score)
