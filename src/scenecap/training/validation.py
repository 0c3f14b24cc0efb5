"""The score by which an epoch is kept."""

from collections.abc import Sequence
from dataclasses import replace

from scenecap.datasets.features import FeatureCache
from scenecap.datasets.scenes import Scene
from scenecap.metrics.cider import cider
from scenecap.models.graph_family import Describer

_BATCH = 64


def validation_cider(
    describer: Describer, val: Sequence[tuple[Scene, str]], cache: FeatureCache
) -> float:
    """CIDEr of the first caption, with a beam of at most 2, over all photos as one corpus."""
    decoding = replace(describer.decoding, subgraphs=1, beam=min(describer.decoding.beam, 2))
    texts = []
    for start in range(0, len(val), _BATCH):
        batch = val[start : start + _BATCH]
        graphs = [cache.graph(key) for _, key in batch]
        oracle = [scene.references[0].text for scene, _ in batch]
        described = describer.describe(graphs, 1, decoding, oracle=oracle)
        texts += [captions[0].text if captions else "" for captions in described]
    return cider(texts, [[reference.text for reference in scene.references] for scene, _ in val])
