"""Training examples: each caption's words, tied to the nodes of its photo's scene graph."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from scenecap.datasets.scenes import Scene
from scenecap.graph.boxes import Box, box_iou, enclosing_box
from scenecap.graph.scene_graph import Objects, SceneGraph
from scenecap.graph.subgraphs import sample_subgraphs
from scenecap.language.nouns import Noun
from scenecap.language.vocabulary import END, Vocabulary
from scenecap.language.wordnet import lch_similarity, nouns_match
from scenecap.training.mentions import read_mentions

MAX_WORDS = 20
_GROUP = 3


@dataclass(frozen=True, slots=True)
class CaptionExample:
    """A caption with M visible nouns, over a graph with N nodes."""

    text: str
    words: np.ndarray
    """(T,) ids, closed by END unless the caption was cut short."""
    positions: np.ndarray
    """(M,) where each noun's head stands."""
    matched: np.ndarray
    """(M, N) the nodes whose label matches the noun."""
    boxed: np.ndarray
    """(M, N) the nodes that meet the noun's phrase box at IoU > 0.5."""
    best: np.ndarray
    """(M, N) the best node for each phrase box, or the matched ones for a noun without boxes."""


@dataclass(frozen=True, slots=True)
class Example:
    key: str
    """The key of the photo's graph in the feature cache."""
    captions: tuple[CaptionExample, ...]
    packed_subgraphs: np.ndarray

    def subgraphs(self, nodes: int) -> np.ndarray:
        """(S, N) the sampled sub-graphs."""
        return np.unpackbits(self.packed_subgraphs, axis=1, count=nodes).astype(bool)


def match_noun(noun: Noun, objects: Objects, labels: Sequence[str]) -> np.ndarray:
    """(N,) the node whose label best matches a noun in WordNet, or up to three for a plural."""
    worth = np.zeros(len(objects))
    for node, label in enumerate(objects.labels.tolist()):
        if nouns_match(noun.lemma, labels[label]):
            closeness = np.exp(lch_similarity(noun.lemma, labels[label]) / 2)
            worth[node] = closeness * (objects.salience[node] + 1e-6)
    chosen = np.zeros(len(objects), bool)
    chosen[np.argsort(-worth, kind="stable")[: _GROUP if noun.plural else 1]] = True
    return chosen & (worth > worth.max() / 10)


def match_boxes(boxes: Sequence[Box], objects: Objects) -> tuple[np.ndarray, np.ndarray]:
    """(N,) every node that grounds a phrase, and the best one for each of its boxes.

    A node around all of a phrase's boxes is preferred, since a word is given one box.
    """
    overlap = box_iou(enclosing_box(boxes), objects.boxes)
    if overlap.max() <= 0.5:
        overlap = box_iou(boxes, objects.boxes)
    hits = overlap > 0.5
    best = np.zeros(len(objects), bool)
    best[np.where(hits, overlap + objects.salience / 4, 0).argmax(1)[hits.any(1)]] = True
    return np.asarray(hits.any(0)), best


def encode_caption(words: Sequence[str], vocabulary: Vocabulary) -> np.ndarray:
    # A cut caption gets no END: it would teach the decoder to stop mid-phrase.
    return np.array([*vocabulary.encode(words), END][: MAX_WORDS + 1], np.int32)


def build_example(
    scene: Scene, key: str, graph: SceneGraph, labels: Sequence[str], vocabulary: Vocabulary
) -> Example:
    captions = []
    for reference in scene.references:
        words, mentions = read_mentions(reference)
        mentions = [mention for mention in mentions if mention.noun.head < MAX_WORDS]
        matched, boxed, best = np.zeros((3, len(mentions), len(graph.objects)), bool)
        for row, mention in enumerate(mentions):
            matched[row] = best[row] = match_noun(mention.noun, graph.objects, labels)
            if mention.phrase:
                boxed[row], best[row] = match_boxes(mention.phrase.boxes, graph.objects)
        positions = np.array([mention.noun.head for mention in mentions], int)
        ids = encode_caption(words, vocabulary)
        captions.append(CaptionExample(reference.text, ids, positions, matched, boxed, best))
    sampled = sample_subgraphs(graph, np.random.default_rng(int(key, 16)))
    return Example(key, tuple(captions), np.packbits(sampled, axis=1))
