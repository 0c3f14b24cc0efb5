"""The pointer decoder's first stage: the likelihood of the training captions."""

from collections.abc import Callable, Sequence

import numpy as np
from torch import nn

from scenecap.graph.scene_graph import SceneGraph
from scenecap.models.pointer.network import PointerNetwork
from scenecap.training.config import TrainConfig
from scenecap.training.loop import Step
from scenecap.training.pointer.examples import EncodedCaption
from scenecap.training.pointer.likelihood import ForcedCaption, caption_losses
from scenecap.training.pointer.training_set import Example, Examples


class PointerObjective(nn.Module):
    """The first stage's loss. Its items are the indices of `examples.photos`."""

    def __init__(
        self,
        network: PointerNetwork,
        config: TrainConfig,
        examples: Examples,
        graph_of: Callable[[str], SceneGraph],
    ) -> None:
        super().__init__()
        self.network, self.config = network, config
        self.examples, self.graph_of = examples, graph_of

    def batch(self, items: Sequence[int], epoch: int) -> list[tuple[SceneGraph, Example]]:
        """The photos, then their text-only scenes. The datasets take turns to supply those."""
        photos, pools, each = self.examples.photos, self.examples.text_only, self.config.text_only
        scenes = [(self.graph_of(photos[item][0]), photos[item][1]) for item in items]
        for item in items if pools else ():
            first = (epoch * len(photos) + item) * each
            for turn, pool in (divmod(draw, len(pools)) for draw in range(first, first + each)):
                scenes.append(pools[pool][turn % len(pools[pool])])
        return scenes

    def proposals(self, encoded: EncodedCaption, rng: np.random.Generator) -> np.ndarray:
        """(N,) what a user might have pointed at to get this caption; usually nothing.

        Otherwise it is the nodes of one noun, or sometimes of several.
        """
        nodes = encoded.members[:, 1:]
        if nodes.any() and rng.random() < self.config.pointing_share:
            found = nodes[nodes.any(1)]
            count = min(int(rng.geometric(0.7)), len(found))
            return np.asarray(found[rng.permutation(len(found))[:count]].any(0))
        return np.zeros(nodes.shape[1], bool)

    def forward(self, items: Sequence[int], rng: np.random.Generator, epoch: int) -> Step:
        graphs, examples = zip(*self.batch(items, epoch), strict=True)
        captions = [
            ForcedCaption(photo, encoded, self.proposals(encoded, rng))
            for photo, example in enumerate(examples)
            for encoded in example.encoded
        ]
        found = caption_losses(self.network, self.network.encode(graphs), graphs, captions)
        tokens = sum(len(caption.encoded.tokens) for caption in captions)
        names = sum(len(caption.encoded.names) for caption in captions)
        step = Step()
        step.add("words", found.words.sum() / tokens, 1.0)
        step.add("slots", found.slots.sum() / max(names, 1), names / tokens)
        step.add("names", found.names.sum() / max(names, 1), names / tokens)
        return step
