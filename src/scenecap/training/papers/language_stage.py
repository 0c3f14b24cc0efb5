"""CGRL's first stage: learn from text alone, by reconstructing captions from their graphs."""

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


def _memory(decoder: Decoder, index: int, values: Tensor) -> Memory:
    return Memory(values, decoder.keys(index, values), torch.ones_like(values[..., 0]).bool())


class Reconstruction(nn.Module):
    """Sentence → language graph → three vectors → sentence.

    Through the network's own decoder, this teaches it to read the language domain, which is what
    makes that worth translating into. A network without a language encoder learns the same text
    with nothing to read, so that a comparison with it is about the consensus and not the text.
    """

    def __init__(self, network: CaptionNetwork, vocabulary: Vocabulary, own_decoder: bool) -> None:
        super().__init__()
        config, size = network.config, network.config.node_size
        self.config, self.vocabulary = config, vocabulary
        self.encoder = network.language_encoder if config.has_language_encoder else None
        self.summarise = None if own_decoder else nn.Linear(3 * size, config.attention_size)
        self.decoder = (
            network.decoder if own_decoder else Decoder(config, len(vocabulary), [2 * size])
        )

    def _context(self, vectors: Tensor) -> Context:
        """The network's own decoder reads vectors (R, 3, d) as the consensus of a blank photo."""
        if self.summarise:
            memory = _memory(self.decoder, 0, consensus_values(vectors))
            return Context(self.summarise(vectors.flatten(1)), (memory,))
        memories = [_memory(self.decoder, 0, torch.zeros_like(vectors[:, :1]))]
        if self.config.consensus != "none":
            memories.append(_memory(self.decoder, 1, consensus_values(vectors)))
        return Context(vectors.new_zeros(len(vectors), self.config.attention_size), tuple(memories))

    def forward(self, texts: Sequence[str], rng: np.random.Generator, epoch: int) -> Step:
        ids = {text: encode_caption(caption_words(text), self.vocabulary) for text in texts}
        texts, device = sorted(texts, key=lambda t: -len(ids[t])), self.decoder.embed.weight.device
        if self.encoder:
            vectors = self.encoder([term_graph(text, self.vocabulary) for text in texts])
        else:
            vectors = torch.zeros(len(texts), 3, self.config.node_size, device=device)
        words, mask = pad([ids[text].astype(int) for text in texts], device)
        logits, _ = self.decoder(self._context(vectors), words, mask)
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


def fit_language_stage(
    network: CaptionNetwork,
    vocabulary: Vocabulary,
    texts: Sequence[str],
    config: TrainConfig,
    state: Path,
    group: ProcessGroup,
) -> None:
    """Train on captions alone, then freeze the network's language encoder, if it has one."""
    log.info("Stage 1: reconstructing %d captions", len(texts))
    config = replace(
        config,
        epochs=config.language_epochs,
        batch=config.batch * _CAPTIONS_PER_PHOTO,
        learning_rate=config.language_rate or config.learning_rate,
    )
    if config.schedule == "plateau":  # This stage has no validation.
        config = replace(config, schedule="one-cycle")
    objective = Reconstruction(network, vocabulary, config.pretrain_decoder).to(network.device)
    # Runs that share this stage wait for one another.
    with FileLock(state.with_suffix(".lock")) if group.is_main else nullcontext():
        fit(objective, texts, config, state, group=group)
    if objective.encoder:
        objective.encoder.requires_grad_(False)
