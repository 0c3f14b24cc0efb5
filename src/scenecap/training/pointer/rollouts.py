"""Sample captions for a batch of graphs, under the filter and the rules that the search obeys."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from scenecap.graph.boxes import enclosing_box
from scenecap.graph.scene_graph import SceneGraph
from scenecap.graph.subgraphs import expand
from scenecap.language.names import COPY_SINGULAR, NAME, UNKNOWN_NAME, NameVocabulary
from scenecap.language.vocabulary import END
from scenecap.models.pointer.attention import Layout
from scenecap.models.pointer.evidence import Evidence
from scenecap.models.pointer.hypotheses import Hypothesis, Rules
from scenecap.models.pointer.marks import MARKS, NAMED, next_marks
from scenecap.models.pointer.network import PointerNetwork, Scenes
from scenecap.training.papers.examples import MAX_WORDS
from scenecap.training.pointer.examples import EncodedCaption
from scenecap.training.pointer.likelihood import LogitMasks
from scenecap.training.pointer.rewards import Name, SampledCaption

_TRIED = 6
"""Tokens drawn at each step, without replacement, since the rules refuse some."""
_CLOSED = -1e4


class StepOptions(NamedTuple):
    """The choices of one step."""

    allowed: np.ndarray
    """(tokens,) whether each may be drawn."""
    probabilities: np.ndarray
    """(names,) the probability of each name, given that the step names something."""
    free: np.ndarray
    """(S,) the slots that may be pointed at."""


@dataclass
class Rollout:
    vocabulary: NameVocabulary
    evidence: Evidence
    rules: Rules
    hypothesis: Hypothesis = field(default_factory=Hypothesis)
    tokens: list[int] = field(default_factory=list)
    """The ids that the network reads. For a copied label they differ from the hypothesis's."""
    names: list[tuple[int, int, int]] = field(default_factory=list)
    options: list[StepOptions] = field(default_factory=list)
    """For each token, what it was drawn from."""

    def take(self, choices: Sequence[int], slot: int, step: StepOptions) -> bool:
        """Add the first choice that the rules allow. False once the sentence is over."""
        first, pointer = len(self.vocabulary.plain), np.zeros(len(self.evidence.objects))
        pointer[slot - 1] = 1
        for choice in choices:
            if choice == END and self.rules.may_end(self.hypothesis, ()):
                self.tokens.append(END)
                self.options.append(step)
                return False
            token, target = choice, choice - first
            if COPY_SINGULAR <= target < UNKNOWN_NAME:
                token = first + int(self.evidence.copies[slot - 1, target])
            if choice != END and (longer := self.rules.extend(self.hypothesis, token, pointer)):
                self.names += [(len(self.tokens), slot, target)] if target >= 0 else []
                self.tokens.append(token if token < len(self.vocabulary) else choice)
                self.options.append(step)
                self.hypothesis = longer
                return True
            step.allowed[choice] = False
        return False

    def masks(self) -> LogitMasks | None:
        """The logit masks with which each choice is scored among those that were open.

        Scored among all, a word that the filter forced on a poor sample could be made unlikelier
        without end, and training would do little else.
        """
        if not self.options:
            return None
        allowed, probabilities, free = map(np.stack, zip(*self.options, strict=True))
        first, naming = len(self.vocabulary.plain), [position for position, _, _ in self.names]
        closed = np.where(allowed, np.float32(0), np.float32(_CLOSED))
        closed[:, NAME] = np.log((probabilities * allowed[:, first:]).sum(1) + 1e-30)
        return LogitMasks(closed[:, :first], _CLOSED * ~free[naming], closed[naming, first:])

    def encoded(self) -> EncodedCaption:
        members = np.zeros((len(self.names), len(self.evidence.objects) + 1), bool)
        for row, (position, _, _) in zip(members, self.names, strict=True):
            row[1:][list(self.hypothesis.nodes[position])] = True
        return EncodedCaption(
            np.array(self.tokens or [END]), np.array(self.names, int).reshape(-1, 3), members
        )

    def said(self) -> SampledCaption:
        evidence, plain = self.evidence, self.vocabulary.plain
        words, names = list[str](), []
        for token, nodes in zip(self.hypothesis.tokens, self.hypothesis.nodes, strict=True):
            text = evidence.names[token - len(plain)] if nodes else plain[token]
            words += text.split()
            if nodes:
                box = enclosing_box(evidence.objects.boxes[list(nodes)].tolist())
                names.append(Name(text, box, bool(evidence.pointed[nodes[0]])))
        ignored = evidence.pointed.any() and not evidence.pointed[self.hypothesis.named].any()
        return SampledCaption(
            tuple(words) if self.tokens[-1:] == [END] else (), tuple(names), bool(ignored)
        )


