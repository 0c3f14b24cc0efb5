"""The writer on a CPU: int8 graphs in ONNX Runtime, converted once."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import torch
from PIL import Image
from safetensors import safe_open

from scenecap.models.writer import shape
from scenecap.models.writer.adapter import Adapter
from scenecap.models.writer.pretrained import SMOLVLM, pixels_of
from scenecap.models.writer.tree import Growth
from scenecap.runtime.downloads import download
from scenecap.runtime.sessions import cached_session

NAME = "smolvlm-500m-instruct-int8-v1"
_FREQUENCIES = shape.ROPE_THETA ** -np.linspace(0, 1, shape.HEAD // 2, endpoint=False)


def _convert(part: str, megabytes: int) -> bytes:
    from scenecap.models.writer.onnx_graphs import language_graph, tower_graph

    file = safe_open(download(SMOLVLM) / "model.safetensors", "pt")
    what = f"Converting the writer's {part} to int8 ({megabytes} MB), once"
    graph = tower_graph if part == "image tower" else language_graph
    return graph(lambda name: file.get_tensor(name).float().numpy(), what)


class OnnxTower:
    def __init__(self, threads: int = 0) -> None:
        build = partial(_convert, "image tower", 100)
        self._session = cached_session(f"writers/{NAME}-tower", build, threads)

    def __call__(self, photo: Image.Image) -> torch.Tensor:
        """(64, 960) in fp16."""
        (tokens,) = self._session.run(None, {"pixels": pixels_of(photo)})
        return torch.from_numpy(tokens[0]).half()


class OnnxLanguageModel:
    def __init__(self, adapter: Adapter, threads: int = 0) -> None:
        build = partial(_convert, "language model", 460)
        self._session = cached_session(f"writers/{NAME}-language", build, threads)
        # These share the adapter's memory, so they follow it while it is trained.
        self._factors = {
            f"{name}.{letter}": factor.detach().numpy()
            for name, factors in adapter.factors().items()
            for letter, factor in zip("ab", factors, strict=True)
        }

    def read(
        self,
        past: list[np.ndarray] | None,
        growth: Growth,
        rows: Sequence[int],
        photo: np.ndarray | None = None,
    ) -> tuple[np.ndarray, list[np.ndarray]]:
        past = past or [np.zeros((shape.KEY_HEADS, 0, shape.HEAD), np.float32)] * 2 * shape.LAYERS
        added = np.zeros((1, len(growth.tokens), shape.WIDTH), np.float32)
        if photo is not None:
            added[0, growth.tokens == shape.IMAGE_TOKEN] = photo
        angles = growth.positions[:, None] * _FREQUENCIES
        inputs = {
            "tokens": growth.tokens,
            "photo": added,
            "cos": np.tile(np.cos(angles), 2),
            "sin": np.hstack([-np.sin(angles), np.sin(angles)]),
            "mask": np.tile(growth.mask, (shape.HEADS // shape.KEY_HEADS, 1)),
            "strength": growth.strengths[None, :, None],
            "rows": rows,
        }
        feed = {name: np.asarray(value, np.float32) for name, value in inputs.items()}
        feed |= self._factors | {f"past{index}": kept for index, kept in enumerate(past)}
        log_probs, *present = self._session.run(None, feed)
        return log_probs[0], present
