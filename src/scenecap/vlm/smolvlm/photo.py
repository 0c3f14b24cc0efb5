"""SmolVLM with one photo in view, as a `Writer` and a `Scorer`."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from pydantic import NonNegativeFloat, PositiveInt

from scenecap.graph.boxes import Box
from scenecap.language.inflection import with_article
from scenecap.vlm.protocol import Hypothesis, Part, Reading, Sampling
from scenecap.vlm.smolvlm.pretrained import encode, plain, token_spans
from scenecap.vlm.smolvlm.search import NAME, Prompt, Start, add_answer, prompt_for, search
from scenecap.vlm.smolvlm.tree import UNTUNED, Steering, Tree

STATE_LAYERS = (14, 17, 18, 20, 22, 24, 27, 30)
"""The layers whose attention values are a token's state. They are cached, and so cost nothing."""
_STATEMENT, _ANSWER = "Is this statement true of the image?", "\nAnswer:"
_PARTS, _NAMES, _NAME_TOKENS = 10, 3, 4
_AT_ONCE = 1200
"""Characters read in one pass, whose attention grows with the square of their number."""
_PRIOR = 0.4
"""The weight against the name that it would give with no box at all: it calls a hat after the man
who wears it."""


@dataclass(frozen=True)
class Style:
    """How it writes."""

    strength: NonNegativeFloat = 1.0
    """The LoRA scale of some of the first caption's candidates. Less keeps more exact names."""
    beam: PositiveInt = 3
    """The first caption's beam width. A part's is one narrower."""
    longest: PositiveInt = 24
    """The most tokens of a caption."""
    one_sentence: bool = True
    opening: str = ""
    """What all its training captions began with. It is always said, and never checked."""


class SmolVlmPhoto:
    def __init__(self, tree: Tree, style: Style) -> None:
        self._tree, self._style = tree, style

    def _named(self, steering: Steering, width: int) -> dict[str, float]:
        (found,) = search(self._tree, [Start(NAME, steering, width)], _NAME_TOKENS)
        names = ((own.text.lower().strip(". "), own.log_prob) for own in reversed(found))
        return {name: log_prob for name, log_prob in names if name[:1].isalpha()}

    def parts(self) -> dict[str, float]:
        return {name: np.exp(value) for name, value in self._named(Steering(1.0), _PARTS).items()}

    def _starts(self, part: Part) -> list[Start]:
        style, prompt, steering = self._style, prompt_for(part), Steering(1.0, part.boxes)
        narrower = max(style.beam - 1, 1)
        starts = [Start(prompt, steering, narrower if part.nouns else style.beam, style.opening)]
        if not part.nouns and style.strength < 1:
            starts.append(Start(prompt, Steering(style.strength), narrower, style.opening))
        if part.boxes:  # What was pointed at has to be named, which it might not do by itself.
            opening = f"{style.opening} {with_article(part.nouns[0])}".lstrip()
            opening = opening if style.opening else opening[0].upper() + opening[1:]
            starts.append(Start(prompt, steering, narrower, opening))
        return starts

    def write(
        self, parts: Sequence[Part], sampling: Sampling | None = None
    ) -> list[list[Hypothesis]]:
        starts, style = [self._starts(part) for part in parts], self._style
        flat = [start for own in starts for start in own]
        found = iter(search(self._tree, flat, style.longest, sampling, style.one_sentence))
        # Only a part's first start is the adapter's own free choice, and has its log-probability.
        return [
            [*next(found), *(Hypothesis(other.text) for _ in own[1:] for other in next(found))]
            for own in starts
        ]

    def names(self, box: Box, offered: Sequence[str]) -> dict[str, float]:
        boxed = Steering(1.0, (box,))
        names = list(dict.fromkeys([*self._named(boxed, _NAMES), *offered]))
        answers = [encode(f" {plain(name)}.") for name in names]
        tree, tips = self._tree.fork(), list[int]()
        for tokens in answers:
            tips += add_answer(tree, NAME, boxed, tokens[:-1])
        tips += add_answer(tree, NAME, Steering(1.0)) * len(names)
        targets = [token for tokens in answers for token in tokens] + [own[0] for own in answers]
        log_probs = tree.read(tips, targets).target_log_probs
        *own, prior = np.split(log_probs, np.cumsum([*map(len, answers)]))
        return {n: float(o.sum() - _PRIOR * p) for n, o, p in zip(names, own, prior, strict=True)}

    def read(
        self, sentences: Sequence[str], nouns: Sequence[str] = ()
    ) -> tuple[list[Reading], np.ndarray]:
        """The untuned model reads, so the verifier holds for any adapter and any other writer."""
        if sum(map(len, [*sentences, *nouns])) > _AT_ONCE and len(sentences) + len(nouns) > 2:
            half, middle = len(sentences) // 2, (len(nouns) + 1) // 2
            first = self.read(sentences[:half], nouns[:middle])
            second = self.read(sentences[half:], nouns[middle:])
            return first[0] + second[0], np.r_[first[1], second[1]]
        if not sentences and not nouns:
            return [], np.zeros(0)
        tree, asked, paths = self._tree.fork(), list[tuple[int, int]](), []
        for sentence in sentences:
            tokens = encode(" " + plain(sentence))
            path = tree.add(tree.root, encode(_STATEMENT) + tokens + encode(_ANSWER), UNTUNED)
            paths.append(path[len(encode(_STATEMENT)) - 1 :])
            asked += zip(paths[-1], tokens, strict=False)
        questions = (Prompt("Is there", f" {plain(with_article(n))}?{_ANSWER}") for n in nouns)
        ends = [path[-1] for path in paths] + [add_answer(tree, q, UNTUNED)[0] for q in questions]
        yes, no = encode(" Yes")[0], encode(" No")[0]
        asked += [(end, answer) for end in ends for answer in (yes, no)]
        rows = {pair: row for row, pair in enumerate(dict.fromkeys(asked))}
        prediction = tree.read([tip for tip, _ in rows], [token for _, token in rows], top=8)
        top, own = prediction.top_log_probs, prediction.target_log_probs
        table = np.column_stack([own, top[:, 0], -(np.exp(top) * top).sum(1)])
        logits = np.array([own[rows[end, yes]] - own[rows[end, no]] for end in ends])
        readings = []
        for sentence, path, agreement in zip(sentences, paths, logits, strict=False):
            tokens = encode(" " + plain(sentence))
            states = tree.values([*path[1 : len(tokens) + 1], path[-1]], STATE_LAYERS)
            log_probs = table[[rows[pair] for pair in zip(path, tokens, strict=False)]]
            readings.append(Reading(token_spans(sentence), states, log_probs, float(agreement)))
        return readings, logits[len(sentences) :]
