"""The pointer decoder's second stage: self-critical training (Rennie et al. 2017).

The baseline of a sample is the mean reward of its photo's other samples (Luo 2020).
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from scenecap.graph.scene_graph import SceneGraph
from scenecap.models.pointer.evidence import Evidence, Lexicon
from scenecap.training.loop import Step
from scenecap.training.pointer.likelihood import ForcedCaption, caption_losses
from scenecap.training.pointer.objective import PointerObjective
from scenecap.training.pointer.rewards import Rewards
from scenecap.training.pointer.rollouts import roll_out
from scenecap.training.pointer.training_set import Example

_SAMPLES = 5


def advantages(rewards: np.ndarray) -> np.ndarray:
    """(B, K): each reward less the mean of the others in its row."""
    others = (rewards.sum(1, keepdims=True) - rewards) / (rewards.shape[1] - 1)
    return np.asarray(rewards - others)


class SelfCritical(nn.Module):
    """It has the items and the batches of the first stage.

    Only photos are sampled. In a text-only scene's graph, salience gives away what the references
    name, so its rewards would teach the decoder to list nodes.
    """

    def __init__(self, first: PointerObjective, lexicon: Lexicon, caution: float) -> None:
        super().__init__()
        self.first, self._lexicon, self._caution = first, lexicon, caution
        truths = [example.truth for _, example in first.examples.photos]
        self._rewards = Rewards(first.config, lexicon.labels, truths)

    def _reference_loss(
        self, batch: Sequence[tuple[SceneGraph, Example]], rng: np.random.Generator
    ) -> Tensor:
        """The loss per token of one reference of each scene."""
        network, graphs = self.first.network, [graph for graph, _ in batch]
        encoded = [example.encoded[rng.integers(len(example.encoded))] for _, example in batch]
        captions = [
            ForcedCaption(row, one, self.first.proposals(one, rng))
            for row, one in enumerate(encoded)
        ]
        found = caption_losses(network, network.encode(graphs), graphs, captions)
        return torch.stack(found).sum() / sum(len(one.tokens) for one in encoded)

    def forward(self, items: Sequence[int], rng: np.random.Generator, epoch: int) -> Step:
        first, network = self.first, self.first.network
        network.eval()  # With dropout, the samples would come from another policy than is scored.
        batch = first.batch(items, epoch)
        graphs, examples = zip(*batch[: len(items)], strict=True)
        encoded = [example.encoded[rng.integers(len(example.encoded))] for example in examples]
        proposals = [first.proposals(one, rng) for one in encoded]
        evidence = [
            Evidence(self._lexicon, graph.objects, self._caution, np.flatnonzero(own).tolist())
            for graph, own in zip(graphs, proposals, strict=True)
        ]
        scenes = network.encode(graphs)
        pools = roll_out(network, self._lexicon.vocabulary, scenes, graphs, evidence, _SAMPLES)
        said = [[rollout.said() for rollout in pool] for pool in pools]
        cider, rewards = self._rewards(said, [example.truth for example in examples])

        captions = []
        for photo, pool in enumerate(pools):
            captions += [
                ForcedCaption(photo, one.encoded(), proposals[photo], one.masks()) for one in pool
            ]
            # Reward alone would narrow the vocabulary.
            captions.append(ForcedCaption(photo, encoded[photo], proposals[photo]))
        found = caption_losses(network, scenes, graphs, captions)
        total = (found.words + found.slots + found.names).view(len(pools), -1)
        tokens = sum(len(one.tokens) for one in encoded)
        weights = torch.from_numpy(advantages(rewards)).to(total)
        step = Step()
        step.add("policy", (weights * total[:, :-1]).sum() / (_SAMPLES * tokens), 1.0)
        step.add("references", total[:, -1].sum() / tokens, first.config.reference_weight)
        if unseen := batch[len(items) :]:
            step.add("text_only", self._reference_loss(unseen, rng), first.config.reference_weight)
        step.figures |= {"reward": float(rewards.mean()), "cider": 100 * float(cider.mean())}
        return step
