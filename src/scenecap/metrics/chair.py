"""Object hallucination: CHAIR (Rohrbach et al. 2018) and object recall. Scores are × 100."""

import math
from collections.abc import Iterable, Sequence

from scenecap.metrics.objects import CocoSynonyms, EntityClasses
from scenecap.metrics.sentences import Tokens, tokenize_corpus
from scenecap.metrics.tally import Tally


def chair_tallies(
    candidates: Sequence[Tokens],
    references: Sequence[Sequence[Tokens]],
    labels: Sequence[Iterable[str]],
    objects: CocoSynonyms | EntityClasses,
) -> dict[str, Tally]:
    wrong, said, recalls = [], [], []
    for candidate, group, boxed in zip(candidates, references, labels, strict=True):
        truth = {name for label in boxed if (name := objects.label(label))}
        truth.update(*map(objects.mentions, group))
        mentions = objects.mentions(candidate)
        wrong.append(sum(name not in truth for name in mentions))
        said.append(len(mentions))
        recalls.append(len(truth.intersection(mentions)) / len(truth) if truth else math.nan)
    return {
        "chair_i": Tally.ratio(wrong, said, 100),
        "chair_s": Tally.mean([count > 0 for count in wrong], 100),
        "object_recall": Tally.mean(recalls, 100),
        # Saying less is the easy way to a low CHAIR, so the length always goes with it.
        "caption_length": Tally.mean([len(candidate) for candidate in candidates]),
    }


def chair(
    candidates: Sequence[str],
    references: Sequence[Sequence[str]],
    labels: Sequence[Iterable[str]],
    objects: CocoSynonyms | EntityClasses | None = None,
) -> dict[str, float]:
    """Score raw captions against the truth: each photo's instance `labels` and references.

    `chair_i` is the share of object mentions that are not true, `chair_s` the share of captions
    with such a mention, and `object_recall` the mean share of a photo's true classes that are
    named. `caption_length` is in words. `objects` defaults to the derived COCO table.
    """
    sentences, groups = tokenize_corpus(candidates, references)
    tallies = chair_tallies(sentences, groups, labels, objects or CocoSynonyms.derived())
    return {name: tally.value for name, tally in tallies.items()}
