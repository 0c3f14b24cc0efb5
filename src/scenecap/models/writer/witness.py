"""The pretrained model as a second witness beside the detector."""

from collections.abc import Sequence

import numpy as np

from scenecap.language.inflection import article, is_countable
from scenecap.models.writer.pretrained import Prompt, encode, plain
from scenecap.models.writer.tree import STOCK, Manner, Tree


def _yes(tree: Tree, prompts: Sequence[Prompt], manner: Manner) -> np.ndarray:
    tree = tree.fork()
    log_probs = tree.read([tree.prompted(prompt, manner) for prompt in prompts])
    return np.asarray(log_probs[:, encode(" Yes")[0]] - log_probs[:, encode(" No")[0]])


def answers(tree: Tree, nouns: Sequence[str], manner: Manner = STOCK) -> np.ndarray:
    """The log-odds of "Yes" to "Is there a …?", for each noun phrase."""
    some = (f"{article(noun)} " * is_countable(noun) + plain(noun) for noun in nouns)
    return _yes(tree, [Prompt("Is there", f" {one}?\nAnswer:") for one in some], manner)


def agreement(tree: Tree, sentences: Sequence[str]) -> np.ndarray:
    """The log-odds that it calls each sentence true."""
    question = "Is this statement true of the image?"
    return _yes(tree, [Prompt(question, f' "{plain(s)}"\nAnswer:') for s in sentences], STOCK)
