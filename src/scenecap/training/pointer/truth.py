"""What a scene's annotations say a sampled caption should be judged against."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

from scenecap.datasets.scenes import Scene
from scenecap.graph.boxes import Box, enclosing_box
from scenecap.language.wordnet import noun_lemma
from scenecap.training.pointer.examples import ParsedReference


def head_of(name: str) -> str:
    """The lemma of its last word, so that "tennis players" and "player" are one class."""
    return noun_lemma(name.rpartition(" ")[2])


@dataclass(frozen=True, slots=True)
class Truth:
    references: tuple[Sequence[str], ...]
    shares: dict[str, float]
    """For each noun's head, the share of the references that use it."""
    boxes: dict[str, list[Box]]
    """For each noun's head, the boxes of its phrases."""
    boxed: frozenset[int] | None
    """The families of the instance boxes; None where the dataset has none."""
    named: frozenset[int]
    """The families of the references' nouns."""

    @classmethod
    def of(
        cls,
        scene: Scene,
        captions: Sequence[ParsedReference],
        family_of: Callable[[str], int | None],
    ) -> Self:
        def families(nouns: Sequence[str]) -> frozenset[int]:
            return frozenset(family for family in map(family_of, nouns) if family is not None)

        counts, boxes = Counter[str](), dict[str, list[Box]]()
        for words, mentions in captions:
            counts.update({head_of(words[mention.noun.head]) for mention in mentions})
            for mention in mentions:
                if mention.phrase:
                    own = boxes.setdefault(head_of(words[mention.noun.head]), [])
                    box = enclosing_box(mention.phrase.boxes)
                    own += [] if box in own else [box]
        return cls(
            tuple(words for words, _ in captions),
            {head: count / len(captions) for head, count in counts.items()},
            boxes,
            None if scene.instances is None else families([i.label for i in scene.instances]),
            families([mention.noun.lemma for _, mentions in captions for mention in mentions]),
        )
