"""The two-LSTM attention decoder that every preset shares (Sub-GC section 3.3, CGRL eq. 9)."""

from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import torch
from torch import Tensor, nn

from scenecap.language.vocabulary import END
from scenecap.models.config import ModelConfig

State: TypeAlias = tuple[Tensor, ...]
"""Hidden and cell state (R, H) of the attention LSTM, then of the language LSTM."""


class Memory(NamedTuple):
    """K things to attend to, for each of R sentences."""

    values: Tensor
    """(R, K, d)."""
    keys: Tensor
    """(R, K, a): W_v·values, which no step changes."""
    mask: Tensor
    """(R, K)."""


@dataclass(frozen=True)
class Context:
    """What R sentences are decoded from."""

    summary: Tensor
    """(R, a) the sub-graph feature x^s."""
    memories: tuple[Memory, ...]
    """The sub-graph's nodes first; then the consensus vectors, if any."""

    def __getitem__(self, rows: Tensor | slice) -> "Context":
        memories = tuple(Memory(*(part[rows] for part in memory)) for memory in self.memories)
        return Context(self.summary[rows], memories)


class Attention(nn.Module):
    """a_{v,t} = w_aᵀ·tanh(W_v·x_v + W_h·h_t)."""

    def __init__(self, value_size: int, query_size: int, size: int) -> None:
        super().__init__()
        self.key = nn.Linear(value_size, size)
        self.query = nn.Linear(query_size, size, bias=False)
        self.score = nn.Linear(size, 1, bias=False)

    def forward(self, query: Tensor, memory: Memory) -> tuple[Tensor, Tensor]:
        """The attended value (R, d) and log α (R, K)."""
        logits = self.score((memory.keys + self.query(query)[:, None]).tanh_())[..., 0]
        log_weights = logits.masked_fill(~memory.mask, -1e4).log_softmax(1)
        return (log_weights.exp()[:, None] @ memory.values)[:, 0], log_weights


class Decoder(nn.Module):
    def __init__(self, config: ModelConfig, words: int, memory_sizes: list[int]) -> None:
        super().__init__()
        hidden, attention = config.lstm_size, config.attention_size
        self.embed = nn.Embedding(words, config.word_size)
        self.dropout = nn.Dropout(config.dropout)
        self.attention_lstm = nn.LSTMCell(hidden + config.word_size + attention, hidden)
        self.attentions = nn.ModuleList(Attention(size, hidden, attention) for size in memory_sizes)
        self.language_lstm = nn.LSTMCell(hidden + sum(memory_sizes), hidden)
        self.output = nn.Linear(hidden, words)
        # Words come commonest first. Without Zipf's law to start from, the LSTMs saturate in order
        # to supply the word frequencies themselves, and take an epoch to recover.
        self.output.bias.data = 6 - 1.1 * torch.arange(1, words + 1).log()
        self.output.weight.data *= 4  # An LSTM's outputs are small.

    def keys(self, memory: int, values: Tensor) -> Tensor:
        return self.attentions[memory].get_submodule("key")(values)

    def start(self, context: Context) -> State:
        return (context.summary.new_zeros(len(context.summary), self.output.in_features),) * 4

    def step(self, words: Tensor, state: State, context: Context) -> tuple[State, list[Tensor]]:
        """Read embedded previous words (R, e). Returns the state and each memory's log α."""
        inputs = torch.cat([state[2], words, context.summary], 1)
        query, query_cell = self.attention_lstm(inputs, state[:2])
        reads = [read(query, m) for read, m in zip(self.attentions, context.memories, strict=True)]
        inputs = torch.cat([query, *(value for value, _ in reads)], 1)
        return (query, query_cell, *self.language_lstm(inputs, state[2:])), [a for _, a in reads]

    def word_logits(self, state: State) -> Tensor:
        return self.output(state[2])

    def forward(
        self, context: Context, targets: Tensor, mask: Tensor, sampling: float = 0.0
    ) -> tuple[Tensor, list[Tensor]]:
        """Teacher forcing over targets (R, T), whose rows are sorted longest first.

        Returns word logits (M, V) and each memory's log α (M, K) for the M positions of
        `mask.T`, so in time-major order. `sampling` is the scheduled-sampling rate.
        """
        previous = nn.functional.pad(targets[:, :-1], (1, 0), value=END).T[mask.T]
        inputs = self.dropout(self.embed(previous)).split(mask.sum(0).tolist())
        state = self.start(context)
        outputs, attention = [], []
        for step, words in enumerate(inputs):
            if len(words) < len(context.summary):
                context, state = context[: len(words)], tuple(part[: len(words)] for part in state)
            if sampling and step:
                with torch.no_grad():
                    drawn = torch.multinomial(self.word_logits(state).softmax(1), 1)[:, 0]
                swap = torch.rand(len(words), 1, device=words.device) < sampling
                words = torch.where(swap, self.dropout(self.embed(drawn)), words)
            state, log_weights = self.step(words, state, context)
            outputs.append(state[2])
            attention.append(log_weights)
        logits = self.output(self.dropout(torch.cat(outputs)))
        return logits, [torch.cat(steps) for steps in zip(*attention, strict=True)]
