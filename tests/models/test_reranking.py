"""Sub-GC's consensus re-ranking."""

import numpy as np

from scenecap.models.papers.reranking import Reranker
from scenecap.results import Caption


def test_consensus_prefers_what_is_said_of_similar_photos():
    features = np.repeat([[0.0], [9.0]], 60, axis=0)
    reranker = Reranker(features, [["a dog runs"]] * 60 + [["a cat sleeps"]] * 60)
    captions = [Caption("A cat sleeps.", 0.9, (), ()), Caption("A dog runs.", 0.5, (), ())]
    near_dogs = reranker.rerank(np.array([1.0]), captions)
    assert [(c.text, c.score) for c in near_dogs] == [("A dog runs.", 0.9), ("A cat sleeps.", 0.5)]
    assert reranker.rerank(np.array([8.0]), captions) == captions
