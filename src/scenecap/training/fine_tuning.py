"""Start from a trained model, and make room in it for new words."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import torch
from torch import nn

from scenecap.datasets.scenes import Scene
from scenecap.language.names import NameVocabulary
from scenecap.language.vocabulary import Vocabulary
from scenecap.language.wordnet import is_kind_of, noun_lemma
from scenecap.models.checkpoint import Checkpoint
from scenecap.models.loading import NAMED_MODELS, find_model, folder_digest, load_describer
from scenecap.training.config import Preset
from scenecap.training.mentions import read_captions
from scenecap.training.wording import fixed_wording
from scenecap.vision.heads import GraphHeads
from scenecap.vision.text import embed_texts

log = logging.getLogger(__name__)
_PHOTOS_FOR_A_LABEL = 5
_EARLIER = {
    NAMED_MODELS["default"]: ("283e7b4dac863ab4",),
    NAMED_MODELS["cgrl"]: ("58c0253eac00ed40",),
}
"""The digests that earlier releases' models had. Their shapes and words were the same."""


def parent_digests(folder: Path) -> tuple[str, ...]:
    """The model's digest, then its earlier ones: a stopped run has its own weights, and goes on."""
    return folder_digest(folder), *_EARLIER.get(folder, ())


def _rows(old: Vocabulary | NameVocabulary, new: Vocabulary | NameVocabulary) -> list[int]:
    """The new id of each old one. New words come after the old ones of their kind."""
    if isinstance(old, NameVocabulary) and isinstance(new, NameVocabulary):
        return [*range(len(old.plain)), *range(len(new.plain), len(new.plain) + len(old.names))]
    return list(range(len(old)))


@dataclass(frozen=True)
class Parent:
    """The model that a run starts from."""

    heads: GraphHeads
    checkpoint: Checkpoint[Any, Any]
    digests: tuple[str, ...]

    @classmethod
    def load(cls, name: str) -> Self:
        folder = find_model(name)
        model = load_describer(folder)
        return cls(model.heads, model.checkpoint, parent_digests(folder))

    def preset(self, chosen: Preset) -> Preset:
        """The parent's architecture and decoding, with the training settings of `chosen`."""
        config = self.checkpoint.network.config
        return replace(chosen, model=config, decoding=self.checkpoint.decoding)

    def heads_for(self, scenes: Sequence[Scene]) -> GraphHeads:
        """The heads with a label for each common new noun, which the filter would else refuse."""
        vocabulary = self.checkpoint.vocabulary
        if not isinstance(vocabulary, NameVocabulary):
            return self.heads
        read = [read_captions(scene) for scene in scenes]
        photos = Counter(
            lemma for own in read for lemma in {m.noun.lemma for _, found in own for m in found}
        )
        labels = self.heads.labels
        common = sorted(noun for noun, count in photos.items() if count >= _PHOTOS_FOR_A_LABEL)
        known = set(map(noun_lemma, vocabulary.names))
        known |= fixed_wording([caption for own in read for caption in own], labels)
        # Any person's node is evidence enough for a new word for a person.
        new = [
            noun
            for noun in common
            if noun not in known and labels.exactly(noun) is None and not is_kind_of(noun, "person")
        ]
        if not new:
            return self.heads
        log.info("New labels for the detector: %s", ", ".join(new))
        return self.heads.with_labels({noun: labels.closest(noun) for noun in new}, embed_texts)

    @torch.no_grad()
    def pass_on(self, network: nn.Module, vocabulary: Vocabulary | NameVocabulary) -> None:
        """Copy its weights into a network whose vocabulary extends its own."""
        rows, weights = _rows(self.checkpoint.vocabulary, vocabulary), network.state_dict()
        for name, old in self.checkpoint.network.state_dict().items():
            if old.shape == weights[name].shape:
                weights[name].copy_(old)
            else:  # A new word starts as an average word.
                weights[name].copy_(old.mean(0))[rows] = old.to(weights[name])
        log.info("The vocabulary grows by %d words", len(vocabulary) - len(rows))
