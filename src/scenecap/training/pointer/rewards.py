"""What a sampled caption earns: its CIDEr, and more or less for each of its names."""

from collections import Counter
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from scenecap.graph.boxes import Box, box_iou
from scenecap.language.support import Labels
from scenecap.metrics.cider import FEWEST_PHOTOS, Cider
from scenecap.metrics.ngrams import Overlap
from scenecap.training.config import TrainConfig
from scenecap.training.pointer.truth import Truth, head_of

_RARE = 0.003
"""A noun in at most this share of the captions earns the whole `name_reward`."""


class Name(NamedTuple):
    text: str
    box: Box
    proposed: bool
    """Whether it stands for a node that was pointed at."""


class SampledCaption(NamedTuple):
    words: tuple[str, ...]
    """Empty if the sentence reached a dead end."""
    names: tuple[Name, ...]
    ignored_proposals: bool


def _without_an(words: Sequence[str]) -> list[str]:
    return ["a" if word == "an" else word for word in words]


class Rewards:
    """The rewards, in CIDEr's own unit, where a typical caption earns 0.5 to 1."""

    def __init__(self, config: TrainConfig, labels: Labels, truths: Sequence[Truth]) -> None:
        self._config, self._family_of = config, cache(labels.family_of)
        corpus = [list(map(_without_an, truth.references)) for truth in truths]
        self._cider = Cider.from_corpus(corpus) if len(corpus) >= FEWEST_PHOTOS else Cider.stored()
        self._uses = Counter[str]()
        for truth in truths:
            self._uses.update(truth.shares)
        self._rare = _RARE * len(truths)
        self._exhaustive = frozenset[int]().union(*(truth.boxed or () for truth in truths))

    def for_names(self, said: SampledCaption, truth: Truth) -> float:
        config, earned, heard, pointed = self._config, 0.0, set[str](), False
        for name in said.names:
            head = head_of(name.text)
            if head in truth.boxes and box_iou(name.box, truth.boxes[head]).max() <= 0.5:
                earned -= config.box_penalty
            elif head in truth.shares and head not in heard:
                rarity = min(self._rare / max(self._uses[head], 1e-9), 1) ** 0.5
                earned += config.name_reward * rarity * truth.shares[head]
                heard.add(head)
                pointed |= name.proposed
        earned += config.pointing_reward * (pointed - said.ignored_proposals)
        if truth.boxed is not None:
            # Only for classes that are boxed wherever they appear is a missing box an absence.
            there = truth.boxed | (truth.named & self._exhaustive)
            families = [self._family_of(name.text) for name in said.names]
            false = sum(family in self._exhaustive and family not in there for family in families)
            earned -= config.false_penalty * false
            earned += config.object_reward * len(there.intersection(families)) / max(len(there), 1)
        return earned

    def __call__(
        self, pools: Sequence[Sequence[SampledCaption]], truths: Sequence[Truth]
    ) -> tuple[np.ndarray, np.ndarray]:
        """The CIDEr and the whole reward, (B, K), of each of B scenes' K captions."""
        references = [list(map(_without_an, truth.references)) for truth in truths]
        overlap = Overlap([[said.words for said in pool] for pool in pools], references)
        cider = self._cider.score_all(overlap).reshape(len(pools), -1) / 100
        names = [
            [self.for_names(said, truth) for said in pool]
            for pool, truth in zip(pools, truths, strict=True)
        ]
        # Or giving up would be a way round the penalties.
        dead = np.array([[not said.words for said in pool] for pool in pools])
        return cider, cider + np.where(dead, np.minimum(names, 0), names)
