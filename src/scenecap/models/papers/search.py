"""Beam search and top-K sampling, over all sub-graphs and beams as one batch."""

from dataclasses import dataclass

import torch
from torch import Tensor

from scenecap.language.vocabulary import END, UNKNOWN
from scenecap.models.config import Decoding
from scenecap.models.papers.decoder import Context, Decoder

IMPOSSIBLE = -1e9


@dataclass(frozen=True)
class Hypotheses:
    """W sentences for each of R sub-graphs, best first."""

    words: Tensor
    """(R, W, T) padded with END."""
    log_probs: Tensor
    """(R, W); at most IMPOSSIBLE for a beam that found no sentence."""
    log_attention: list[Tensor]
    """(R, W, T, K) for each memory, at the step that emitted each word."""


def sample_top_k(
    log_probs: Tensor, k: int, temperature: float, generator: torch.Generator | None
) -> Tensor:
    """One word (R, 1) for each row, drawn from its K likeliest at the given temperature."""
    best, words = log_probs.topk(min(k, log_probs.shape[1]))
    drawn = torch.multinomial((best / temperature).softmax(1).cpu(), 1, generator=generator)
    return words.gather(1, drawn.to(words.device))


@torch.no_grad()
def search(
    decoder: Decoder,
    context: Context,
    decoding: Decoding,
    generator: torch.Generator | None = None,
) -> Hypotheses:
    """Never emits the unknown word or an empty sentence. When sampling, beams are draws."""
    count, width, device = len(context.summary), decoding.beam, context.summary.device
    first_rows = torch.arange(count, device=device)[:, None] * width
    context = context[torch.arange(count, device=device).repeat_interleave(width)]
    state = decoder.start(context)
    words = torch.full((count * width, 1), END, device=device)
    history = [m.keys.new_zeros(count * width, 0, m.keys.shape[1]) for m in context.memories]
    scores = torch.zeros(count, width, device=device)
    if not decoding.top_k:
        scores[:, 1:] = IMPOSSIBLE  # All beams start alike; only one may be extended.

    for step in range(decoding.max_words):
        state, attention = decoder.step(decoder.embed(words[:, -1]), state, context)
        history = [torch.cat([h, a[:, None]], 1) for h, a in zip(history, attention, strict=True)]
        log_probs = decoder.word_logits(state).log_softmax(1)
        log_probs[:, UNKNOWN] = IMPOSSIBLE
        if step == 0:
            log_probs[:, END] = IMPOSSIBLE
        else:
            finished = words[:, -1] == END
            log_probs[finished] = IMPOSSIBLE
            log_probs[finished, END] = 0

        if decoding.top_k:
            chosen = sample_top_k(log_probs, decoding.top_k, decoding.temperature, generator)
            scores = scores + log_probs.gather(1, chosen).view(count, width)
        else:
            scores, best = (scores.view(-1, 1) + log_probs).view(count, -1).topk(width)
            parents = (first_rows + best // log_probs.shape[1]).flatten()
            chosen = (best % log_probs.shape[1]).view(-1, 1)
            words, state = words[parents], tuple(part[parents] for part in state)
            history = [past[parents] for past in history]
        words = torch.cat([words, chosen], 1)
        if bool((chosen == END).all()):
            break

    order = scores.argsort(dim=1, descending=True, stable=True)
    rows = first_rows + order
    return Hypotheses(words[rows, 1:], scores.gather(1, order), [past[rows] for past in history])
