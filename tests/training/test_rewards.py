import math

import numpy as np
import pytest

from scenecap.datasets.scenes import Instance, Phrase, Reference, Scene
from scenecap.language.support import Labels
from scenecap.training.config import TrainConfig
from scenecap.training.mentions import read_captions
from scenecap.training.pointer.rewards import _RARE, Name, Rewards, SampledCaption
from scenecap.training.pointer.self_critical import advantages
from scenecap.training.pointer.truth import Truth

LABELS = Labels(("dog", "puppy", "cat", "ball", "tree"), np.array([0, 0, 2, 3, 4]))
LEFT, RIGHT = (0, 0, 0.4, 1), (0.6, 0, 1, 1)
CONFIG = TrainConfig(
    name_reward=1, box_penalty=10, object_reward=100, false_penalty=1000, pointing_reward=10_000
)


def truth_of(*references, instances=None):
    scene = Scene("1", "1.jpg", references, instances=instances)
    return Truth.of(scene, read_captions(scene), LABELS.family_of)


BOXED = truth_of(
    Reference("A dog runs", (Phrase(0, 2, "1", "animals", (LEFT,)),)), Reference("A puppy runs")
)
LISTED = truth_of(Reference("A dog"), instances=(Instance("dog", LEFT), Instance("ball", RIGHT)))
CATS = truth_of(Reference("A cat"), instances=(Instance("cat", LEFT),))
SCENES = math.ceil(1.5 / _RARE)
REWARDS = Rewards(CONFIG, LABELS, [BOXED, LISTED, *[CATS] * (SCENES - 2)])


@pytest.mark.parametrize(
    ("truth", "names", "earned"),
    [
        # "dog" has 1.5 uses in these scenes, which is just rare enough for the whole reward.
        (BOXED, [("dog", LEFT, False)], 0.5),
        (BOXED, [("dog", LEFT, False), ("dogs", LEFT, False)], 0.5),
        (BOXED, [("dog", RIGHT, True)], -10),
        (BOXED, [("dog", LEFT, True)], 10_000.5),
        (BOXED, [("cat", LEFT, False)], 0),
        (LISTED, [("puppy", LEFT, False)], 50),
        (LISTED, [("ball", LEFT, False), ("cat", LEFT, False)], 50 - 1000),
        (LISTED, [("tree", LEFT, False)], 0),
        (CATS, [("cat", LEFT, False)], 100 + (_RARE * SCENES / (SCENES - 2)) ** 0.5),
    ],
)
def test_what_names_earn(truth, names, earned):
    said = SampledCaption(("a",), tuple(Name(*name) for name in names), ignored_proposals=False)
    assert REWARDS.for_names(said, truth) == pytest.approx(earned)


def test_a_dead_end_earns_nothing_and_ignoring_a_proposal_costs():
    names = (Name("dog", LEFT, False),)
    pool = [
        SampledCaption((), names, False),
        SampledCaption(("a", "dog", "runs"), names, False),
        SampledCaption((), (), True),
    ]
    cider, rewards = REWARDS([pool], [BOXED])
    assert cider[0, 1] > 1
    assert rewards.tolist() == [[0, pytest.approx(cider[0, 1] + 0.5), -10_000]]


def test_a_sample_is_measured_against_the_others():
    assert advantages(np.array([[1.0, 2.0, 6.0]])).tolist() == [[-3.0, -1.5, 4.5]]
