"""The writer in PyTorch: for GPUs, in half precision, and for training."""

import threading
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from PIL import Image
from torch import Tensor, nn

from scenecap.models.writer import shape
from scenecap.models.writer.adapter import Adapter
from scenecap.models.writer.pretrained import SMOLVLM, pixels_of
from scenecap.models.writer.tree import UNSEEN, Growth
from scenecap.runtime.downloads import download
from scenecap.runtime.together import Batched


def precision(device: str, training: bool) -> torch.dtype:
    """bfloat16 is what SmolVLM was trained in; its activations can overflow float16.

    A CPU that has bfloat16 products trains faster with them.
    """
    # Older PyTorch does not tell.
    abilities: dict[str, Any] = getattr(torch.cpu, "get_capabilities", dict)()
    halved = device != "cpu" or (training and abilities.get("avx512_bf16"))
    return torch.bfloat16 if halved else torch.float32


class Turn(NamedTuple):
    """One tree's next tokens, as `LanguageModel.read` takes them."""

    past: Any
    """Keys and values (2 · layers, 5, P, 64). They may come from the ONNX model."""
    growth: Growth
    rows: Sequence[int]
    photo: np.ndarray | None = None

    @property
    def sizes(self) -> tuple[int, int]:
        """P and T."""
        new, both = self.growth.mask.shape
        return both - new, new


class TorchWriter:
    """Both the image tower and the language model. Calls from several threads form batches."""

    def __init__(self, adapter: Adapter, device: str, training: bool = False) -> None:
        from transformers import AutoModelForImageTextToText
        from transformers.utils import logging

        logging.disable_progress_bar()
        self._device, self._dtype = device, precision(device, training)
        self._local = threading.local()
        whole: Any = AutoModelForImageTextToText.from_pretrained(
            download(SMOLVLM), dtype=self._dtype
        )
        self._whole = whole.to(device).eval().requires_grad_(False)
        self._text = whole.model.text_model
        for name, factors in adapter.to(device).factors().items():
            self._text.get_submodule(name).register_forward_hook(partial(self._adapt, *factors))
        self._see, self._read = Batched(self._see_all), Batched(self.read_all)

    def _adapt(self, a: Tensor, b: Tensor, _: nn.Module, x: tuple[Tensor], y: Tensor) -> Tensor:
        term: Tensor = (x[0].float() @ a * self._local.strengths) @ b
        return y + term.to(y.dtype)

    def _tensor(self, values: Any) -> Tensor:
        return torch.as_tensor(values).to(self._device, self._dtype)

    @torch.no_grad()
    def _see_all(self, pixels: list[np.ndarray]) -> list[Tensor]:
        patches = self._whole.model.vision_model(self._tensor(np.concatenate(pixels)))
        tokens: Tensor = self._whole.model.connector(patches.last_hidden_state)
        return [own.clone() for own in tokens.half().cpu()]

    def __call__(self, photo: Image.Image) -> Tensor:
        """(64, 960) in fp16."""
        return self._see(pixels_of(photo))

    def _cache(self, turns: Sequence[Turn], longest: int) -> Any:
        from transformers import DynamicCache

        sizes = 2 * shape.LAYERS, len(turns), shape.KEY_HEADS, longest, shape.HEAD
        pasts, cache = torch.zeros(sizes, dtype=self._dtype, device=self._device), DynamicCache()
        for index, turn in enumerate(turns):
            if turn.past is not None:
                past = np.stack(turn.past) if isinstance(turn.past, list) else turn.past
                pasts[:, index, :, : turn.sizes[0]] = self._tensor(past)
        for layer in range(shape.LAYERS if longest else 0):
            cache.update(pasts[2 * layer], pasts[2 * layer + 1], layer)
        return cache

    def log_probs(self, turns: Sequence[Turn]) -> tuple[list[Tensor], Any]:
        """Each turn's (R, vocabulary) with gradients, and the cache. Past and new are padded."""
        old, new = np.max([turn.sizes for turn in turns], 0).tolist()
        tokens, positions = np.zeros((2, len(turns), new), np.int64)
        strengths = np.zeros((len(turns), new, 1), np.float32)
        mask = np.full((len(turns), 1, new, old + new), UNSEEN, np.float32)
        for index, turn in enumerate(turns):
            (past, count), growth = turn.sizes, turn.growth
            tokens[index, :count], positions[index, :count] = growth.tokens, growth.positions
            strengths[index, :count, 0] = growth.strengths
            mask[index, 0][:count, np.r_[:past, old : old + count]] = growth.mask
        ids, places, self._local.strengths = (
            torch.from_numpy(array).to(self._device) for array in (tokens, positions, strengths)
        )
        x, cache = self._text.embed_tokens(ids), self._cache(turns, old)
        if photos := [turn.photo for turn in turns if turn.photo is not None]:
            x[ids == shape.IMAGE_TOKEN] = self._tensor(np.concatenate(photos))
        # By position, as transformers 5 has renamed the cache's argument.
        hidden = self._text(None, self._tensor(mask), places, cache, x).last_hidden_state
        rows = torch.cat([own[list(turn.rows)] for own, turn in zip(hidden, turns, strict=True)])
        log_probs = self._whole.lm_head(rows).float().log_softmax(-1)
        return list(log_probs.split([len(turn.rows) for turn in turns])), cache

    @torch.no_grad()
    def read_all(self, turns: list[Turn]) -> list[tuple[np.ndarray, Tensor]]:
        """`read` for several trees."""
        log_probs, cache = self.log_probs(turns)
        kept = torch.stack([part for layer in cache.layers for part in (layer.keys, layer.values)])
        old = max(turn.sizes[0] for turn in turns)
        columns = (np.r_[:past, old : old + new] for past, new in (turn.sizes for turn in turns))
        return [
            (own.cpu().numpy(), kept[:, index][:, :, real.tolist()])
            for index, (own, real) in enumerate(zip(log_probs, columns, strict=True))
        ]

    def read(
        self, past: Any, growth: Growth, rows: Sequence[int], photo: np.ndarray | None = None
    ) -> tuple[np.ndarray, Tensor]:
        return self._read(Turn(past, growth, rows, photo))
