"""SmolVLM-500M's published files, its sizes and its tokens."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np
from PIL import Image
from tokenizers import Tokenizer

from scenecap.runtime.downloads import Pretrained, download

SMOLVLM = Pretrained(
    "the writer",
    "HuggingFaceTB/SmolVLM-500M-Instruct",
    {
        "config.json": "daacbbca6af3c34e50466c72aed2df4553a08084f6a0551d4ae420a241cb66c6",
        "model.safetensors": "d05b567eeaf534e83d375551f068ed57b5f52d37c657197f644af5ef9db091a2",
        "tokenizer.json": "5ece781dc8d2b2f3e2f289ca0ae50b17cfc27dd27bfe7971bb8241e0b964331a",
    },
    megabytes=1019,
    revision="753c1752602b5e739af7a7fa6947a635051897a3",
)
END = "<end_of_utterance>"


@dataclass(frozen=True)
class Sizes:
    side: int
    patch: int
    shuffle: int
    """Each block of so many patches a side becomes one token."""
    vision_layers: int
    vision_heads: int
    vision_width: int
    layers: int
    width: int
    hidden: int
    heads: int
    key_heads: int
    head: int
    rope_theta: float
    image_token: int

    @property
    def grid(self) -> int:
        """The photo is read as grid × grid tokens."""
        return self.side // self.patch // self.shuffle


@cache
def sizes() -> Sizes:
    config = json.loads((download(SMOLVLM, ["config.json"]) / "config.json").read_bytes())
    vision, text = config["vision_config"], config["text_config"]
    return Sizes(
        side=vision["image_size"],
        patch=vision["patch_size"],
        shuffle=config["scale_factor"],
        vision_layers=vision["num_hidden_layers"],
        vision_heads=vision["num_attention_heads"],
        vision_width=vision["hidden_size"],
        layers=text["num_hidden_layers"],
        width=text["hidden_size"],
        hidden=text["intermediate_size"],
        heads=text["num_attention_heads"],
        key_heads=text["num_key_value_heads"],
        head=text["head_dim"],
        rope_theta=text["rope_theta"],
        image_token=config["image_token_id"],
    )


@cache
def tokenizer() -> Tokenizer:
    return Tokenizer.from_file(str(download(SMOLVLM, ["tokenizer.json"]) / "tokenizer.json"))


@lru_cache(1 << 12)
def encode(text: str) -> tuple[int, ...]:
    return tuple(tokenizer().encode(text, add_special_tokens=False).ids)


def token_spans(answer: str) -> np.ndarray:
    """(T, 2) the characters of each token of an answer, which is read after a space."""
    offsets = tokenizer().encode(" " + plain(answer), add_special_tokens=False).offsets
    return np.asarray(np.maximum(np.reshape(offsets, (-1, 2)) - 1, 0))


def decode(tokens: Sequence[int]) -> str:
    return str(tokenizer().decode(list(tokens)))


def plain(text: str) -> str:
    """A user's words, in which nothing can be read as one of the model's special tokens."""
    return text.replace("<", "‹")


def pixels_of(photo: Image.Image) -> np.ndarray:
    """Squash to a square, as SmolVLM does with its overview of a photo: (1, 3, side, side)."""
    square = np.asarray(photo.resize((sizes().side,) * 2, Image.Resampling.LANCZOS))
    return square.transpose(2, 0, 1).astype(np.float32, order="C")[None] / 127.5 - 1


def rotary(positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Cosines and signed sines (T, head): x turns to x · cos + (x with halves swapped) · sin."""
    frequencies = sizes().rope_theta ** -np.linspace(0, 1, sizes().head // 2, endpoint=False)
    angles = positions[:, None] * frequencies
    cos, sin = np.cos(angles).astype(np.float32), np.sin(angles).astype(np.float32)
    return np.hstack([cos, cos]), np.hstack([-sin, sin])
