"""The photos that the shipped writer is built from, and how they are seen."""

import hashlib
import json
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path

from scenecap.datasets.features import SeenCache
from scenecap.datasets.load import locate_photos, read_dataset
from scenecap.datasets.scenes import Reference, Scene
from scenecap.models.evidence import Evidence
from scenecap.models.loading import SHIPPED
from scenecap.models.writer.adapter import Adapter
from scenecap.models.writer.onnx_runtime import OnnxLanguageModel
from scenecap.models.writer.tree import Tree
from scenecap.models.writer.witness import answers
from scenecap.vision.heads import GraphHeads
from scenecap.vision.localiser import Localiser
from scenecap.vision.sight import Sight
from scenecap.vision.text_encoder import TextEncoder


@dataclass
class Sources:
    data: Path
    heads: GraphHeads = field(default_factory=lambda: GraphHeads.load(SHIPPED))

    def rows(self, name: str, split: str) -> dict[str, dict]:
        """Of a dataset that is a JSON Lines file, by file name."""
        lines = (self.data / name / f"{split}.jsonl").read_text("utf-8").splitlines()
        return {row["file_name"]: row for row in map(json.loads, lines)}

    def scenes(self, name: str, count: int | None = None, split: str = "train") -> list[Scene]:
        """The first photos in the order of their names' digests, so that more only adds some."""
        folder = self.data / name
        if (folder / f"{split}.jsonl").exists():
            scenes = [
                Scene(file, file, tuple(map(Reference, sentences)), path=folder / file)
                for file, row in self.rows(name, split).items()
                for sentences in row.get("descriptions", [()])[:1]
            ]
        else:
            scenes = locate_photos(read_dataset(folder, (split,)), folder)[split]
        return sorted(scenes, key=lambda s: hashlib.sha256(s.path.name.encode()).digest())[:count]

    @cached_property
    def cache(self) -> SeenCache:
        return SeenCache(self.heads.side)

    @cached_property
    def encoder(self) -> TextEncoder:
        return TextEncoder(threads=1)

    @cached_property
    def stock(self) -> OnnxLanguageModel:
        return OnnxLanguageModel(Adapter(1), threads=1)

    def sight(self, scene: Scene) -> Sight:
        return Sight(self.cache.seen(scene.path, writer=False), self.heads, self.encoder)

    def tree(self, scene: Scene) -> Tree:
        return Tree.of(self.stock, self.cache.seen(scene.path).image_tokens.float().numpy())

    def evidence(self, scene: Scene, localiser: Localiser) -> tuple[Tree, Evidence]:
        tree = self.tree(scene)
        return tree, Evidence(self.sight(scene), localiser, partial(answers, tree))
