"""Show, Control and Tell's test items: a set of regions, and the captions that are about it."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from scenecap.datasets.scenes import Scene
from scenecap.evaluation.prediction_files import FORMAT_VERSION
from scenecap.graph.boxes import Box, scale_box

# As a share of the photo: enough for boxes rounded to the pixels of a small copy.
_TOLERANCE = 0.01


@dataclass(frozen=True)
class RegionSet:
    name: str
    scene: Scene
    regions: tuple[Box, ...]
    """Shares of the photo, in the order of first mention."""
    references: tuple[str, ...]

    def to_json(self) -> str:
        """A record that is a prediction once it has a `caption`."""
        width, height = self.scene.size or (1, 1)
        boxes = [[round(x, 4) for x in scale_box(box, width, height)] for box in self.regions]
        photo = {"image_id": self.scene.id, "file_name": self.scene.file_name}
        size = {"width": width, "height": height}
        return json.dumps({"format_version": FORMAT_VERSION, **photo, **size, "regions": boxes})


def region_sets(scenes: Iterable[Scene]) -> list[RegionSet]:
    """Each caption with a box defines a set; a photo's captions with the same boxes share one."""
    found = []
    for scene in scenes:
        groups: dict[frozenset[Box], tuple[tuple[Box, ...], list[str]]] = {}
        for reference in scene.references:
            if boxes := tuple(dict.fromkeys(b for p in reference.phrases for b in p.boxes)):
                groups.setdefault(frozenset(boxes), (boxes, []))[1].append(reference.text)
        for number, (regions, texts) in enumerate(groups.values()):
            found.append(RegionSet(f"{scene.id}#{number}", scene, regions, tuple(texts)))
    return found


def closest_region_set(regions: Sequence[Box], sets: Iterable[RegionSet]) -> str | None:
    """The name of the set with these regions, in any order and up to rounding."""

    def distance(other: RegionSet) -> float:
        gaps = np.abs(np.array(regions)[:, None] - np.array(other.regions)).max(-1)
        return float(max(gaps.min(0).max(), gaps.min(1).max()))

    same_size = [(distance(one), one.name) for one in sets if len(one.regions) == len(regions)]
    gap, name = min(same_size, default=(np.inf, None))
    return name if gap <= _TOLERANCE else None
