"""Beam search for several prompts at once, in one tree."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np
import torch
from scipy.special import softmax

from scenecap.models.writer.pretrained import END, Prompt, decode, encode, plain
from scenecap.models.writer.tree import Manner, Tree

_MAY_STOP = np.log(0.02)
"""A beginning is a sentence too if a full stop is at least this likely after it."""
_SLACK = 3.0
"""A beam that is this far behind its prompt's best, in nats, is dropped."""
_RESERVED, _RESERVED_SLACK = 2, 5.0
"""Further beams, for favoured things that the others lack, and how far behind they may fall."""


@dataclass(frozen=True)
class Start:
    prompt: Prompt
    manner: Manner
    opening: str = ""
    """What the answer has to begin with."""
    beam: int = 1
    shortest: int = 0
    """In tokens, without the full stop."""
    avoid: tuple[str, ...] = ()
    """No draft has a word that begins as one of these."""
    favoured: tuple[tuple[tuple[str, ...], float], ...] = ()
    """The words for some things, each with what a sentence earns by naming that thing."""


@dataclass(frozen=True)
class Draft:
    text: str
    log_prob: float
    """Of what follows the opening."""
    length: int
    """In tokens."""
    opening_log_prob: float = 0.0
    steps: tuple[tuple[int, float], ...] = ()
    """Each token after the opening, with its log-probability."""
    vague: bool = False
    """Whether a broader word has been put for one that was a guess."""

    def log_prob_of(self, words: str) -> float:
        """Of these words where they first stand. It is 0 for words that it did not choose."""
        pieces = [decode([token]) for token, _ in self.steps]
        ends = np.cumsum([0, *map(len, pieces)])
        if not (found := re.search(rf"(?i)\b{re.escape(words)}\b", "".join(pieces))):
            return 0.0
        within = (ends[1:] > found.start()) & (ends[:-1] < found.end())
        return sum(value for _, value in compress(self.steps, within))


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
    log_probs: tuple[float, ...] = ()
    """Of each token after the opening."""
    reward: float = 0.0

    @property
    def log_prob(self) -> float:
        return sum(self.log_probs)

    @property
    def worth(self) -> float:
        return self.log_prob + self.reward

    def then(self, token: int, row: np.ndarray, reward: float = 0.0) -> "_Beam":
        tokens, log_probs = (*self.tokens, token), (*self.log_probs, float(row[token]))
        return _Beam(self.start, self.tip, tokens, log_probs, self.reward + reward)


def _first_tokens(words: Sequence[str]) -> set[int]:
    return {encode(" " + plain(word))[0] for word in words}


def _rewards(start: Start, said: Sequence[int]) -> dict[int, float]:
    """For the first token of each favoured word. A thing pays only once."""
    rewards: dict[int, float] = {}
    for words, reward in start.favoured:
        if (tokens := _first_tokens(words)).isdisjoint(said):
            rewards |= dict.fromkeys(tokens, reward)
    return rewards


def _survivors(start: Start, beams: Sequence[_Beam], ended: float, bonus: float) -> list[_Beam]:
    """The best beams, then the best that names each favoured thing. `ended` is the best worth yet.

    A beam pays for a noun that the others have yet to come to, and would otherwise be lost
    (as in dynamic beam allocation, Post and Vilar 2018).
    """
    beams = sorted(beams, key=lambda beam: -beam.worth)

    def keeps_up(beam: _Beam, behind_beam: float, behind_draft: float) -> bool:
        # A beam needs one more token at least, and earns its bonus.
        at_its_end = beam.worth + bonus * (len(beam.tokens) + 1)
        return beam.worth > beams[0].worth - behind_beam and at_its_end > ended - behind_draft

    kept = [beam for beam in beams[: start.beam] if keeps_up(beam, _SLACK, _SLACK / 2)]
    reserved: list[_Beam] = []
    for tokens in (_first_tokens(words) for words, _ in start.favoured):
        beam = next((beam for beam in beams if not tokens.isdisjoint(beam.tokens)), None)
        if beam and beam not in kept + reserved and keeps_up(beam, *[_RESERVED_SLACK] * 2):
            reserved.append(beam)
    return kept + reserved[:_RESERVED]


def _repeats(tokens: Sequence[int]) -> bool:
    triples = list(zip(tokens, tokens[1:], tokens[2:], strict=False))
    return len(set(triples)) < len(triples)


def _next_tokens(row: np.ndarray, count: int, sampling: Sampling | None) -> list[int]:
    count = min(sampling.top_k if sampling else count, len(row) - 1)
    best = torch.from_numpy(row).topk(count).indices.numpy()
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
    sampling: Sampling | None = None,
    one_sentence: bool = True,
) -> list[list[Draft]]:
    """Each start's drafts, by log-probability plus `bonus` for each token, best first.

    They include the beginnings at which the writer itself could have stopped, so that a sentence
    can be made shorter without being broken.
    """
    tree, (end,), (stop,) = tree.fork(), encode(END), encode(".")
    ends = {end, stop} if one_sentence else {end}
    banned = [[encode(t)[0] for t in ("\n", *(" " + plain(w) for w in s.avoid))] for s in starts]
    beams, log_probs, openings = _open(tree, starts)
    drafts: list[dict[str, tuple[float, Draft]]] = [{} for _ in starts]

    def finish(beam: _Beam) -> None:
        opening, text = starts[beam.start].opening, decode(beam.tokens).strip()
        steps = tuple(zip(beam.tokens[-len(beam.log_probs) :], beam.log_probs, strict=True))
        if text := opening + text[len(opening) :]:
            length, led = len(beam.tokens), openings[beam.start]
            draft = Draft(text, beam.log_prob, length, led, steps)
            drafts[beam.start].setdefault(text, (beam.worth + bonus * length, draft))

    for step in range(longest):
        longer: list[list[_Beam]] = [[] for _ in starts]
        for beam, row in zip(beams, log_probs, strict=True):
            row[banned[beam.start]] = -np.inf
            if len(beam.tokens) < starts[beam.start].shortest:
                row[[end, stop]] = -np.inf
            if row[stop] > _MAY_STOP and not sampling and beam.tokens and one_sentence:
                finish(beam.then(stop, row))
            rewards = _rewards(starts[beam.start], beam.tokens)
            for token in {*_next_tokens(row, starts[beam.start].beam + 2, sampling), *rewards}:
                grown = beam.then(token, row, rewards.get(token, 0.0))
                if token not in ends:
                    if sampling or not _repeats(grown.tokens):
                        longer[beam.start].append(grown)
                elif sampling or row[token] > _MAY_STOP:
                    finish(grown)
        beams = []
        for start, own, done in zip(starts, longer, drafts, strict=True):
            ended = max((worth for worth, _ in done.values()), default=-np.inf)
            beams += _survivors(start, own, ended, bonus)
        if not beams or step == longest - 1:
            break
        beams = [
            replace(b, tip=tree.branches.add(b.tip, b.tokens[-1:], starts[b.start].manner)[0])
            for b in beams
        ]
        log_probs = tree.read([beam.tip for beam in beams])
    return [[draft for _, draft in sorted(own.values(), key=lambda d: -d[0])] for own in drafts]
