"""Any image-text-to-text model that transformers loads without remote code, as a `Chat`."""

import io
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import torch
from PIL import Image
from transformers import (
    MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING,
    AutoConfig,
    AutoModelForImageTextToText,
    AutoProcessor,
    StoppingCriteriaList,
)

from scenecap.errors import ModelError
from scenecap.vlm.protocol import CUT_OFF, NoAnswerError, Sampling

_TOKENS = 1024
"""The most tokens of a reply, thinking included."""


class TransformersChat:
    at_once = 1

    def __init__(self, name: str, device: str = "cpu", revision: str | None = None) -> None:
        """`name` is a folder or a hub id. Only its config is read until it is started."""
        self.settings = {"writer": f"{name}@{revision}" if revision else name}
        self._name, self._device = name, device
        self._source: dict[str, Any] = {"revision": revision, "trust_remote_code": False}
        self._lock, self._closed = threading.Lock(), False
        with self._explained("cannot be loaded"):
            self._config = AutoConfig.from_pretrained(name, **self._source)
        if type(self._config) not in MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING:
            raise ModelError(f"{name}: a {self._config.model_type} model cannot describe pictures")

    @contextmanager
    def _explained(self, failure: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # Each architecture, and the hub's client, has its own.
            cause = " ".join(str(error).split())
            if "trust_remote_code" in cause:
                cause = "it needs its own code, which scenecap never runs; serve it and give a URL"
            raise ModelError(f"the writer {self._name} {failure}: {cause}") from error

    @property
    def memory(self) -> int:
        with self._explained("cannot be loaded"), torch.device("meta"):
            model = AutoModelForImageTextToText.from_config(self._config, trust_remote_code=False)
        return int(model.num_parameters()) * (4 if self._device == "cpu" else 2)

    @cached_property
    def _loaded(self) -> tuple[Any, Any]:
        with self._explained("cannot be loaded"):
            processor = AutoProcessor.from_pretrained(self._name, **self._source)
            if not getattr(processor, "chat_template", None):
                raise ValueError("it has no chat template; choose an instruction-tuned model")
            # Most CPUs are many times slower in 16 bits.
            dtype = torch.float32 if self._device == "cpu" else "auto"
            model: Any = AutoModelForImageTextToText.from_pretrained(
                self._name, dtype=dtype, **self._source
            )
            return processor, model.to(self._device)

    def start(self) -> None:
        _ = self._loaded

    def close(self) -> None:
        self._closed = True

    def _stops(self, tokens: torch.Tensor, _: object) -> torch.Tensor:
        return torch.full(tokens.shape[:1], self._closed, device=tokens.device)

    def ask(self, picture: bytes, question: str, sampling: Sampling | None) -> str:
        image = {"type": "image", "image": Image.open(io.BytesIO(picture))}
        messages = [{"role": "user", "content": [image, {"type": "text", "text": question}]}]
        options: dict[str, Any] = {"do_sample": bool(sampling), "max_new_tokens": _TOKENS}
        options["stopping_criteria"] = StoppingCriteriaList([self._stops])
        processor, model = self._loaded
        with self._lock, self._explained("failed"), torch.random.fork_rng([]):
            if sampling:
                torch.manual_seed(sampling.seed)
                options |= {"top_k": sampling.top_k, "temperature": sampling.temperature}
            inputs = processor.apply_chat_template(
                messages,
                add_generation_prompt=True,
                tokenize=True,
                return_dict=True,
                return_tensors="pt",
            ).to(model.device, model.dtype)
            tokens = model.generate(**inputs, **options)[0].tolist()
        tokens = tokens[0 if model.config.is_encoder_decoder else inputs["input_ids"].shape[1] :]
        if len(tokens) >= _TOKENS or self._closed:
            raise NoAnswerError(CUT_OFF)
        # Where this tag is a special token, decoding would drop it and keep the thoughts.
        if (thought := processor.tokenizer.get_added_vocab().get("</think>")) in tokens:
            tokens = tokens[tokens.index(thought) + 1 :]
        return str(processor.decode(tokens, skip_special_tokens=True))
