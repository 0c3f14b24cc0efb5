"""Whether a seed is what its label says."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.special import expit

from scenecap.language.people import is_person
from scenecap.language.wordnet import is_kind_of
from scenecap.models.edges import is_worn
from scenecap.models.evidence import Evidence
from scenecap.models.writer.seeds import Seed, interest, node_seeds
from scenecap.models.writer.tree import Tree
from scenecap.models.writer.witness import namings

_WEIGHTS, _BIAS = (0.4, 0.28, 0.6, 3.0, -0.9), 0.7
"""Of both witnesses' log-odds, the writer's naming, the node's score, that of the next node with
its label, and being a person, whom the writer expects wherever people live. Rounded from
regressions on nodes of COCO's classes that first captions leave out."""
_UNHEARD_OF = -12.0
"""The least log-probability that a naming counts with."""
_LIKELY, _LIKELY_AGAIN = 0.55, 0.7
"""The least chance of a new thing, and of a named one that gets a closer look."""
_FIRM_SCORE, _FIRM_ODDS = 0.6, 0.9
"""Enough without a naming. The writer seldom says "lampshade" or "bookcase", even of one."""
_LEAST_ODDS = (0.04, 0.1, 0.3), (1.5, 0.5, -0.5)
"""Node scores, and the log-odds that the witnesses have to give clothes or a setting with each."""
_PLAIN_CLOTHES, _LEAST_CLOTHES = 0.25, -1.0
"""A node's score, and the log-odds that then do. The writer denies that there are jeans in a photo
of someone who wears them."""
_LEAST_LOOK = 1.0
"""Both witnesses' log-odds plus the detector's."""


def chances(tree: Tree, evidence: Evidence, seeds: Sequence[Seed]) -> np.ndarray:
    """That each is what its label says.

    Asked whether a thing is there, the writer overlooks small ones and agrees to likely ones. What
    it calls the box itself tells a van from a truck, and the nodes tell of the small things.
    """
    nodes = node_seeds(evidence)
    alike = ([n.score for n in nodes if n.label == s.label and n.patch != s.patch] for s in seeds)
    cues = (
        evidence.odds(seed.label for seed in seeds),
        namings(tree, [(seed.label, seed.box) for seed in seeds]).clip(_UNHEARD_OF),
        [seed.score for seed in seeds],
        [max(scores, default=0.0) for scores in alike],
        [is_person(seed.label) for seed in seeds],
    )
    return np.asarray(expit(np.dot(_WEIGHTS, np.array(cues)) + _BIAS))


def _is_seen(seed: Seed, evidence: Evidence) -> bool:
    """Of clothes and settings, whose boxes the writer may name after whoever is in them."""
    (odds,), answer = evidence.odds([seed.label]), evidence.answers[seed.label]
    if is_kind_of(seed.label, "clothing") and seed.score >= _PLAIN_CLOTHES:
        return bool(odds >= _LEAST_CLOTHES)
    needed = np.interp(seed.score, *_LEAST_ODDS)
    return bool(odds >= needed and answer >= max(needed, 0))


def _is_firm(seed: Seed, evidence: Evidence, favoured: Sequence[str]) -> bool:
    sure = (seed.score >= _FIRM_SCORE and not is_person(seed.label)) or seed.label in favoured
    return sure and bool(evidence.odds([seed.label])[0] >= _FIRM_ODDS)


def confirmed(
    tree: Tree, evidence: Evidence, seeds: Sequence[Seed], favoured: Sequence[str] = ()
) -> list[Seed]:
    """Those that are there: the user's `favoured` labels, the likeliest, then the named ones.

    A closer look at a doubtful named thing would repeat the mistake.
    """
    evidence.odds(seed.label for seed in seeds)
    new = [seed for seed in seeds if not seed.named]
    named = [s for s in seeds if s.named and evidence.summed_odds(s.label) >= _LEAST_LOOK]
    outlined = [seed for seed in new if interest(seed.label) == 1 or is_worn(seed.label)]
    chance = dict(zip(outlined + named, chances(tree, evidence, outlined + named), strict=True))
    likely = [s for s in outlined if chance[s] >= _LIKELY or _is_firm(s, evidence, favoured)]
    likely.sort(key=lambda seed: (seed.label not in favoured, -chance[seed]))
    backdrop = (seed for seed in new if interest(seed.label) < 1 and seed not in likely)
    return [
        *(replace(seed, chance=float(chance[seed])) for seed in likely),
        *(seed for seed in backdrop if _is_seen(seed, evidence)),
        *(seed for seed in named if chance[seed] >= _LIKELY_AGAIN),
    ]
