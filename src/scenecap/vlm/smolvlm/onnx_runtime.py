"""SmolVLM on a CPU: int8 graphs in ONNX Runtime, converted once."""

from functools import partial

import numpy as np
from PIL import Image

from scenecap.runtime.downloads import download
from scenecap.runtime.sessions import cached_session
from scenecap.vlm.smolvlm.adapter import Adapter
from scenecap.vlm.smolvlm.pretrained import SMOLVLM, pixels_of, rotary, sizes
from scenecap.vlm.smolvlm.tree import Growth, Prediction

NAME = "smolvlm-500m-instruct-int8-v1"


def _convert(part: str, megabytes: int) -> bytes:
    from scenecap.runtime.onnx_builder import PublishedWeights
    from scenecap.vlm.smolvlm.onnx_graphs import language_graph, vision_graph

    weights = PublishedWeights(download(SMOLVLM))
    what = f"Converting the writer's {part} to int8 ({megabytes} MB), once"
    graph = vision_graph if part == "vision encoder" else language_graph
    return graph(weights.__getitem__, what)


class OnnxVisionEncoder:
    def __init__(self, threads: int = 0) -> None:
        build = partial(_convert, "vision encoder", 100)
        self._session = cached_session(f"writers/{NAME}-tower", build, threads)

    def __call__(self, photo: Image.Image) -> np.ndarray:
        """(grid², width) in fp16."""
        (tokens,) = self._session.run(None, {"pixels": pixels_of(photo)})
        return np.asarray(tokens[0], np.float16)


class OnnxLanguageModel:
    def __init__(self, adapter: Adapter, threads: int = 0) -> None:
        build = partial(_convert, "language model", 460)
        self._session = cached_session(f"writers/{NAME}-language-v2", build, threads)
        self._adapter = adapter

    def __call__(self, growth: Growth) -> Prediction:
        size, (cos, sin) = sizes(), rotary(growth.positions)
        photo = np.zeros((1, len(growth.tokens), size.width), np.float32)
        if growth.photo is not None:
            photo[0, growth.tokens == size.image_token] = growth.photo
        inputs = {
            "tokens": growth.tokens,
            "photo": photo,
            "cos": cos,
            "sin": sin,
            "mask": np.tile(growth.mask, (size.heads // size.key_heads, 1)),
            "lora_scales": growth.lora_scales[None, :, None],
            "rows": growth.rows,
            "targets": growth.targets[None, :, None],
            "top": [growth.top],
        }
        inputs |= {f"past{index}": kept for index, kept in enumerate(growth.past)}
        feed = {name: np.ascontiguousarray(value, np.float32) for name, value in inputs.items()}
        tokens, log_probs, targets, new = self._session.run(None, feed | self._adapter)
        keys_values = new.reshape(-1, size.key_heads, *new.shape[1:])
        return Prediction(tokens[0].astype(int), log_probs[0], targets[0, :, 0], keys_values)
