"""What the writer says about one photo in each part of the measurement, as plain data."""

import random
from dataclasses import dataclass
from functools import cached_property

from scenecap import Captioner
from scenecap.captioning.regions import asked_about
from scenecap.captioning.request import Request
from scenecap.captioning.selection import best
from scenecap.datasets.scenes import Scene
from scenecap.evaluation.generation import phrases_by_box
from scenecap.graph.boxes import box_area, scale_box
from scenecap.language.tokens import tokenize
from scenecap.metrics.control import names_target
from scenecap.metrics.objects import CocoSynonyms
from scenecap.vision.seen import Seen
from scenecap.vlm.protocol import WHOLE
from scenecap.vlm.smolvlm.pretrained import END
from scenecap.vlm.smolvlm.search import Prompt, Start, search
from scenecap.vlm.smolvlm.tree import UNTUNED

_ABSENT = 4
_CANDIDATES = 10
_CAPTION = Prompt(f"Write a short caption for this photo.{END}\n", "Assistant:")


@dataclass
class Answers:
    """Each public method is a part. `scenes` are all those of the split."""

    captioner: Captioner
    scenes: list[Scene]
    synonyms: CocoSynonyms
    subjects: dict[str, dict]
    described: dict[str, dict]
    """By the name of the photo's file."""

    def _said(self, seen: Seen, n: int, **options) -> list[dict]:
        return self.captioner.caption(seen, n, **options).to_dict()["captions"]

    def first(self, scene: Scene, seen: Seen) -> list[dict]:
        return self._said(seen, 1)

    def five(self, scene: Scene, seen: Seen) -> list[dict]:
        return self._said(seen, 5)

    def detail(self, scene: Scene, seen: Seen) -> list[dict]:
        return self._said(seen, 1, detail=True)

    def untuned(self, scene: Scene, seen: Seen) -> list[dict]:
        """The pretrained model, with the same beam: its longest hypothesis, as it stops early."""
        family = self.captioner.family
        start = Start(_CAPTION, UNTUNED, family.config.beam)
        (found,) = search(family.tree(seen.image_tokens), [start], 32)
        return [{"text": max((own.text for own in found), key=len, default=""), "groundings": []}]

    def candidates(self, scene: Scene, seen: Seen) -> list[dict]:
        """Some of the sentences that five captions are chosen from, drawn at random."""
        pipeline = self.captioner.family.pipeline(seen)
        found = pipeline.candidates({WHOLE: ()}, Request())
        parts = pipeline.parts(best(found), Request(), 4, 0) if found else []
        found += pipeline.candidates(dict.fromkeys(parts, ()), Request()) if parts else []
        drawn = random.Random(scene.id).sample(found, min(len(found), _CANDIDATES))
        return [{"about": c.part.nouns, "text": c.verdict.text, "score": c.score} for c in drawn]

    def edits(self, scene: Scene, seen: Seen) -> list[dict]:
        """What `ground` makes of true sentences, and of a false version of each."""
        edits = self.described[scene.path.name]["edits"]
        texts = [edit[key] for edit in edits for key in ("true", "false")]
        said = self.captioner.ground(seen, texts).to_dict()["captions"]
        return [
            {"kind": edit["kind"], "true": true, "false": false}
            for edit, true, false in zip(edits, said[::2], said[1::2], strict=True)
        ]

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
        pipeline, nouns = self.captioner.family.pipeline(seen), [*sorted(present), *absent]
        found = dict(zip(nouns, asked_about(pipeline.checker, pipeline.graph, nouns), strict=True))
        return {
            kind: {noun: found[noun] is not None for noun in sorted(own)}
            for kind, own in (("present", present), ("absent", absent))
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
