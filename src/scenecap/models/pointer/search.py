"""Beam search over one photo, filtered by the detector's evidence."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import TypeAlias

import numpy as np

from scenecap.graph.scene_graph import SceneGraph
from scenecap.graph.subgraphs import expand
from scenecap.language.names import COPY_SINGULAR, NAME, UNKNOWN_NAME, NameVocabulary
from scenecap.language.vocabulary import END
from scenecap.models.config import Decoding
from scenecap.models.pointer.evidence import Evidence
from scenecap.models.pointer.hypotheses import Hypothesis, Rules
from scenecap.models.pointer.marks import next_marks
from scenecap.models.pointer.steps import Memory, Steps

_TRIED = 8
"""Candidates for each beam, since the rules refuse some."""
_REACH = 12.0
"""Candidates this far below the best are not even sorted."""
_UNNAMED_PROPOSAL = 8.0
_HOPELESS = 0.5
"""The search stops when every hypothesis is this far below the best finished one."""


Pairs: TypeAlias = dict[int, set[int]]
"""The tokens that have followed each token."""


def _pairs(sentences: Iterable[Sequence[int]], into: Pairs | None = None) -> Pairs:
    pairs = {} if into is None else into
    for tokens in sentences:
        for first, second in pairwise(tokens):
            pairs.setdefault(first, set()).add(second)
    return pairs


@dataclass
class _Beam:
    proposals: Sequence[int]
    proposed: np.ndarray
    """(N,) the proposals as a mask."""
    near: np.ndarray
    """(N,) the proposals' sub-graph."""
    hypotheses: list[Hypothesis] = field(default_factory=lambda: [Hypothesis()])
    finished: list[Hypothesis] = field(default_factory=list)
    fallbacks: list[Hypothesis] = field(default_factory=list)
    """Hypotheses that could have ended, in case all the others reach a dead end."""

    def best_first(self) -> list[Hypothesis]:
        return sorted(self.finished or self.fallbacks, key=lambda hypothesis: -hypothesis.value)


