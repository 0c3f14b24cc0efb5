"""What the verifier reads for each word: a language model's state, and the detector's evidence."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from scenecap.captioning.evidence import Evidence, Finding
from scenecap.graph.boxes import box_area, box_gap, box_intersection, box_iou
from scenecap.language.claims import Claims
from scenecap.language.grammar import COLOURS, closed_class
from scenecap.runtime.probabilities import log_softmax, logit
from scenecap.vlm.protocol import Reading

_OF_WORD, _OF_THING, _OF_PAIR = 17, 25, 7
FEATURES = _OF_WORD + _OF_THING + _OF_PAIR
_COLOURS = sorted(COLOURS)


@dataclass(frozen=True)
class Features:
    """The verifier's inputs for a sentence of W words."""

    states: np.ndarray
    """(W + 1, D) in fp16: each word's, and then the whole sentence's."""
    values: np.ndarray
    """(W, FEATURES)."""


def _of_thing(found: Finding, evidence: Evidence) -> list[float]:
    """Whether it is there, how many there are, where it is, and whether its adjectives fit."""
    thing, place, detections = found.thing, found.place, evidence.detections
    box = detections.boxes[place.patches[0]]
    named, worded = detections.logits([thing.name, thing.phrase])[:, place.patches[0]]
    instances = [*place.instances, *[0.0] * 7]
    count = thing.count or 1 + thing.plural
    return [
        1.0,
        *evidence.features([thing.name])[0],
        evidence.answers[thing.name],
        logit(np.clip(place.probability, 0.01, 0.99)),
        *instances[1:3],
        sum(instances),
        instances[count - 1],
        instances[count] * (thing.count is not None),
        thing.count or 0,
        thing.plural,
        thing.scenery,
        np.log(box_area(box) + 1e-3),
        *box,
        named,
        worded - named,
    ]


def _of_pair(first: Finding, second: Finding, evidence: Evidence) -> list[float]:
    a, b = evidence.detections.boxes[[first.place.patches[0], second.place.patches[0]]]
    shares = box_intersection(a, b)[0, 0] / (box_area([a, b]) + 1e-4)
    across, down = (b[:2] + b[2:] - a[:2] - a[2:]) / 2
    return [1.0, box_iou(a, b)[0, 0], *shares, box_gap(a, b), across, down]


def features_of(
    claims: Claims, reading: Reading, findings: Sequence[Finding], evidence: Evidence, given: bool
) -> Features:
    """A word has the features of the next thing named, or else of the last, and of how that thing
    lies to the one before it. `given` says that the sentence is not the shipped writer's own."""
    values = np.zeros((len(claims.words), FEATURES), np.float32)
    things = [_of_thing(found, evidence) for found in findings]
    pairs = [_of_pair(a, b, evidence) for a, b in pairwise(findings)]
    colours, states = evidence.detections.logits([f"{name} thing" for name in _COLOURS]), []
    for index, (row, (start, end)) in enumerate(zip(values, claims.words, strict=True)):
        word = claims.text[start:end].lower()
        tokens = np.flatnonzero((reading.spans[:, 1] > start) & (reading.spans[:, 0] < end))
        states.append(reading.states[tokens].mean(0))
        own, likeliest, entropy = reading.log_probs[tokens].T
        named = in_phrase = fit = 0.0
        if findings:
            at = min(sum(f.thing.span[1] <= start for f in findings), len(findings) - 1)
            thing, patch = findings[at].thing, findings[at].place.patches[0]
            named, in_phrase = thing.span[0] <= start < thing.span[1], word in thing.phrase.split()
            row[_OF_WORD:-_OF_PAIR] = things[at]
            row[-_OF_PAIR:] = pairs[at - 1] if at else 0
            if word in COLOURS:
                fit = log_softmax(4 * colours[:, patch])[_COLOURS.index(word)] + np.log(
                    len(COLOURS)
                )
        row[:_OF_WORD] = (
            *(max(own.sum(), -15), np.exp(own.sum()), max((own - likeliest).sum(), -12)),
            *(likeliest[0], entropy[0], min(len(tokens), 4), reading.agreement),
            *(min(index, 20), min(len(claims.words), 25), max(reading.log_probs[:, 0].mean(), -6)),
            *(given, named, in_phrase, fit),
            *(word in COLOURS, closed_class(word) == "NUM", closed_class(word) is None),
        )
    return Features(np.array([*states, reading.states[-1]], np.float16), values)
