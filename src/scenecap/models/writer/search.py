"""Beam search for several prompts at once, in one tree."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import softmax

from scenecap.models.writer.pretrained import END, Prompt, decode, encode, plain
from scenecap.models.writer.tree import Manner, Tree

_MAY_STOP = np.log(0.02)
"""A beginning is a sentence too if a full stop is at least this likely after it."""
_SLACK = 3.0
"""A beam that is this far behind its prompt's best, in nats, is dropped."""


@dataclass(frozen=True)
class Start:
    prompt: Prompt
    manner: Manner
    opening: str = ""
    """What the answer has to begin with."""
    beam: int = 1


@dataclass(frozen=True)
class Draft:
    text: str
    log_prob: float
    """Of what follows the opening."""
    length: int
    """In tokens."""
    opening_log_prob: float = 0.0


@dataclass(frozen=True)
class Sampling:
    top_k: int
    temperature: float
    rng: np.random.Generator


@dataclass(frozen=True)
class _Beam:
    start: int
    tip: int
    tokens: tuple[int, ...]
    log_prob: float = 0.0


def _repeats(tokens: Sequence[int]) -> bool:
    triples = list(zip(tokens, tokens[1:], tokens[2:], strict=False))
    return len(set(triples)) < len(triples)


def _next_tokens(row: np.ndarray, count: int, sampling: Sampling | None) -> list[int]:
    count = min(sampling.top_k if sampling else count, len(row) - 1)
    best = np.argpartition(-row, count)[:count]
    if sampling:
        chances = softmax(row[best].astype(float) / sampling.temperature)
        return [int(sampling.rng.choice(best, p=chances))]
    return list(best.tolist())


def _open(tree: Tree, starts: Sequence[Start]) -> tuple[list[_Beam], np.ndarray, list[float]]:
    """Each start's beam, what may follow it, and the log-probability of its opening."""
    beams, rows = [], []
    for index, start in enumerate(starts):
        tokens = encode(" " + plain(start.opening)) if start.opening else ()
        tip = tree.prompted(start.prompt, start.manner)
        rows.append([tip, *tree.branches.add(tip, tokens, start.manner)])
        beams.append(_Beam(index, rows[-1][-1], tokens))
    read = np.split(tree.read([row for own in rows for row in own]), np.cumsum([*map(len, rows)]))
    openings = [
        float(own[np.arange(len(beam.tokens)), list(beam.tokens)].sum())
        for beam, own in zip(beams, read, strict=False)
    ]
    return beams, np.array([own[-1] for own in read[:-1]]), openings


def search(
    tree: Tree,
    starts: Sequence[Start],
    longest: int,
    *,
    bonus: float = 0.0,
    avoid: Collection[str] = (),
    sampling: Sampling | None = None,
    one_sentence: bool = True,
) -> list[list[Draft]]:
    """Each start's drafts, by log-probability plus `bonus` for each token, best first.

    They include the beginnings at which the writer itself could have stopped, so that a sentence
    can be made shorter without being broken. No draft has a word that begins as one in `avoid`.
    """
    tree, (end,), (stop,) = tree.fork(), encode(END), encode(".")
    ends = {end, stop} if one_sentence else {end}
    banned = [encode(text)[0] for text in ("\n", *(" " + plain(word) for word in avoid))]
    beams, log_probs, openings = _open(tree, starts)
    drafts: list[dict[str, Draft]] = [{} for _ in starts]

    def worth(draft: Draft) -> float:
        return draft.log_prob + bonus * draft.length

    def finish(beam: _Beam, tokens: Sequence[int], log_prob: float) -> None:
        opening, text = starts[beam.start].opening, decode(tokens).strip()
        if text := opening + text[len(opening) :]:
            draft = Draft(text, log_prob, len(beam.tokens) + 1, openings[beam.start])
            drafts[beam.start].setdefault(text, draft)

    for step in range(longest):
        log_probs[:, banned] = -np.inf
        longer: list[list[_Beam]] = [[] for _ in starts]
        for beam, row in zip(beams, log_probs, strict=True):
            may_stop = row[stop] > _MAY_STOP and not sampling and beam.tokens
            if may_stop and one_sentence:
                finish(beam, (*beam.tokens, stop), beam.log_prob + float(row[stop]))
            for token in _next_tokens(row, starts[beam.start].beam + 2, sampling):
                tokens, log_prob = (*beam.tokens, token), beam.log_prob + float(row[token])
                if token not in ends:
                    if sampling or not _repeats(tokens):
                        longer[beam.start].append(replace(beam, tokens=tokens, log_prob=log_prob))
                elif sampling or row[token] > _MAY_STOP:
                    finish(beam, tokens, log_prob)
        beams = []
        for start, own, done in zip(starts, longer, drafts, strict=True):
            own = sorted(own, key=lambda beam: -beam.log_prob)[: start.beam]
            best = max(map(worth, done.values()), default=-np.inf)
            # A beam needs one more token at least, and earns its bonus.
            beams += [
                beam
                for beam in own
                if beam.log_prob > own[0].log_prob - _SLACK
                and beam.log_prob + bonus * (len(beam.tokens) + 1) > best - _SLACK / 2
            ]
        if not beams or step == longest - 1:
            break
        beams = [
            replace(b, tip=tree.branches.add(b.tip, b.tokens[-1:], starts[b.start].manner)[0])
            for b in beams
        ]
        log_probs = tree.read([beam.tip for beam in beams])
    return [sorted(own.values(), key=lambda draft: -worth(draft)) for own in drafts]
