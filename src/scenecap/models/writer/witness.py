"""The pretrained model as a second witness beside the detector."""

from collections.abc import Sequence

import numpy as np

from scenecap.language.inflection import article, is_countable
from scenecap.models.writer.pretrained import Prompt, encode, plain
from scenecap.models.writer.tree import STOCK, Manner, Tree


def answers(tree: Tree, nouns: Sequence[str], manner: Manner = STOCK) -> np.ndarray:
    """The log-odds of "Yes" to "Is there a …?", for each noun phrase."""
    tree, tips = tree.fork(), []
    for noun in nouns:
        some = f"{article(noun)} " if is_countable(noun) else ""
        tips.append(tree.prompted(Prompt("Is there", f" {some}{plain(noun)}?\nAnswer:"), manner))
    log_probs = tree.read(tips)
    return np.asarray(log_probs[:, encode(" Yes")[0]] - log_probs[:, encode(" No")[0]])
