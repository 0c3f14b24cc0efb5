import numpy as np
import pytest

from scenecap.evaluation.bootstrap import differences, estimates
from scenecap.metrics.grounding import GroundedReference, Mention, grounding_tallies
from scenecap.metrics.tally import Tally

VALUES = np.random.default_rng(0).normal(50, 10, 400)


def test_the_interval_of_a_mean_is_the_textbook_one():
    (estimate,) = estimates([Tally.mean(VALUES)])
    margin = 1.96 * VALUES.std() / 20
    expected = VALUES.mean() - margin, VALUES.mean() + margin
    assert (estimate.low, estimate.high) == pytest.approx(expected, abs=0.15 * margin)


def test_pairing_finds_a_small_steady_gain_and_no_gain_in_noise():
    base, shuffled = Tally.mean(VALUES), Tally.mean(VALUES[::-1] + 0.1)
    pairs = [(Tally.mean(VALUES + 0.1), base), (shuffled, base), (base, base)]
    steady, noisy, same = differences(pairs)
    assert (steady.low, steady.high, steady.p) == pytest.approx((0.1, 0.1, 1 / 1001))
    assert noisy.low < 0 < noisy.high
    assert noisy.p > 0.5
    assert (same.low, same.high, same.p) == (0, 0, 1)


def test_the_interval_of_a_class_average_holds_its_score():
    common = Mention("man", 0, (0, 0, 9, 9))
    rare = [Mention(f"class {photo}", 1, common.box) for photo in range(60)]
    targets = [[GroundedReference((common, mention))] for mention in rare]
    (estimate,) = estimates([grounding_tallies([[common]] * 60, targets)["f1_all"]])
    assert estimate.value == pytest.approx(100 / 61)
    assert estimate.low < estimate.value < estimate.high
