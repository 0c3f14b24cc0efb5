"""Prompts, and a beam search for several of them at once in one tree."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from scenecap.vlm.protocol import Hypothesis, Part, Sampling
from scenecap.vlm.smolvlm.pretrained import END, decode, encode, plain
from scenecap.vlm.smolvlm.tree import Steering, Tree

_MAY_STOP = np.log(0.1)
"""A beginning is a sentence too if a full stop is at least this likely after it."""
_SLACK = 4.0
"""A beam that is this far behind its prompt's best, in nats, is dropped."""
_STOPS = (".", '."')
"""The tokens that end a sentence."""
_TOP = 8
_TURN = f"{END}\nAssistant:"


@dataclass(frozen=True)
class Prompt:
    shared: str
    """Read with the whole photo in view, and so only once for all the prompts that have it."""
    own: str


NAME = Prompt(f"Name this thing.{END}\n", "Assistant:")
"""With a box it asks for the thing in that box, and without one for any part of the scene."""


def prompt_for(part: Part) -> Prompt:
    """Ask for a sentence whose subject is the part's first noun, and which names the others."""
    if not part.nouns:
        return Prompt(f"Write a short caption.{END}\n", "Assistant:")
    nouns = plain(" and the ".join(part.nouns))
    return Prompt("Write a short caption about the", f" {nouns}.{_TURN}")


def add_answer(
    tree: Tree, prompt: Prompt, steering: Steering, tokens: Sequence[int] = ()
) -> list[int]:
    """Add a prompt and these tokens after it. Gives the prompt's last token, and then theirs."""
    shared = tree.add(tree.root, encode(prompt.shared), Steering(steering.lora_scale))
    tip = tree.add(shared[-1], encode(prompt.own), steering)[-1]
    return [tip, *tree.add(tip, tokens, steering)]


@dataclass(frozen=True)
class Start:
    prompt: Prompt
    steering: Steering
    width: int = 1
    """The width of its beam."""
    opening: str = ""
    """What the answer has to begin with."""


@dataclass(frozen=True)
class _Beam:
    tip: int
    tokens: tuple[int, ...]
    log_prob: float = 0.0
    """The log-probability of what follows the opening."""


def _repeats(tokens: Sequence[int]) -> bool:
    triples = list(zip(tokens, tokens[1:], tokens[2:], strict=False))
    return len(set(triples)) < len(triples)


def search(
    tree: Tree,
    starts: Sequence[Start],
    longest: int,
    sampling: Sampling | None = None,
    one_sentence: bool = True,
) -> list[list[Hypothesis]]:
    """Each start's finished hypotheses of up to `longest` tokens, the likeliest first.

    They include the beginnings at which the model could well have stopped, so that a doubtful
    ending can be left out without breaking the sentence. With `sampling`, each of a start's beams
    is an independent sample.
    """
    tree, rng = tree.fork(), None
    ends = {encode(mark)[0] for mark in (END, *_STOPS * one_sentence)}
    top = max(_TOP, *(start.width for start in starts))
    if sampling:
        top, rng = min(sampling.top_k, 1 << 12), np.random.default_rng(sampling.seed)
    found: list[dict[str, float]] = [{} for _ in starts]
    live = []
    for start in starts:
        opening = encode(" " + plain(start.opening)) if start.opening else ()
        tip = add_answer(tree, start.prompt, start.steering, opening)[-1]
        live.append([_Beam(tip, opening)] * (start.width if sampling else 1))
    room = [start.width for start in starts]

    for _ in range(longest):
        if not (tips := [beam.tip for beams in live for beam in beams]):
            break
        prediction = tree.read(tips, top=top)
        rows = zip(prediction.top_tokens.tolist(), prediction.top_log_probs, strict=True)
        for index, start in enumerate(starts):
            longer, stopped = [], []
            for beam, (tokens, log_probs) in zip(live[index], rows, strict=False):
                choices = range(top)
                if sampling and rng:  # The Gumbel-max trick.
                    drawn = int((log_probs / sampling.temperature + rng.gumbel(size=top)).argmax())
                    choices = range(drawn, drawn + 1)
                for choice in choices:
                    token, value = tokens[choice], float(log_probs[choice])
                    grown = _Beam(beam.tip, (*beam.tokens, token), beam.log_prob + value)
                    if token in ends and value > _MAY_STOP:
                        stopped.append(grown)
                    if not _repeats(grown.tokens):
                        longer.append(grown)
            best = sorted(longer, key=lambda beam: -beam.log_prob)[: room[index]]
            best = [b for b in best if sampling or b.log_prob > best[0].log_prob - _SLACK]
            ended = [beam for beam in best if beam.tokens[-1] in ends]
            room[index] -= len(ended)
            for beam in ended + stopped:
                # The opening is given back as it was typed, whatever `plain` made of it.
                text = start.opening + decode(beam.tokens).strip()[len(start.opening) :]
                found[index].setdefault(text, beam.log_prob)
            live[index] = [
                replace(beam, tip=tree.add(beam.tip, beam.tokens[-1:], start.steering)[0])
                for beam in best
                if beam not in ended
            ]
    return [
        [Hypothesis(text, own[text]) for text in sorted(own, key=own.__getitem__, reverse=True)]
        for own in found
    ]
