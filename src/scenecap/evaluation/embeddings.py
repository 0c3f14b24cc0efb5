"""Word vectors for noun IoU."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from scenecap.errors import DataError
from scenecap.metrics.control import Embed
from scenecap.runtime.threads import limit_threads


@dataclass(frozen=True)
class Embedding:
    name: str
    """Goes into the signature: noun IoU means nothing without it."""
    embed: Embed


def _owlvit(nouns: Sequence[str], threads: int | None) -> np.ndarray:
    from scenecap.vision.text_encoder import TextEncoder

    # In fp32, so that a published figure does not depend on our rounding.
    return TextEncoder(limit_threads(threads), int8=False)(nouns)


def owlvit(threads: int | None = None) -> Embedding:
    return Embedding("owlvit-base-patch32", lambda nouns: _owlvit(nouns, threads))


OWLVIT = owlvit()


def glove(path: Path) -> Embedding:
    """The vectors in a text file of a word and its numbers a line. Only the nouns are parsed."""

    def embed(nouns: Sequence[str]) -> np.ndarray:
        wanted = {noun.encode() for noun in nouns}
        vectors: dict[str, np.ndarray] = {}
        try:
            with path.open("rb") as file:
                for line in file:
                    word, _, numbers = line.partition(b" ")
                    # The largest GloVe file has a few entries of several words.
                    if word in wanted and numbers[:1] in b"-+0123456789":
                        vectors.setdefault(word.decode(), np.array(numbers.split(), float))
            if not vectors:
                raise ValueError("it has none of the captions' nouns")
            unknown = np.zeros_like(next(iter(vectors.values())))
            return np.stack([vectors.get(noun, unknown) for noun in nouns])
        except OSError as error:
            raise DataError(f"{path}: {error.strerror}") from error
        except ValueError as error:
            raise DataError(f"{path}: not a GloVe text file ({error})") from error

    return Embedding(path.name, embed)
