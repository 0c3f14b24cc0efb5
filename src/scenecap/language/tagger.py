"""Find noun phrases: a linear model scores each open-class word, and Viterbi joins the scores.

`scripts/train_tagger.py` fits the weights.
"""

import math
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from pathlib import Path

from scenecap.files.tables import load_table
from scenecap.language import wordnet
from scenecap.language.grammar import COLOURS, closed_class

WEIGHTS = Path(__file__).parent / "data" / "tagger.json.xz"

SCALE = 20
"""Weights are whole twentieths of a logit."""
_ADJACENT_HEADS = 1.5 * SCALE
"""What a head directly after a head costs: that happens only in lists without their commas."""

OUTSIDE, MODIFIER, HEAD = range(3)
"""A word's place in a noun phrase. Function words are always OUTSIDE."""


@cache
def _weights() -> dict[str, tuple[int, int]]:
    """Each feature's votes for MODIFIER and for HEAD, against OUTSIDE."""
    table = load_table(WEIGHTS)
    votes = zip(table["modifier"], table["head"], strict=True)
    return dict(zip(table["features"], votes, strict=True))


@lru_cache(1 << 16)
def _describe(word: str) -> tuple[str, str]:
    """A coarse and a fine class, through which unseen words are tagged."""
    if closed := closed_class(word):
        return closed, word if closed in ("DET", "NUM") else closed
    if word in COLOURS:
        return "colour", "colour"
    counts = wordnet.word_classes(word)
    ranked = sorted(counts, key=lambda part: (-counts[part], part != "noun"))
    ending = next((end for end in ("ing", "ed", "ly") if word.endswith(end)), "-" * ("-" in word))
    if word.endswith("s") and not word.endswith(("ss", "us")):
        ending = "s"
    coarse = f"{ranked[0] if ranked else '?'}{'+' * (len(ranked) > 1)}/{ending}"
    return coarse, f"{'+'.join(ranked)}/{ending}/{wordnet.noun_category(word)}"


def features(tokens: Sequence[str]) -> Iterator[tuple[int, list[str]]]:
    """The index and the features of each open-class word."""
    w = ["<", "<", *tokens, ">", ">"]
    described = [_describe(token) for token in tokens]
    c = ["<", "<", *(coarse for coarse, _ in described), ">", ">"]
    f = ["<", "<", *(fine for _, fine in described), ">", ">"]
    # The word that opened this run of open-class words shows agreement: "a man skis".
    opener, run, verb_seen = "<", 0, False
    for i in range(2, len(tokens) + 2):
        if closed_class(w[i]):
            opener, run, verb_seen = w[i], 0, verb_seen or c[i] in ("BE", "HAVE")
            continue
        yield i - 2, [
            f"a {w[i]}", f"b {w[i - 1]}", f"c {w[i + 1]}", f"d {w[i - 2]}", f"e {w[i + 2]}",
            f"f {f[i]}", f"g {f[i - 1]} {c[i]}", f"h {c[i]} {f[i + 1]}", f"i {w[i][-3:]}",
            f"j {w[i - 1]} {w[i]}", f"k {w[i]} {w[i + 1]}",
            f"l {c[i - 1]} {w[i]}", f"m {w[i]} {c[i + 1]}",
            f"n {w[i - 1]} {c[i]}", f"o {c[i]} {w[i + 1]}",
            f"p {c[i - 1]} {c[i]} {c[i + 1]}", f"q {c[i - 2]} {c[i - 1]} {c[i]}",
            f"r {c[i]} {c[i + 1]} {c[i + 2]}", f"s {opener} {min(run, 2)} {c[i]}",
            f"t {verb_seen} {c[i]} {c[i + 1]}", f"u {c[i - 1]} {f[i]}", f"v {f[i]} {c[i + 1]}",
        ]  # fmt: skip
        run += 1
        verb_seen = verb_seen or (c[i].startswith("verb") and c[i - 1] != "DET")


def _decode(votes: list[tuple[float, float]], opened: bool, continued: bool) -> list[int]:
    """The best tags for one run of open-class words, in which every modifier reaches a head.

    A run `opened` by an article starts inside a phrase. One `continued` by "and" may end there.
    """
    paths: list[tuple[float, list[int]]] = [(-math.inf, [])] * 3
    paths[MODIFIER if opened else OUTSIDE] = (0.0, [])
    for modifier, head in votes:
        closed, best = max(paths[OUTSIDE], paths[HEAD]), max(paths)
        listed = (paths[HEAD][0] - _ADJACENT_HEADS, paths[HEAD][1])
        before_head = max(paths[OUTSIDE], paths[MODIFIER], listed)
        paths = [
            (closed[0], [*closed[1], OUTSIDE]),
            (best[0] + modifier, [*best[1], MODIFIER]),
            (before_head[0] + head, [*before_head[1], HEAD]),
        ]
    return max(paths if continued else (paths[OUTSIDE], paths[HEAD]))[1]


def _restore_agreement(words: Sequence[str], tags: list[int]) -> list[int]:
    """Find the verb that was read into a phrase after "a".

    A plural cannot be its head ("a boy skateboards") or follow a person ("a woman drinks coffee").
    """
    head = tags.index(HEAD) if HEAD in tags else 0
    for index in range(1, min(head + 2, len(words))):
        before, word = words[index - 1], words[index]
        if (
            word.endswith("s")
            and wordnet.verb_lemma(word) != word
            and _describe(before)[0] in ("noun/", "noun+/")
            and (index == head or wordnet.is_kind_of(before, "person"))
        ):
            return [*tags[: index - 1], HEAD, OUTSIDE, *tags[index + 1 :]]
    return tags


def tag(tokens: Sequence[str]) -> list[int]:
    """OUTSIDE, MODIFIER or HEAD for each token."""
    weights = _weights()
    tags, votes = [OUTSIDE] * len(tokens), []
    for index, names in features(tokens):
        modifier = head = 0
        for name in names:
            if vote := weights.get(name):
                modifier += vote[0]
                head += vote[1]
        votes.append((float(modifier), float(head)))
        end = index + 1
        if end == len(tokens) or closed_class(tokens[end]):
            start = end - len(votes)
            opener = tokens[start - 1] if start else ""
            opened = opener in ("a", "an", "the", "his", "their", "its")
            continued = end < len(tokens) and closed_class(tokens[end]) in ("AND", "NUM")
            tags[start:end], votes = _decode(votes, opened, continued), []
            if opener in ("a", "an"):
                tags[start:end] = _restore_agreement(tokens[start:end], tags[start:end])
    return tags
