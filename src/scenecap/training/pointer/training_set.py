"""From a corpus to what the pointer decoder trains on."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from scenecap.datasets.features import FeatureCache
from scenecap.datasets.scenes import Scene
from scenecap.graph.scene_graph import SceneGraph
from scenecap.language.names import NameVocabulary
from scenecap.runtime.progress import progress
from scenecap.training.mentions import read_captions
from scenecap.training.pointer.examples import CaptionEncoder, EncodedCaption
from scenecap.training.pointer.text_only import GraphSimulator
from scenecap.training.pointer.truth import Truth
from scenecap.training.wording import as_plain_words, fixed_wording

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Example:
    encoded: tuple[EncodedCaption, ...]
    truth: Truth


@dataclass(frozen=True)
class Examples:
    photos: list[tuple[str, Example]]
    """Each photo's key in the feature cache, and its example."""
    text_only: list[list[tuple[SceneGraph, Example]]]
    """The scenes without a photo of each dataset that has any, shuffled."""


def prepare_examples(
    photos: Sequence[tuple[Scene, str]],
    text_only: Sequence[Sequence[Scene]],
    features: FeatureCache,
    min_word_count: int,
    known: Sequence[str] = (),
) -> tuple[NameVocabulary, Examples]:
    """`photos` come with their keys in the cache; `text_only` has a list for each dataset.

    The vocabulary keeps the `known` words of a model that is being fine-tuned.
    """
    scenes = [*(scene for scene, _ in photos), *(scene for pool in text_only for scene in pool)]
    read = {id(s): read_captions(s) for s in progress(scenes, len(scenes), "Finding nouns")}
    labels = features.heads.labels
    if wording := fixed_wording([caption for own in read.values() for caption in own], labels):
        log.info("Fixed wording, said without evidence or a box: %s", ", ".join(sorted(wording)))
        read = {key: [as_plain_words(c, wording) for c in own] for key, own in read.items()}
    parsed = [(words, [m.noun for m in found]) for own in read.values() for words, found in own]
    family_of = cache(labels.family_of)
    vocabulary = NameVocabulary.from_captions(parsed, labels.names, min_word_count, known)
    encoder = CaptionEncoder(vocabulary, labels)
    simulator, examples = GraphSimulator(features.heads.names.attributes, encoder), Examples([], [])
    for scene, key in progress(photos, len(photos), "Matching nouns to nodes"):
        objects, captions = features.graph(key).objects, read[id(scene)]
        encoded = encoder.encode_photo(captions, objects)
        simulator.learn(objects, captions, encoded)
        examples.photos.append((key, Example(encoded, Truth.of(scene, captions, family_of))))
    rng = np.random.default_rng(0)
    for pool in text_only:
        shuffled = (pool[index] for index in rng.permutation(len(pool)))
        examples.text_only.append([])
        for scene in progress(shuffled, len(pool), "Graphs of text-only scenes"):
            graph, encoded = simulator.simulate(scene, read[id(scene)], rng)
            truth = Truth.of(scene, read[id(scene)], family_of)
            examples.text_only[-1].append((graph, Example(encoded, truth)))
    return vocabulary, examples