def _with_noise(logits: Tensor) -> Tensor:
    """The order of logits with Gumbel noise is a draw without replacement."""
    return logits - torch.empty_like(logits).exponential_().clamp_(min=1e-20).log_()


def _filters(
    vocabulary: NameVocabulary, evidence: Sequence[Evidence], slots: int
) -> tuple[np.ndarray, np.ndarray]:
    """The plain words (B, plain) and each slot's names (B, S, names) that the filter passes."""
    count = len(vocabulary.names)
    names = np.zeros((len(evidence), slots, count), bool)
    for grid, own in zip(names, evidence, strict=True):
        passed, nodes = own.strength >= own.caution, np.arange(len(own.objects))
        grid[1 : len(nodes) + 1] = passed[:count].T
        grid[1 : len(nodes) + 1, :UNKNOWN_NAME] = passed[own.copies, nodes[:, None]]
    names[..., UNKNOWN_NAME] = False
    return np.stack([vocabulary.sayable(own) for own in names.max(1)]), names


@torch.no_grad()
def roll_out(
    network: PointerNetwork,
    vocabulary: NameVocabulary,
    scenes: Scenes,
    graphs: Sequence[SceneGraph],
    evidence: Sequence[Evidence],
    count: int,
) -> list[list[Rollout]]:
    """`count` captions of each graph, about the nodes that its evidence has as pointed at."""
    device, shape = network.device, (len(graphs), count, scenes.slots.shape[1])
    pools = [
        [Rollout(vocabulary, own, Rules(vocabulary, own)) for _ in range(count)] for own in evidence
    ]
    masks = np.zeros((2, *shape[:2], shape[2] - 1), bool)
    for photo, (graph, own) in enumerate(zip(graphs, evidence, strict=True)):
        masks[0, photo, :, : len(own.pointed)] = own.pointed
        masks[1, photo, :, : len(own.pointed)] = expand(graph, own.pointed)
    proposals, near = masks.reshape(2, -1, shape[2] - 1)
    plain, names = (
        torch.from_numpy(g).to(device) for g in _filters(vocabulary, evidence, shape[2])
    )
    nameable = names.any(2)

    rollouts = [one for pool in pools for one in pool]
    live, state = np.arange(len(rollouts)), None
    for _ in range(MAX_WORDS + 1):
        rows = torch.from_numpy(live).to(device)
        layout, photos = Layout(rows, shape[:2]), rows // count
        marked = next_marks([rollout.hypothesis.nodes for rollout in rollouts], proposals, near)
        marks = torch.from_numpy(marked).reshape(*shape, MARKS).to(device)
        previous = torch.tensor(
            [(rollouts[row].tokens or [END])[-1] for row in live], device=device
        )
        inputs = network.inputs(scenes, previous, layout, marks)
        state = network.advance(network.gates(inputs), state)
        states = network.read(scenes, inputs, state[0], layout, marks)

        free = nameable[photos] & (layout.gather(marks)[..., NAMED] == 0)
        pointer = network.slot_logits(scenes, states, layout, marks).float().softmax(1) * free
        slots = _with_noise(pointer.log()).argmax(1)
        words = network.word_logits(states).float().log_softmax(1)
        named = network.name_logits(states, scenes.slots[photos, slots]).float().log_softmax(1)
        named += pointer.sum(1, keepdim=True).log()
        allowed = torch.cat([plain[photos], names[photos, slots]], 1)
        joint = torch.cat([words, named + words[:, NAME, None]], 1)
        drawn = _with_noise(joint.masked_fill(~allowed, -torch.inf))
        values, choices = drawn.topk(min(_TRIED, drawn.shape[1]))
        choices = choices.masked_fill(values.isinf(), END)

        going = []
        options = map(StepOptions, *(x.cpu().numpy() for x in (allowed, named.exp(), free)))
        for row, tried, slot in zip(live.tolist(), choices.tolist(), slots.tolist(), strict=True):
            going.append(rollouts[row].take(tried, slot, next(options)))
        if not any(going):
            break
        kept = torch.from_numpy(np.flatnonzero(going)).to(device)
        live, state = live[going], (state[0][kept], state[1][kept])
    return pools
