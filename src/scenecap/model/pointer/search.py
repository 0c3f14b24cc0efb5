"""Evidence-gated beam search over one photo."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor

from scenecap.graph.scene_graph import SceneGraph
from scenecap.graph.subgraphs import expand
from scenecap.language.names import COPY_SINGULAR, NAME, UNKNOWN_NAME, NameVocabulary
from scenecap.language.vocabulary import END, UNKNOWN
from scenecap.model.config import Decoding
from scenecap.model.pointer.attention import Layout
from scenecap.model.pointer.drafts import Draft, Rules
from scenecap.model.pointer.evidence import Evidence
from scenecap.model.pointer.network import (
    JUST_NAMED,
    MARKS,
    NAMED,
    NEAR,
    WANTED,
    PointerNetwork,
    State,
)

_TRIED = 8
"""Candidates for each beam, since the rules refuse some."""
_UNNAMED_SEED = 8.0
_HOPELESS = 0.5
"""The search stops when every draft is this far below the best finished one."""


class Search:
    """Each call of `sentence` gives one that the earlier calls did not."""

    @torch.no_grad()
    def __init__(
        self,
        network: PointerNetwork,
        vocabulary: NameVocabulary,
        graph: SceneGraph,
        evidence: Evidence,
        decoding: Decoding,
        seed: int,
    ) -> None:
        self._network, self._vocabulary, self._graph = network, vocabulary, graph
        self._evidence, self._decoding = evidence, decoding
        self._scenes, self._rules = network.encode([graph]), Rules(vocabulary, evidence)
        self._rng = np.random.default_rng(seed)
        self._said: set[tuple[int, ...]] = set()
        self._followers: dict[int, list[int]] = defaultdict(list)

        strongest = evidence.strength.max(1)
        allowed = strongest >= evidence.caution
        allowed[: UNKNOWN_NAME + 1] = False
        allowed[len(vocabulary.names) :] &= decoding.copy_labels
        plain = np.ones(network.plain, bool)
        plain[list(vocabulary.mostly_names)] = allowed[list(vocabulary.mostly_names.values())]
        plain[[UNKNOWN, NAME]] = False
        self._bias = np.where(np.concatenate([plain, allowed]), decoding.word_bonus, -np.inf)
        self._bias[END] = 0
        self._bias[network.plain :] += decoding.name_bonus * (2 * strongest - 1)

    def _marks(self, drafts: Sequence[Draft], seeds: np.ndarray, near: np.ndarray) -> Tensor:
        marks = np.zeros((1, len(drafts), len(seeds) + 1, MARKS), np.float32)
        for nodes, draft in zip(marks[0, :, 1:], drafts, strict=True):
            nodes[:, WANTED], nodes[:, NEAR] = seeds, near
            if named := draft.named:
                nodes[named, WANTED], nodes[named, NAMED] = 0, 1
                nodes[list(draft.nodes[-1]), JUST_NAMED] = 1
        return torch.from_numpy(marks).to(self._network.device)

    def _previous(self, draft: Draft) -> int:
        token, first = draft.tokens[-1] if draft.tokens else END, self._network.plain
        if token < len(self._vocabulary):
            return token
        return first + COPY_SINGULAR + self._evidence.plural[token - first]

    def _step(
        self, drafts: Sequence[Draft], marks: Tensor, state: State | None
    ) -> tuple[np.ndarray, np.ndarray, State]:
        """Log-probabilities (R, tokens), the pointer over nodes (R, N) and the LSTM's state."""
        network, scenes, count = self._network, self._scenes, len(drafts)
        layout = Layout(torch.arange(count), (1, count))
        previous = torch.tensor([self._previous(draft) for draft in drafts], device=network.device)
        inputs = network.inputs(scenes, previous, layout, marks)
        state = network.advance(network.gates(inputs), state)
        states = network.read(scenes, inputs, state[0], layout, marks)
        words = network.word_logits(states).softmax(1).cpu().numpy()
        pointer = network.slot_logits(scenes, states, layout, marks).softmax(1).cpu().numpy()
        names = self._names(states, pointer * words[:, NAME, None])
        return np.log(np.concatenate([words, names], 1) + 1e-30), pointer[:, 1:], state

    def _names(self, states: Tensor, weights: np.ndarray) -> np.ndarray:
        """Each name's probability (R, names), given that (R, S) of naming each slot next.

        Unlikely slots are passed over, as naming one is the dearest part of a step.
        """
        names = np.zeros((len(weights), len(self._evidence.names)), np.float32)
        rows, slots = np.nonzero(weights >= np.maximum(weights.max(1, keepdims=True) / 16, 1e-3))
        if len(rows):
            logits = self._network.name_logits(states[rows], self._scenes.slots[0, slots])
            weighted = logits.softmax(1).cpu().numpy() * weights[rows, slots, None]
            for row, slot, chances in zip(rows, slots, weighted, strict=True):
                names[row, : len(chances)] += chances
                if slot:
                    np.add.at(names[row], self._evidence.copies[slot - 1], chances[:UNKNOWN_NAME])
        return names

    def _candidates(self, values: np.ndarray) -> list[int]:
        """Flat indices into values (R, tokens), in the order in which to try them."""
        decoding, flat = self._decoding, values.ravel()
        count = min(_TRIED * max(decoding.beam, decoding.top_k), len(flat))
        best = np.argpartition(-flat, count - 1)[:count]
        best = best[np.argsort(-flat[best], kind="stable")]
        if decoding.top_k:  # Gumbel noise turns the order of the K likeliest into a draw.
            likeliest = best[: decoding.top_k]
            noisy = flat[likeliest] / decoding.temperature + self._rng.gumbel(size=len(likeliest))
            best[: decoding.top_k] = likeliest[np.argsort(-noisy)]
        return [int(index) for index in best if flat[index] > -np.inf]

    @torch.no_grad()
    def sentence(self, seeds: Sequence[int] = ()) -> Draft | None:
        """The best new sentence about the seed nodes, or about the whole photo without any."""
        decoding, wanted = self._decoding, np.isin(np.arange(len(self._graph.objects)), seeds)
        near = expand(self._graph, wanted)
        drafts, state = [Draft()], None
        finished: list[Draft] = []
        unfinished: list[Draft] = []  # These could have ended, should every beam reach a dead end.
        for step in range(decoding.max_words + 1):
            log_probs, pointer, state = self._step(drafts, self._marks(drafts, wanted, near), state)
            values = log_probs + self._bias + [[draft.value] for draft in drafts]
            for row, draft, ending in zip(values, drafts, log_probs[:, END].tolist(), strict=True):
                if draft.tokens:
                    row[self._followers[draft.tokens[-1]]] -= decoding.variety
                row[END] -= _UNNAMED_SEED * len(set(seeds) - set(draft.named))
                if self._rules.may_end(draft, self._said):
                    unfinished.append(
                        replace(draft, log_prob=draft.log_prob + ending, value=row[END])
                    )
            if step == decoding.max_words:
                values[:, END + 1 :] = -np.inf

            extended, parents = list[Draft](), []
            for index in self._candidates(values):
                parent, token = divmod(index, values.shape[1])
                draft = drafts[parent]
                scored = replace(
                    draft,
                    log_prob=draft.log_prob + float(log_probs[parent, token]),
                    value=float(values[parent, token]),
                )
                if token == END:
                    finished += [scored] if self._rules.may_end(draft, self._said) else []
                elif (longer := self._rules.extend(scored, token, pointer[parent])) and (
                    step + 1 < decoding.max_words or self._rules.may_end(longer, self._said)
                ):
                    extended.append(longer)
                    parents.append(parent)
                if len(extended) == decoding.beam or (decoding.top_k and finished):
                    break
            best = max((draft.value for draft in finished), default=-np.inf)
            if not extended or extended[0].value < best - _HOPELESS:
                break
            drafts, state = extended, (state[0][parents], state[1][parents])

        chosen = max(finished or unfinished, key=lambda draft: draft.value, default=None)
        if chosen:
            self._said.add(chosen.tokens)
            for first, second in pairwise(chosen.tokens):
                self._followers[first].append(second)
        return chosen
