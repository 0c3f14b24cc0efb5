"""The photos that the shipped writer is built from, and what is known of each."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path

import numpy as np

from scenecap.captioning.evidence import Evidence
from scenecap.datasets.features import SeenCache
from scenecap.datasets.load import locate_photos, read_dataset
from scenecap.datasets.scenes import Reference, Scene
from scenecap.language.wordnet import is_noun
from scenecap.models.loading import SHIPPED
from scenecap.vision.detections import Detections
from scenecap.vision.heads import GraphHeads
from scenecap.vision.localiser import Localiser
from scenecap.vision.text_encoder import TextEncoder
from scenecap.vlm.smolvlm.adapter import new_adapter
from scenecap.vlm.smolvlm.onnx_runtime import OnnxLanguageModel
from scenecap.vlm.smolvlm.photo import SmolVlmPhoto, Style
from scenecap.vlm.smolvlm.tree import Tree

HERE = Path(__file__).parent


def read_rows(path: Path) -> dict[str, dict]:
    """A JSON Lines file's rows, by file name."""
    rows = map(json.loads, path.read_text("utf-8").splitlines())
    return {row["file_name"]: row for row in rows}


def shuffled(names: Iterable[str]) -> list[str]:
    """In the order of their digests, so that taking more only adds some."""
    return sorted(names, key=lambda name: hashlib.sha256(name.encode()).digest())


def rng_for(name: str, *more: int) -> np.random.Generator:
    return np.random.default_rng([*name.encode(), *more])


@cache
def _scenes(data: Path, dataset: str, split: str) -> dict[str, Scene]:
    folder = data / dataset
    if (folder / f"{split}.jsonl").exists():
        scenes = [
            Scene(file, file, tuple(map(Reference, sentences)), path=folder / file)
            for file, row in read_rows(folder / f"{split}.jsonl").items()
            for sentences in row.get("descriptions", [()])[:1]
        ]
    else:
        scenes = locate_photos(read_dataset(folder, (split,)), folder)[split]
    return {scene.path.relative_to(data).as_posix(): scene for scene in scenes}


@dataclass
class Sources:
    """A photo's name is its path within `data`."""

    data: Path
    heads: GraphHeads = field(default_factory=lambda: GraphHeads.load(SHIPPED))

    def rows(self, dataset: str, split: str) -> dict[str, dict]:
        return read_rows(self.data / dataset / f"{split}.jsonl")

    def scenes(self, dataset: str, split: str = "train") -> dict[str, Scene]:
        return _scenes(self.data, dataset, split)

    def scene(self, name: str) -> Scene:
        return self.scenes(name.partition("/")[0])[name]

    @cached_property
    def described(self) -> dict[str, dict]:
        return self.rows("described", "train")

    @cached_property
    def trial(self) -> dict[str, dict]:
        """Marked sentences of an earlier model, which come with the data."""
        return self.rows("described", "marked")

    @cached_property
    def untuned(self) -> dict[str, dict]:
        """The pretrained model's own captions, which keep the exact names that it knows."""
        return read_rows(HERE / "untuned.jsonl")

    @cached_property
    def pools(self) -> tuple[list[str], list[str], list[str]]:
        """Sets of training photos. Each stage samples on one that the stage before did not use.
        The third is mostly of COCO, whose scenes have the small things that the others lack."""
        rest = shuffled(self.described.keys() - self.trial.keys())
        coco = [name for name in rest if name.startswith("coco")][:250]
        flickr = shuffled(self.scenes("flickr8k"))[:120]
        rest = [name for name in rest if name not in coco]
        second, scenes = rest[:1000], [name for name in rest[1000:] if name.startswith("coco")]
        third = [*scenes[:300], *sorted(second, key=lambda name: name.startswith("varied"))[:700]]
        return [*self.trial, *coco, *flickr], second, third

    @cached_property
    def coco_classes(self) -> list[str]:
        scenes = self.scenes("coco-extra").values()
        return sorted({own.label for scene in scenes for own in scene.instances})

    @cached_property
    def subject_classes(self) -> list[str]:
        """The labels of `varied` that are everyday words, by their few word pieces."""
        labels = {
            own.lower() for row in self.rows("varied", "train").values() for own in row["labels"]
        }
        return sorted(own for own in labels if is_noun(own) and not self.encoder.tokens(own)[1:])

    @cached_property
    def cache(self) -> SeenCache:
        return SeenCache(self.heads.side)

    @cached_property
    def encoder(self) -> TextEncoder:
        return TextEncoder(threads=1)

    @cached_property
    def localiser(self) -> Localiser:
        return Localiser.load(SHIPPED)

    @cached_property
    def untuned_model(self) -> OnnxLanguageModel:
        return OnnxLanguageModel(new_adapter(1), threads=1)

    def scorer(self, name: str) -> SmolVlmPhoto:
        tree = Tree.of(self.untuned_model, self.cache.image_tokens(self.data / name))
        return SmolVlmPhoto(tree, Style())

    def detections(self, name: str) -> Detections:
        return Detections(self.cache.seen(self.data / name, writer=False), self.heads, self.encoder)

    def evidence(self, name: str) -> Evidence:
        """The detector's alone."""
        return Evidence(self.detections(name), self.localiser)
