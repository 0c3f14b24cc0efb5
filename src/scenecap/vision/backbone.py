"""OWL-ViT's frozen vision encoder: ONNX Runtime int8 on a CPU, PyTorch on a GPU."""

import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from PIL import Image

from scenecap.runtime.downloads import Pretrained, download
from scenecap.runtime.sessions import Graph, cached_session

log = logging.getLogger(__name__)

OWLVIT = Pretrained(
    "the detector",
    "google/owlvit-base-patch32",
    {
        "config.json": "b5934e0d2933194b8a85f93674e577feaa1a1ba2dc1d143b2d5e5305ff7a9d7c",
        "merges.txt": "9fd691f7c8039210e0fced15865466c65820d09b63988b0174bfe25de299051a",
        "model.safetensors": "4dbe0399f0b7d7c8dddf1535a98769cc30743bebc877aea681998c8d984ce52b",
        "special_tokens_map.json": (
            "f118ab3a983206e4f32583448de6bd6aae4ee21869135cef1f5848a753cdaab6"
        ),
        "tokenizer_config.json": "da35aceebeda2adf44094a5867940b09379323b9390fa9197b57044e106bfb6e",
        "vocab.json": "e089ad92ba36837a0d31433e555c8f45fe601ab5c221d4f607ded32d9f7a4349",
    },
    megabytes=613,
    revision="cbc355fb364588351c5d51c7f74465e8e7ec6f72",
)
PATCH = 32
FEATURE_SIZE = 768
_GRAPH_VERSION = 1
_MEAN = np.array([0.48145466, 0.4578275, 0.40821073], np.float32)
_STD = np.array([0.26862954, 0.26130258, 0.27577711], np.float32)


class Backbone(Protocol):
    """Turns a photo into tokens (1 + P, 768) in fp16: the whole photo's, then one per patch."""

    def __call__(self, photo: Image.Image) -> np.ndarray: ...


@dataclass(frozen=True)
class BackboneSettings:
    """Everything that the tokens of a photo depend on."""

    side: int = 512
    device: str = "cpu"

    @property
    def name(self) -> str:
        precision = "int8" if self.device == "cpu" else "fp32"
        return f"owlvit-base-patch32-{self.side}-{precision}-v{_GRAPH_VERSION}"

    def load(self, threads: int = 0) -> Backbone:
        """Start the runtime that suits the device. `threads=0` is the default count."""
        if self.device == "cpu":
            return OnnxBackbone(self, threads)
        return TorchBackbone(self)


def download_owlvit() -> Path:
    return download(OWLVIT)


def pixels_of(photo: Image.Image, side: int) -> np.ndarray:
    """Squash to a square, as OWL-ViT was trained: (1, 3, side, side)."""
    square = np.asarray(photo.resize((side, side), Image.Resampling.BICUBIC))
    planes = square.transpose(2, 0, 1).astype(np.float32, order="C")
    return ((planes / 255 - _MEAN[:, None, None]) / _STD[:, None, None])[None]


def _convert(side: int) -> Graph:
    from scenecap.runtime.onnx_builder import PublishedWeights
    from scenecap.vision.onnx_graph import build_graph

    weights = PublishedWeights(download_owlvit())
    log.info("Converting the detector to int8, once")
    return build_graph(weights, side)


class OnnxBackbone:
    """The int8 encoder. Photos go one at a time: a batch would share its activation scales."""

    def __init__(self, settings: BackboneSettings, threads: int = 0) -> None:
        self._side = settings.side
        name = f"detectors/{settings.name}"
        self._session = cached_session(name, lambda: _convert(settings.side), threads)

    def __call__(self, photo: Image.Image) -> np.ndarray:
        (tokens,) = self._session.run(None, {"pixels": pixels_of(photo, self._side)})
        return np.asarray(tokens[0], np.float16)


class TorchBackbone:
    """The fp32 encoder from transformers, on any PyTorch device."""

    def __init__(self, settings: BackboneSettings) -> None:
        from transformers import OwlViTForObjectDetection

        self._settings = settings
        model: Any = OwlViTForObjectDetection.from_pretrained(download_owlvit())
        self._encoder = model.get_submodule("owlvit.vision_model").to(settings.device).eval()
        self._norm = model.get_submodule("layer_norm").to(settings.device)

    def __call__(self, photo: Image.Image) -> np.ndarray:
        import torch

        pixels = torch.from_numpy(pixels_of(photo, self._settings.side)).to(self._settings.device)
        with torch.no_grad():
            hidden = self._encoder(pixels, interpolate_pos_encoding=True).last_hidden_state[0]
            hidden = self._encoder.get_submodule("post_layernorm")(hidden)
            tokens = torch.cat([hidden[:1], self._norm(hidden[1:] * hidden[:1])])
        return tokens.half().cpu().numpy()
