"""SmolVLM on a CPU: int8 graphs in ONNX Runtime, converted once."""

from functools import cache, partial

import numpy as np
from PIL import Image

from scenecap.runtime.downloads import download
from scenecap.runtime.sessions import Graph, cached_session, is_cached
from scenecap.vlm.smolvlm.adapter import Adapter, new_adapter
from scenecap.vlm.smolvlm.pretrained import SMOLVLM, pixels_of, rotary, sizes
from scenecap.vlm.smolvlm.tree import Growth, Prediction

NAME = "smolvlm-500m-instruct-int8-v1"
_LANGUAGE_MODEL = f"writers/{NAME}-language-v2"


def _convert(part: str, megabytes: int) -> Graph:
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


@cache
def _no_adapter() -> Adapter:
    return new_adapter(rank=1)


class OnnxLanguageModel:
    @staticmethod
    def is_converted() -> bool:
        return is_cached(_LANGUAGE_MODEL)

    def __init__(self, adapter: Adapter, threads: int = 0) -> None:
        build = partial(_convert, "language model", 460)
        self._session = cached_session(_LANGUAGE_MODEL, build, threads)
        self._adapter = adapter

    def __call__(self, growth: Growth) -> Prediction:
        size, (cos, sin) = sizes(), rotary(growth.positions)
        photo = np.zeros((1, len(growth.tokens), size.width), np.float32)
        if growth.photo is not None:
            photo[0, growth.tokens == size.image_token] = growth.photo
        adapter, scales = self._adapter, growth.lora_scales.reshape(1, len(growth.tokens), -1)
        if not scales.any():
            adapter, scales = _no_adapter(), scales[:, :, :1]
        # The output layer is an eighth of a token's cost, so a token asked about twice is one row.
        rows, row = np.unique(growth.rows, return_inverse=True)
        targets, target = np.unique(growth.targets, return_inverse=True)
        inputs = {
            "tokens": growth.tokens,
            "photo": photo,
            "cos": cos,
            "sin": sin,
            "mask": np.tile(growth.mask, (size.heads // size.key_heads, 1)),
            "lora_scales": scales,
            "rows": rows,
            "targets": np.tile(targets, (1, len(rows), 1)),
            "top": [growth.top],
        }
        inputs |= {f"past{index}": kept for index, kept in enumerate(growth.past)}
        feed = {name: np.ascontiguousarray(value, np.float32) for name, value in inputs.items()}
        tokens, log_probs, asked, new = self._session.run(None, feed | adapter)
        keys_values = new.reshape(-1, size.key_heads, *new.shape[1:])
        return Prediction(
            tokens[0, row].astype(int), log_probs[0, row], asked[0, row, target], keys_values
        )
