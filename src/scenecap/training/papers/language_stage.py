"""CGRL's first stage: learn the language encoder by reconstructing captions from their graphs."""

import logging
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from filelock import FileLock
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from scenecap.language.vocabulary import Vocabulary, caption_words
from scenecap.models.papers.batch import pad
from scenecap.models.papers.consensus import consensus_values
from scenecap.models.papers.decoder import Context, Decoder, Memory
from scenecap.models.papers.language_encoder import LanguageEncoder, term_graph
from scenecap.models.papers.network import CaptionNetwork
from scenecap.runtime.progress import progress
from scenecap.training.config import TrainConfig
from scenecap.training.loop import Step, fit
from scenecap.training.papers.examples import encode_caption
from scenecap.training.process_group import ProcessGroup

log = logging.getLogger(__name__)
_CAPTIONS_PER_PHOTO = 5


class Reconstruction(nn.Module):
    """Sentence → language graph → three vectors → sentence.

    Its decoder is thrown away. Keeping it would hand CGRL extra text that its baselines never
    see, and the comparison would no longer be about the consensus.
    """

    def __init__(self, network: CaptionNetwork, vocabulary: Vocabulary) -> None:
        super().__init__()
        config = network.config
        self.vocabulary, self.encoder = vocabulary, network.language_encoder
        self.summarise = nn.Linear(3 * config.node_size, config.attention_size)
        self.decoder = Decoder(config, len(vocabulary), [2 * config.node_size])

    def forward(self, texts: Sequence[str], rng: np.random.Generator, epoch: int) -> Step:
        ids = {text: encode_caption(caption_words(text), self.vocabulary) for text in texts}
        texts = sorted(texts, key=lambda text: -len(ids[text]))
        vectors = self.encoder([term_graph(text, self.vocabulary) for text in texts])
        values = consensus_values(vectors)
        memory = Memory(
            values, self.decoder.keys(0, values), torch.ones_like(values[..., 0]).bool()
        )
        words, mask = pad([ids[text].astype(int) for text in texts], vectors.device)
        logits, _ = self.decoder(
            Context(self.summarise(vectors.flatten(1)), (memory,)), words, mask
        )
        step = Step()
        step.add("reconstruction", cross_entropy(logits, words.T[mask.T]), 1.0)
        return step


@torch.no_grad()
def encode_texts(encoder: LanguageEncoder, vocabulary: Vocabulary, texts: Sequence[str]) -> Tensor:
    """U^L (texts, 3, d) in fp16, on the CPU."""
    starts = range(0, len(texts), 512)
    batches = (
        [term_graph(text, vocabulary) for text in texts[start : start + 512]] for start in starts
    )
    return torch.cat(
        [encoder(b).half().cpu() for b in progress(batches, len(starts), "Language vectors")]
    )


class LanguageVectors:
    """The frozen encoder's vectors for the training captions, computed once."""

    def __init__(
        self, network: CaptionNetwork, vocabulary: Vocabulary, texts: Sequence[str]
    ) -> None:
        self._rows = {text: row for row, text in enumerate(texts)}
        self._vectors = encode_texts(network.language_encoder.eval(), vocabulary, texts)
        self._device = network.device

    def of(self, texts: Sequence[str]) -> Tensor:
        return self._vectors[[self._rows[text] for text in texts]].to(self._device).float()

    def sample(self, count: int, rng: np.random.Generator) -> Tensor:
        """Other captions of the corpus: L̂ of eq. 6."""
        return self._vectors[rng.integers(len(self._vectors), size=count)].to(self._device).float()


def fit_language_encoder(
    network: CaptionNetwork,
    vocabulary: Vocabulary,
    texts: Sequence[str],
    config: TrainConfig,
    state: Path,
    group: ProcessGroup,
) -> None:
    """Train the network's language encoder on captions alone, then freeze it."""
    log.info("Stage 1: reconstructing %d captions from their language graphs", len(texts))
    config = replace(
        config, epochs=config.language_epochs, batch=config.batch * _CAPTIONS_PER_PHOTO
    )
    objective = Reconstruction(network, vocabulary).to(network.device)
    # Runs that share this stage wait for one another.
    with FileLock(state.with_suffix(".lock")) if group.is_main else nullcontext():
        fit(objective, texts, config, state, group=group)
    network.language_encoder.requires_grad_(False)
