"""The writer's losses on a photo's examples, all read as branches of one tree."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import logsigmoid

from scenecap.datasets.features import SeenCache
from scenecap.training.loop import Step
from scenecap.training.writer.examples import Example
from scenecap.vlm.smolvlm.pretrained import END, encode, plain, token_spans
from scenecap.vlm.smolvlm.search import add_answer
from scenecap.vlm.smolvlm.torch_runtime import TorchLanguageModel
from scenecap.vlm.smolvlm.tree import Steering, Tree

_BETA = 0.25


@dataclass(frozen=True)
class PhotoExamples:
    path: Path
    examples: Sequence[Example]


def likelihood(examples: Sequence[Example], log_probs: Sequence[Tensor]) -> Tensor:
    """The weighted mean of the tokens' negative log-probabilities, (T,) for each example."""
    weights = torch.tensor([e.weight for e, own in zip(examples, log_probs) for _ in own])  # noqa: B905
    return -(weights * torch.cat([*log_probs])).sum() / weights.sum().clamp_min(1e-6)


def _within(example: Example, spans: Iterable[tuple[int, int]]) -> list[np.ndarray]:
    """The tokens of each span."""
    own = token_spans(example.answer)
    return [np.flatnonzero((own[:, 1] > start) & (own[:, 0] < end)) for start, end in spans]


def unlikelihood(examples: Sequence[Example], log_probs: Sequence[Tensor]) -> Tensor:
    """The mean of −log(1 − p) over the first token of each false span (Welleck et al. 2020)."""
    first = [
        own[tokens[0]]
        for example, own in zip(examples, log_probs, strict=True)
        for tokens in _within(example, example.false)
    ]
    return (
        -(1 - torch.stack(first).exp()).clamp_min(0.02).log().mean() if first else torch.zeros(())
    )


def preference(examples: Sequence[Example], log_probs: Sequence[Tensor]) -> Tensor:
    """DPO (Rafailov et al. 2023, eq. 7) over all pairs of samples, weighted by their rewards' gap.

    The worse sentence's true names get no gradient. They would otherwise be unlearnt along with its
    mistake, and "a puffin" would become "a small bird".
    """
    better, worse, rewards = [], [], []
    for example, own in zip(examples, log_probs, strict=True):
        if example.reward is not None:
            names = own[[token for tokens in _within(example, example.exact) for token in tokens]]
            better.append(own.sum() - example.reference)
            worse.append(better[-1] - names.sum() + names.sum().detach())
            rewards.append(example.reward)
    gaps = (torch.tensor(rewards)[:, None] - torch.tensor(rewards)).clamp_min(0)
    if not gaps.any():
        return torch.zeros(())
    margins = torch.stack(better)[:, None] - torch.stack(worse)
    return -(gaps * logsigmoid(_BETA * margins)).sum() / gaps.count_nonzero()


class WriterObjective(nn.Module):
    """Only the adapter is a parameter, and so only it is saved with a stopped run."""

    def __init__(
        self,
        model: TorchLanguageModel,
        cache: SeenCache,
        one_sentence: bool = True,
        unlikelihood_weight: float = 0.5,
    ) -> None:
        super().__init__()
        self.adapter, self._model, self._cache = model.adapter, model, cache
        self._one_sentence, self._unlikelihood_weight = one_sentence, unlikelihood_weight

    def _log_probs(self, photo: PhotoExamples) -> Sequence[Tensor]:
        tree = Tree.of(self._model, self._cache.image_tokens(photo.path))
        tips, answers = list[int](), []
        for example in photo.examples:
            tokens = encode(" " + plain(example.answer))
            if not (self._one_sentence and example.answer.endswith(".")):
                tokens += encode(END)
            tips += add_answer(tree, example.prompt, Steering(1.0, example.boxes), tokens[:-1])
            answers.append(tokens)
        # Answers that begin alike share their rows of the output layer.
        rows, row_of = np.unique(tips, return_inverse=True)
        log_probs, _ = self._model.log_probs(tree.growth(rows.tolist()))
        chosen = log_probs[row_of.tolist(), [token for tokens in answers for token in tokens]]
        return chosen.cpu().split([len(tokens) for tokens in answers])

    def forward(self, batch: Sequence[PhotoExamples], rng: np.random.Generator, epoch: int) -> Step:
        step, read = Step(), [(photo.examples, self._log_probs(photo)) for photo in batch]
        for name, loss, weight in (
            ("caption", likelihood, 1.0),
            ("unlikelihood", unlikelihood, self._unlikelihood_weight),
            ("preference", preference, 1.0),
        ):
            # Each photo counts the same, or those with five captions would drown those with one.
            step.add(name, torch.stack([loss(*photo) for photo in read]).mean(), weight)
        return step
