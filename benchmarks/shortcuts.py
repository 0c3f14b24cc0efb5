"""What int8 gains `fast` in time, and costs it in quality. Prints JSON.

    python -m benchmarks.shortcuts DATA [--count 300]

It uses Flickr8k's first validation photos. The detectors take turns on each, on one thread.
"""

import argparse
import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from benchmarks.speed import Watch
from experiments.fast_model import read_photos
from scenecap.language.tokens import tokenize
from scenecap.metrics.cider import Cider
from scenecap.models.loading import find_model, load_describer
from scenecap.photos.reading import load_photo
from scenecap.vision.backbone import BackboneSettings, TorchBackbone


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="holds coco/, flickr8k/ and metrics/")
    parser.add_argument("--count", type=int, default=300)
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    model, watch = load_describer(find_model("fast")), Watch()
    photos, _ = read_photos(model, arguments.data, "val")
    side, scenes = model.heads.side, photos.scenes[: arguments.count]
    settings = BackboneSettings(side)
    detectors = {"fp32": TorchBackbone(settings), "int8": settings.load(threads=1)}
    graphs = {name: [] for name in detectors}
    for scene in scenes:
        image = load_photo(scene.path, side).image
        for name, backbone in detectors.items():
            graphs[name].append(model.heads.scene_graph(watch(name, backbone, image))[0])

    found, photos, first = {}, replace(photos, scenes=scenes), None
    references = [[tuple(tokenize(r.text)) for r in scene.references] for scene in scenes]
    cider = Cider.from_corpus(references)
    for name, own in graphs.items():
        for precision in ("fp32", "int8") if name == "int8" else ("fp32",):
            describer, row = replace(model, int8=precision == "int8"), f"{name}, {precision}"
            said = [watch(row, describer.describe, [g], 1, model.decoding)[0] for g in own]
            figures, seconds = photos.figures(said), watch.medians()
            texts = [tuple(tokenize(c[0].text)) if c else () for c in said]
            scores = np.array(list(map(cider.score, texts, references)))
            first = scores if first is None else first
            margin = 1.96 * (scores - first).std() / len(scores) ** 0.5
            found[f"{name} detector, {precision} decoder"] = {
                "detector seconds": round(seconds[name], 3),
                "decoder seconds": round(seconds[row], 4),
                "95% margin of the CIDEr difference from the first row": round(margin, 1),
            } | {key: figures[key] for key in ("cider", "f1_loc", "boxes_right")}
    print(json.dumps(found, indent=1))


if __name__ == "__main__":
    main()
