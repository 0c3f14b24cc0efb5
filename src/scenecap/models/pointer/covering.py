"""Several captions that cover a scene: one of the whole, then each about something not yet said."""

import math
from collections.abc import Sequence
from functools import lru_cache
from statistics import fmean

import numpy as np

from scenecap.captioning.description import SceneCaption, SceneGrounding
from scenecap.graph.boxes import enclosing_box
from scenecap.graph.scene_graph import SceneGraph
from scenecap.language.punctuation import punctuate
from scenecap.language.support import is_part, is_setting
from scenecap.language.vocabulary import write_sentence
from scenecap.language.wordnet import is_kind_of
from scenecap.models.config import Decoding
from scenecap.models.pointer.evidence import Evidence, Lexicon
from scenecap.models.pointer.hypotheses import Hypothesis
from scenecap.models.pointer.int8_steps import Int8Network, Int8Steps
from scenecap.models.pointer.network import PointerNetwork
from scenecap.models.pointer.search import Search
from scenecap.models.pointer.steps import TorchSteps

_ROUNDS = 4
"""The first caption, the others, and two more tries for any that failed or repeated."""
_BACKDROP = 0.25
_FAMILY_SAID = 0.15
"""Scales a node's claim to the next caption if another of its family has been named."""


def _caption(
    hypothesis: Hypothesis, proposals: Sequence[int], plain: Sequence[str], evidence: Evidence
) -> SceneCaption:
    words = [
        plain[t] if t < len(plain) else evidence.names[t - len(plain)] for t in hypothesis.tokens
    ]
    written = punctuate(words, [bool(nodes) for nodes in hypothesis.nodes])
    text, spans = write_sentence([word for word, _ in written])
    groundings = []
    for (name, position), (start, end) in zip(written, spans, strict=True):
        if position is not None and (nodes := hypothesis.nodes[position]):
            head = name.rpartition(" ")[2]
            # The head stands for "tennis player", but not for "hot dog".
            start = end - len(head) if is_kind_of(name, head) else start
            box = enclosing_box(evidence.objects.boxes[list(nodes)].tolist())
            score = float(
                evidence.scores[hypothesis.tokens[position] - len(plain), list(nodes)].mean()
            )
            groundings.append(SceneGrounding(text[start:end], (start, end), nodes, box, score))
    fluency = math.exp(hypothesis.log_prob / (len(hypothesis.tokens) + 1))
    score = math.sqrt(fluency) * fmean(grounding.score for grounding in groundings)
    return SceneCaption(
        text, score, tuple(sorted({*proposals, *hypothesis.named})), tuple(groundings)
    )


@lru_cache(1 << 12)
def _interest(label: str) -> float:
    """A mere part is no subject for a caption, and things come before clothes and settings."""
    if is_part(label):
        return 0.0
    return _BACKDROP if is_setting(label) or is_kind_of(label, "clothing") else 1.0


def next_proposal(evidence: Evidence, covered: Sequence[int]) -> list[int]:
    """The surest and most salient node that no caption has been about, if any is left."""
    objects = evidence.objects
    claim = objects.scores * np.sqrt(objects.salience + 0.02) * (objects.scores >= evidence.caution)
    claim[np.isin(evidence.families, evidence.families[list(covered)])] *= _FAMILY_SAID
    claim[list(covered)] = 0
    claim *= [_interest(evidence.names[label]) for label in evidence.copies[:, 0]]
    return [int(claim.argmax())] if claim.any() else []


def describe(
    network: PointerNetwork | Int8Network,
    lexicon: Lexicon,
    graph: SceneGraph,
    n: int,
    decoding: Decoding,
    seed: int,
    pointed: Sequence[int] = (),
) -> list[SceneCaption]:
    """Up to n captions in the order of their making; none if no node is evidence for a name."""
    evidence = Evidence(lexicon, graph.objects, decoding.caution, pointed)
    if not pointed and graph.objects.scores.max() < decoding.caution:
        return []
    steps = (
        Int8Steps(network, graph)
        if isinstance(network, Int8Network)
        else TorchSteps(network, graph)
    )
    search = Search(steps, lexicon.vocabulary, graph, evidence, decoding, seed)
    captions: dict[str, SceneCaption] = {}
    covered: list[int] = []
    for attempt in range(_ROUNDS):
        wanted = []
        # Without a pointed-at node, the first caption decides what is left for the others.
        for _ in range(n - len(captions) if captions or pointed else 1):
            proposals = next_proposal(evidence, covered) if attempt and decoding.cover else []
            wanted.append(list(pointed) or proposals)
            covered += proposals
        for proposals, hypothesis in zip(wanted, search.sentences(wanted), strict=True):
            if hypothesis:
                covered += hypothesis.named
                caption = _caption(hypothesis, proposals, lexicon.vocabulary.plain, evidence)
                captions.setdefault(caption.text, caption)
        if len(captions) == n:
            break
    return list(captions.values())
