"""What the writer says about one photo in each part of the measurement, as plain data."""

import random
from collections import Counter
from dataclasses import dataclass
from functools import cached_property

from scenecap import Captioner
from scenecap.datasets.scenes import Scene
from scenecap.evaluation.generation import phrases_by_box
from scenecap.graph.boxes import box_area, scale_box
from scenecap.language.inflection import plural
from scenecap.language.things import find_things
from scenecap.language.tokens import tokenize
from scenecap.metrics.control import names_target
from scenecap.metrics.objects import CocoSynonyms
from scenecap.models.named_graph import NamedGraph
from scenecap.models.writer.pretrained import END, asking, decode, encode
from scenecap.models.writer.search import Start, search
from scenecap.models.writer.targets import asked_about
from scenecap.models.writer.tree import STOCK
from scenecap.training.writer.teacher import WHOLE
from scenecap.vision.seen import Seen

_ABSENT = 4
_DETAIL_TOKENS, _BONUS = 100, 0.45


@dataclass
class Answers:
    """Each public method is a part. `scenes` are all those of the split."""

    captioner: Captioner
    scenes: list[Scene]
    synonyms: CocoSynonyms
    subjects: dict[str, dict]

    def _said(self, seen: Seen, n: int, **options) -> list[dict]:
        return self.captioner.caption(seen, n, **options).to_dict()["captions"]

    def first(self, scene: Scene, seen: Seen) -> list[dict]:
        return self._said(seen, 1)

    def five(self, scene: Scene, seen: Seen) -> list[dict]:
        return self._said(seen, 5)

    def ungated(self, scene: Scene, seen: Seen) -> list[dict]:
        return self._said(seen, 1, caution=0)

    def detail(self, scene: Scene, seen: Seen) -> list[dict]:
        return self._said(seen, 1, detail=True)

    def untuned(self, scene: Scene, seen: Seen) -> list[dict]:
        """The pretrained model with the same beam, and a bonus against stopping early."""
        family = self.captioner.family
        start = Start(WHOLE, STOCK, beam=family.config.beam)
        (drafts,) = search(family.tree(seen), [start], 32, bonus=_BONUS)
        return [{"text": draft.text, "groundings": []} for draft in drafts[:1]]

    def untuned_detail(self, scene: Scene, seen: Seen) -> list[dict]:
        """Its likeliest token each time, as far as its last whole sentence."""
        tree, tokens = self.captioner.family.tree(seen).fork(), list[int]()
        tip = tree.prompted(asking("Describe this image in detail."), STOCK)
        while len(tokens) < _DETAIL_TOKENS and tuple(tokens[-1:]) != encode(END):
            tokens.append(int(tree.read([tip])[0].argmax()))
            (tip,) = tree.branches.add(tip, tokens[-1:], STOCK)
        text = decode(tokens).strip()
        return [{"text": text[: text.rfind(".") + 1] or text, "groundings": []}]

    def references(self, scene: Scene, seen: Seen) -> list[dict]:
        """The references, grounded."""
        texts = [reference.text for reference in scene.references]
        return self.captioner.ground(seen, texts).to_dict()["captions"]

    def true_classes(self, scene: Scene) -> set[str]:
        """As for CHAIR: the boxes' classes, and those that a reference names."""
        boxed = {self.synonyms.label(instance.label) for instance in scene.instances}
        return boxed.union(*(self.synonyms.mentions(tokenize(r.text)) for r in scene.references))

    @cached_property
    def _classes(self) -> list[set[str]]:
        return [{instance.label for instance in scene.instances} for scene in self.scenes]

    def _absent(self, scene: Scene) -> list[str]:
        true = self.true_classes(scene)
        return sorted(n for n in set().union(*self._classes) if self.synonyms.label(n) not in true)

    def about(self, scene: Scene, seen: Seen) -> dict[str, dict[str, bool]]:
        """Whether each noun that is there is found, and each of four drawn from the others."""
        if row := self.subjects.get(scene.file_name):
            present = {row["words"][0]}
            absent = sorted({other["words"][0] for other in self.subjects.values()} - present)
        else:
            present = {i.label for i in scene.instances if box_area(i.box) >= 0.02}
            absent = self._absent(scene)
        absent = random.Random(scene.id).sample(absent, _ABSENT)
        family = self.captioner.family
        evidence = family.evidence(seen)
        evidence.odds([*sorted(present), *absent])
        parts = family.tree(seen), evidence, NamedGraph(evidence.sight)
        return {
            kind: {noun: asked_about(*parts, noun) is not None for noun in sorted(nouns)}
            for kind, nouns in (("present", present), ("absent", absent))
        }

    def pointing(self, scene: Scene, seen: Seen) -> bool | None:
        """As `scenecap evaluate --pointing` does."""
        if not (phrases := phrases_by_box(scene)):
            return None
        box = random.Random(f"0/{scene.id}").choice(list(phrases))
        pixels = scale_box(box, *seen.size)
        captions = self.captioner.caption(seen, 1, regions=[pixels]).captions
        said = [(g.word, g.box) for caption in captions for g in caption.groundings]
        return names_target(said, pixels, phrases[box])

    def swaps(self, scene: Scene, seen: Seen) -> dict[str, list[bool]] | None:
        """Whether `ground` flags a reference's objects, and an absent one put in one's place.

        That one is the class that occurs most often with the photo's own.
        """
        own, absent = {i.label for i in scene.instances}, self._absent(scene)
        company = Counter(name for other in self._classes for name in other for _ in other & own)
        swap = max(absent, key=company.__getitem__)
        for text in (reference.text for reference in scene.references):
            if objects := [t for t in find_things(text) if self.synonyms.label(t.name)]:
                thing = random.Random(scene.id).choice(objects)
                end, word = thing.span[1], plural(swap) if thing.plural else swap
                start = end - max(end - thing.span[0], len(thing.name) * (" " in thing.name))
                texts = text, text[:start] + word + text[end:]
                true, false = self.captioner.ground(seen, texts).captions
                flagged = {noun.span for noun in true.unsupported}
                return {
                    "true": [one.span in flagged for one in objects],
                    "swapped": [any(u.span[1] == start + len(word) for u in false.unsupported)],
                }
        return None
