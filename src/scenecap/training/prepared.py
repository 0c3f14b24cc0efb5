"""A corpus made ready for training. Runs on the same data can share one."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from scenecap.datasets.features import FeatureCache
from scenecap.datasets.scenes import Scene
from scenecap.files.checksums import checksum
from scenecap.language.names import NameVocabulary
from scenecap.language.vocabulary import Vocabulary, caption_words
from scenecap.runtime.progress import progress
from scenecap.training.data import Corpus, apart
from scenecap.training.fine_tuning import Parent
from scenecap.training.papers.examples import Example, build_example
from scenecap.training.pointer.training_set import Examples, prepare_examples

_CAPTIONS_PER_COUNT = 4000


@dataclass(frozen=True)
class Prepared:
    """Photos come with the keys of their graphs in the cache."""

    cache: FeatureCache
    train: list[tuple[Scene, str]]
    val: list[tuple[Scene, str]]
    text_only: list[list[Scene]]
    min_word_count: int
    parent: Parent | None = None
    """The model that is fine-tuned, whose words all stay in the vocabulary."""

    @classmethod
    def of(
        cls, corpus: Corpus, cache: FeatureCache, min_word_count: int, parent: Parent | None = None
    ) -> Self:
        val = cache.fill(corpus.val)
        train, val = apart(cache.fill(corpus.train), val)
        # In a small dataset, most words are rare.
        scenes = [*corpus.train, *(scene for pool in corpus.text_only for scene in pool)]
        most = 1 + sum(len(scene.references) for scene in scenes) // _CAPTIONS_PER_COUNT
        return cls(cache, train, val, corpus.text_only, min(min_word_count, most), parent)

    @property
    def _known(self) -> tuple[str, ...]:
        return self.parent.checkpoint.vocabulary.words if self.parent else ()

    def captions(self) -> list[list[str]]:
        return [[reference.text for reference in scene.references] for scene, _ in self.train]

    @cached_property
    def photo_features(self) -> np.ndarray:
        return np.stack([self.cache.graph(key).photo_feature for _, key in self.train])

    @cached_property
    def examples(self) -> tuple[Vocabulary, list[Example]]:
        """The vocabulary and the examples of the papers' decoder."""
        captions = (caption_words(text) for texts in self.captions() for text in texts)
        vocabulary = Vocabulary.from_captions(captions, self.min_word_count)
        vocabulary = Vocabulary(dict.fromkeys([*self._known, *vocabulary.words]))
        labels = self.cache.heads.names.objects
        return vocabulary, [
            build_example(scene, key, self.cache.graph(key), labels, vocabulary)
            for scene, key in progress(self.train, len(self.train), "Matching nouns to nodes")
        ]

    @cached_property
    def pointer_examples(self) -> tuple[NameVocabulary, Examples]:
        """The vocabulary and the examples of the pointer decoder."""
        return prepare_examples(
            self.train, self.text_only, self.cache, self.min_word_count, self._known
        )

    def digests(self) -> list[str]:
        """Of the data, with each of the parent's digests."""
        keys = [key for _, key in self.train + self.val]
        texts = [[r.text for scene in pool for r in scene.references] for pool in self.text_only]
        content = ascii((self.cache.heads.fingerprint(), keys, self.captions(), texts))
        parents = self.parent.digests if self.parent else [""]
        return [checksum([(content + parent).encode()]) for parent in parents]
