"""What each way of speeding up the model gains in time and costs in quality. Prints JSON.

    python -m benchmarks.shortcuts DATA [--count 300] [--detectors fp32 int8 ...]

It uses Flickr8k's first validation photos. The detectors take turns on each, on one thread.
"""

import argparse
import json
import sys
from collections.abc import Callable, Sequence
from contextlib import redirect_stdout
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch import Tensor, nn
from transformers import OwlViTForObjectDetection

from benchmarks.speed import Watch
from experiments.fast_model import read_photos
from scenecap.language.tokens import tokenize
from scenecap.metrics.cider import Cider
from scenecap.models.loading import find_model, load_describer
from scenecap.photos.reading import load_photo
from scenecap.vision.backbone import Backbone, BackboneSettings, download_owlvit, pixels_of

_PRUNED_AFTER, _KEPT = 4, 160
_CALIBRATION = 16


class Tower(nn.Module):
    """The stock image tower. With `prune`, the patches most like the mean skip the later layers."""

    def __init__(self, prune: bool = False) -> None:
        super().__init__()
        model = OwlViTForObjectDetection.from_pretrained(download_owlvit()).eval()
        self.tower, self.norm, self.prune = model.owlvit.vision_model, model.layer_norm, prune

    @torch.no_grad()
    def forward(self, pixels: Tensor) -> Tensor:
        tower, layers = self.tower, self.tower.encoder.layers
        x = tower.pre_layernorm(tower.embeddings(pixels, interpolate_pos_encoding=True))
        for layer in layers[: _PRUNED_AFTER if self.prune else None]:
            x = layer(x, None)
        if self.prune:
            oddness = (x[0] - x[0, 1:].mean(0)).norm(dim=1)
            oddness[0] = torch.inf
            kept = oddness.topk(1 + _KEPT).indices
            for layer in layers[_PRUNED_AFTER:]:
                x[:, kept] = layer(x[:, kept], None)
        x = tower.post_layernorm(x[0])
        return torch.cat([x[:1], self.norm(x[1:] * x[:1])])


def _openvino(samples: Sequence[Tensor]) -> Callable[[Tensor], Tensor]:
    """Static int8 with SmoothQuant, as its makers advise for transformers."""
    import nncf
    import openvino

    model = openvino.convert_model(Tower(), example_input=samples[0], input=list(samples[0].shape))
    data, kind = nncf.Dataset([sample.numpy() for sample in samples]), nncf.ModelType.TRANSFORMER
    with redirect_stdout(sys.stderr):  # Its progress bars would spoil the JSON.
        model = nncf.quantize(model, data, model_type=kind, subset_size=len(samples))
    compiled = openvino.compile_model(model, "CPU", {"INFERENCE_NUM_THREADS": 1})
    return lambda pixels: torch.from_numpy(compiled(pixels.numpy())[0])


def detector(name: str, side: int, spare: Sequence[Image.Image]) -> Backbone:
    def pixels(photo: Image.Image) -> Tensor:
        return torch.from_numpy(pixels_of(photo, side))

    if name == "int8":
        return BackboneSettings(side).load(threads=1)
    run = _openvino(list(map(pixels, spare))) if name == "openvino" else Tower(name == "pruned")
    return lambda photo: run(pixels(photo)).half()


def main() -> None:
    names = ("fp32", "int8", "pruned", "openvino")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="holds coco/, flickr8k/ and metrics/")
    parser.add_argument("--count", type=int, default=300)
    parser.add_argument("--detectors", nargs="+", choices=names, default=names[:3])
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    model, watch = load_describer(find_model("fast")), Watch()
    photos, _ = read_photos(model, arguments.data, "val")
    side, scenes = model.heads.side, photos.scenes[: arguments.count]
    spare = [load_photo(scene.path, side).image for scene in photos.scenes[-_CALIBRATION:]]
    detectors = {name: detector(name, side, spare) for name in arguments.detectors}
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