class Search:
    """The beam search of one photo. It never gives the same sentence twice."""

    def __init__(
        self,
        steps: Steps,
        vocabulary: NameVocabulary,
        graph: SceneGraph,
        evidence: Evidence,
        decoding: Decoding,
        seed: int,
    ) -> None:
        self._steps, self._vocabulary, self._graph = steps, vocabulary, graph
        self._evidence, self._decoding = evidence, decoding
        self._rules = Rules(vocabulary, evidence)
        self._rng = np.random.default_rng(seed)
        self._said: set[tuple[int, ...]] = set()

        allowed = evidence.strength.max(1) >= evidence.caution
        allowed[: UNKNOWN_NAME + 1] = False
        allowed[len(vocabulary.names) :] &= decoding.copy_labels
        plain = vocabulary.sayable(allowed)
        self._bias = np.where(np.concatenate([plain, allowed]), decoding.word_bonus, -np.inf)
        self._bias[END] = 0
        # Names come commonest first, and likelihood alone says little but "man" and "shirt".
        rarity = np.minimum(np.log1p(np.arange(len(allowed))) / np.log(100), 1.2)
        self._bias[len(plain) :] += decoding.name_bonus * evidence.scores.max(1) * rarity
        self._bias = self._bias.astype(np.float32)

    def _marks(self, beams: Sequence[_Beam]) -> np.ndarray:
        rows = [
            (hypothesis.nodes, beam.proposed, beam.near)
            for beam in beams
            for hypothesis in beam.hypotheses
        ]
        said, proposed, near = zip(*rows, strict=True)
        return next_marks(said, np.array(proposed), np.array(near))

    def _previous(self, hypothesis: Hypothesis) -> int:
        token = hypothesis.tokens[-1] if hypothesis.tokens else END
        first = len(self._vocabulary.plain)
        if token < len(self._vocabulary):
            return token
        return first + COPY_SINGULAR + self._evidence.plural[token - first]

    def _step(
        self, hypotheses: Sequence[Hypothesis], marks: np.ndarray, memory: Memory | None
    ) -> tuple[np.ndarray, np.ndarray, Memory]:
        """Log-probabilities (R, tokens), the pointer over nodes (R, N) and the LSTM's state."""
        found = self._steps.step(np.array(list(map(self._previous, hypotheses))), marks, memory)
        names = self._names(found.states, found.pointer * found.words[:, NAME, None])
        log_probs = np.concatenate([found.words, names], 1)
        np.log(np.add(log_probs, 1e-30, out=log_probs), out=log_probs)
        return log_probs, found.pointer[:, 1:], (found.hidden, found.cell)

    def _names(self, states: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Each name's probability (R, names), given that (R, S) of naming each slot next.

        Unlikely slots are passed over, as naming one is the costliest part of a step.
        """
        names = np.zeros((len(weights), len(self._evidence.names)), np.float32)
        rows, slots = np.nonzero(weights >= np.maximum(weights.max(1, keepdims=True) / 16, 1e-3))
        if len(rows):
            probabilities = self._steps.names(states[rows], slots) * weights[rows, slots, None]
            # Not a matrix product: BLAS's threads would spin on, and slow the next photo.
            for row, own in zip(rows.tolist(), probabilities, strict=True):
                names[row, : len(own)] += own
            copied = probabilities[:, :UNKNOWN_NAME] * (slots > 0)[:, None]
            np.add.at(names, (rows[:, None], self._evidence.copies[slots - 1]), copied)
        return names

    def _candidates(self, values: np.ndarray) -> list[int]:
        """Flat indices into values (R, tokens), in the order in which to try them."""
        decoding, flat = self._decoding, values.ravel()
        count = _TRIED * max(decoding.beam, decoding.top_k)
        best = np.flatnonzero(flat > -np.inf if decoding.top_k else flat > flat.max() - _REACH)
        if len(best) > count:
            best = best[np.argpartition(-flat[best], count - 1)[:count]]
        best = best[np.argsort(-flat[best], kind="stable")]
        if decoding.top_k:  # Gumbel noise turns the order of the K likeliest into a draw.
            likeliest = best[: decoding.top_k]
            noisy = flat[likeliest] / decoding.temperature + self._rng.gumbel(size=len(likeliest))
            best[: decoding.top_k] = likeliest[np.argsort(-noisy)]
        return [int(index) for index in best]

    def _advance(
        self, beam: _Beam, log_probs: np.ndarray, pointer: np.ndarray, others: Pairs
    ) -> list[int]:
        """Extend a beam by one token. Returns the parent of each new hypothesis."""
        decoding, rules, hypotheses = self._decoding, self._rules, beam.hypotheses
        so_far = np.array([[hypothesis.value] for hypothesis in hypotheses], np.float32)
        values = log_probs + self._bias + so_far
        for row, hypothesis, ending in zip(
            values, hypotheses, log_probs[:, END].tolist(), strict=True
        ):
            if hypothesis.tokens and hypothesis.tokens[-1] in others:
                row[list(others[hypothesis.tokens[-1]])] -= decoding.variety
            row[END] -= _UNNAMED_PROPOSAL * len(set(beam.proposals) - set(hypothesis.named))
            if rules.may_end(hypothesis, self._said):
                beam.fallbacks.append(hypothesis.scored(ending, row[END]))
        length = len(hypotheses[0].tokens)
        if length == decoding.max_words:
            values[:, END + 1 :] = -np.inf

        beam.hypotheses, parents = [], []
        for index in self._candidates(values):
            parent, token = divmod(index, values.shape[1])
            hypothesis = hypotheses[parent]
            scored = hypothesis.scored(
                float(log_probs[parent, token]), float(values[parent, token])
            )
            if token == END:
                beam.finished += [scored] if rules.may_end(hypothesis, self._said) else []
            elif (longer := rules.extend(scored, token, pointer[parent])) and (
                length + 1 < decoding.max_words or rules.may_end(longer, self._said)
            ):
                beam.hypotheses.append(longer)
                parents.append(parent)
            if len(parents) == decoding.beam or (decoding.top_k and beam.finished):
                break
        best = max((hypothesis.value for hypothesis in beam.finished), default=-np.inf)
        if beam.hypotheses and beam.hypotheses[0].value < best - _HOPELESS:
            beam.hypotheses, parents = [], []
        return parents

    def sentences(self, proposals: Sequence[Sequence[int]]) -> list[Hypothesis | None]:
        """A new sentence about each set of proposed nodes; about the whole photo for an empty set.

        They are decoded as one batch. Each avoids the word pairs of the beams before it.
        """
        nodes = np.arange(len(self._graph.objects))
        masks = ((own, np.isin(nodes, own)) for own in proposals)
        beams = [_Beam(own, mask, expand(self._graph, mask)) for own, mask in masks]
        state = None
        while hypotheses := [hypothesis for beam in beams for hypothesis in beam.hypotheses]:
            log_probs, pointer, state = self._step(hypotheses, self._marks(beams), state)
            others, parents, start = _pairs(self._said), list[int](), 0
            for beam in beams:
                if beam.hypotheses:
                    rows = slice(start, start + len(beam.hypotheses))
                    own = self._advance(beam, log_probs[rows], pointer[rows], others)
                    parents += [start + parent for parent in own]
                    start = rows.stop
                leading = beam.hypotheses[:1] or beam.best_first()[:1]
                _pairs([hypothesis.tokens for hypothesis in leading], others)
            state = state[0][parents], state[1][parents]

        chosen = []
        for beam in beams:
            chosen.append(next((h for h in beam.best_first() if h.tokens not in self._said), None))
            self._said.update(hypothesis.tokens for hypothesis in chosen[-1:] if hypothesis)
        return chosen
