"""SmolVLM-500M's published files, its tokens, and the words in which we ask it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np
from PIL import Image
from tokenizers import Tokenizer

from scenecap.models.writer.shape import PHOTO_TOKENS, SIDE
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
)
END = "<end_of_utterance>"
TRUNK = (
    "<|im_start|>User:<fake_token_around_image><global-img>"
    + "<image>" * PHOTO_TOKENS
    + "<fake_token_around_image>"
)


@dataclass(frozen=True)
class Prompt:
    shared: str
    """Read with the whole photo in view, and so only once for all the prompts that have it."""
    own: str


def asking(question: str) -> Prompt:
    return Prompt(f"{question}{END}\n", "Assistant:")


WHOLE, NAME = asking("Write a short caption."), asking("Name this thing.")


def about(nouns: Sequence[str]) -> Prompt:
    """For a sentence whose subject is the first noun, and which names the others."""
    return Prompt(
        "Write a short caption about the", f" {' and the '.join(nouns)}.{END}\nAssistant:"
    )


@cache
def _tokenizer() -> Tokenizer:
    return Tokenizer.from_file(str(download(SMOLVLM, ["tokenizer.json"]) / "tokenizer.json"))


@lru_cache(1 << 12)
def encode(text: str) -> tuple[int, ...]:
    return tuple(_tokenizer().encode(text, add_special_tokens=False).ids)


def decode(tokens: Sequence[int]) -> str:
    return str(_tokenizer().decode(list(tokens)))


def plain(text: str) -> str:
    """A user's words, in which nothing can be read as one of the model's special tokens."""
    return text.replace("<", "‹")


def pixels_of(photo: Image.Image) -> np.ndarray:
    """Squash to a square, as SmolVLM does with its overview of a photo: (1, 3, 512, 512)."""
    square = np.asarray(photo.resize((SIDE, SIDE), Image.Resampling.LANCZOS))
    return square.transpose(2, 0, 1).astype(np.float32, order="C")[None] / 127.5 - 1
