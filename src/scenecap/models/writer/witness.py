"""The pretrained model as a second witness beside the detector."""

from collections.abc import Sequence
from itertools import chain

import numpy as np

from scenecap.graph.boxes import Box
from scenecap.language.inflection import article, is_countable
from scenecap.models.writer.pretrained import NAME, Prompt, encode, plain
from scenecap.models.writer.tree import STOCK, Manner, Tree


def _yes(tree: Tree, prompts: Sequence[Prompt], manner: Manner) -> np.ndarray:
    tree = tree.fork()
    log_probs = tree.read([tree.prompted(prompt, manner) for prompt in prompts])
    return np.asarray(log_probs[:, encode(" Yes")[0]] - log_probs[:, encode(" No")[0]])


def answers(tree: Tree, nouns: Sequence[str], manner: Manner = STOCK) -> np.ndarray:
    """The log-odds of "Yes" to "Is there a …?", for each noun phrase."""
    some = (f"{article(noun)} " * is_countable(noun) + plain(noun) for noun in nouns)
    return _yes(tree, [Prompt("Is there", f" {one}?\nAnswer:") for one in some], manner)


def count_chance(tree: Tree, plural: str, count: int) -> float:
    """The probability that it answers "How many …?" with this one-digit number."""
    tree, prompt = tree.fork(), Prompt("How many", f" {plain(plural)} are there?\nAnswer: ")
    (log_probs,) = tree.read([tree.prompted(prompt, STOCK)])
    return float(np.exp(log_probs[encode(str(count))[0]]))


def namings(tree: Tree, named: Sequence[tuple[str, Box]]) -> np.ndarray:
    """The log-probability that the writer, asked to name each box, begins with its noun."""
    if not named:
        return np.zeros(0)
    tree, tips, tokens = tree.fork(), list[int](), [encode(" " + plain(n)) for n, _ in named]
    for (_, box), own in zip(named, tokens, strict=True):
        manner = Manner(1.0, (box,))
        tip = tree.prompted(NAME, manner)
        tips += [tip, *tree.branches.add(tip, own[:-1], manner)]
    each = tree.read(tips)[np.arange(len(tips)), [*chain(*tokens)]]
    return np.add.reduceat(each, np.cumsum([0, *map(len, tokens[:-1])]))


def expected_names(tree: Tree, nouns: Sequence[str]) -> np.ndarray:
    """The log-probability of each noun's first token, if it is asked for a name without a box."""
    tree = tree.fork()
    (log_probs,) = tree.read([tree.prompted(NAME, Manner(1.0))])
    return np.asarray(log_probs[[encode(" " + plain(noun))[0] for noun in nouns]])


def agreement(tree: Tree, sentences: Sequence[str]) -> np.ndarray:
    """The log-odds that it calls each sentence true."""
    question = "Is this statement true of the image?"
    return _yes(tree, [Prompt(question, f' "{plain(s)}"\nAnswer:') for s in sentences], STOCK)
