"""From a corpus to what the pointer decoder trains on."""

from collections.abc import Sequence

import numpy as np

from scenecap.datasets.features import FeatureCache
from scenecap.datasets.scenes import Scene
from scenecap.describing.pointer import labels_of
from scenecap.language.names import NameVocabulary
from scenecap.progress import progress
from scenecap.training.pointer.examples import Teller, read_captions
from scenecap.training.pointer.objective import Lessons
from scenecap.training.pointer.text_only import Imaginer


def prepare_lessons(
    photos: Sequence[tuple[Scene, str]],
    text_only: Sequence[Sequence[Scene]],
    cache: FeatureCache,
    min_word_count: int,
) -> tuple[NameVocabulary, Lessons]:
    """`photos` come with their keys in the cache; `text_only` has a list for each dataset."""
    scenes = [*(scene for scene, _ in photos), *(scene for pool in text_only for scene in pool)]
    read = {id(s): read_captions(s) for s in progress(scenes, len(scenes), "Finding nouns")}
    parsed = [(words, [m.noun for m in found]) for own in read.values() for words, found in own]
    labels = labels_of(cache.heads)
    vocabulary = NameVocabulary.from_captions(parsed, labels.names, min_word_count)
    teller = Teller(vocabulary, labels)
    imaginer, lessons = Imaginer(cache.heads.names.attributes, teller), Lessons([], [])
    for scene, key in progress(photos, len(photos), "Matching nouns to nodes"):
        objects, captions = cache.graph(key).objects, read[id(scene)]
        told = teller.tell_photo(captions, objects)
        imaginer.learn(objects, captions, told)
        lessons.photos.append((key, told))
    rng = np.random.default_rng(0)
    for pool in text_only:
        shuffled = (pool[index] for index in rng.permutation(len(pool)))
        shown = progress(shuffled, len(pool), "Graphs of text-only scenes")
        lessons.text_only.append([imaginer.imagine(s, read[id(s)], rng) for s in shown])
    return vocabulary, lessons
