import numpy as np
import pytest

from experiments import page
from experiments.claims import mean_of, over_seeds, paired, runs_of, verdict
from experiments.presets import language_state, preset_of
from scenecap.evaluation.bootstrap import Estimate
from scenecap.metrics.tally import SparseCounts, Tally


def test_runs_are_averaged_as_scores_and_not_pooled_as_counts():
    first = Tally.ratio([1, 1], [1, 3])
    second = SparseCounts([(0, 0, 3), (0, 1, 4), (1, 1, 4)], (2, 2))
    mean = mean_of([first, Tally(second, first.formula)])
    assert mean.value == pytest.approx((2 / 4 + 3 / 8) / 2)
    assert mean.weighted(np.array([[2.0, 0.0]])) == pytest.approx([(1 + 3 / 4) / 2])


def test_the_interval_over_seeds():
    found = over_seeds([4, 5, 6], [1, 2, 3])
    margin = 2.776 * (2 / 3) ** 0.5  # Student's t with four degrees of freedom.
    assert (found.value, found.low, found.high) == pytest.approx((3, 3 - margin, 3 + margin), 1e-3)


def test_a_claim_needs_every_interval_on_its_side():
    clear, unclear = Estimate(2, 1, 3), Estimate(2, -1, 5)
    assert verdict([clear, clear], published=4) == "held"
    assert verdict([clear, clear], published=-4) == "did not hold"
    assert verdict([clear, unclear], published=4) == "within the noise"


def test_only_the_headline_claims_have_further_seeds():
    assert runs_of("flickr8k/cgrl") == ["flickr8k/cgrl", "flickr8k/cgrl@1", "flickr8k/cgrl@2"]
    assert runs_of("coco/sub-gc") == ["coco/sub-gc"]


def test_no_two_runs_share_a_pretrained_decoder(tmp_path):
    names = ["flickr8k/cgrl-pretrained", "flickr8k/cgrl-pretrained-without-cr", "flickr8k/cgrl"]
    runs = [*runs_of(names[0]), *runs_of(names[1]), names[2]]
    assert len({language_state(tmp_path, preset_of(run)) for run in runs}) == 7


def test_a_claim_uses_only_the_seeds_that_both_sides_have():
    once = "flickr8k/sub-gc-supervised:control", "flickr8k/sub-gc:control"
    assert paired(*once) == [[name] for name in once]
    sub_gc, full_gc = paired("flickr8k/sub-gc:greedy", "flickr8k/full-gc:greedy")
    assert (sub_gc[2], full_gc[2]) == ("flickr8k/sub-gc@2:greedy", "flickr8k/full-gc@2:greedy")


def test_the_page_shows_the_stored_results():
    assert page.render(page.load()) == page.PAGE.read_text("utf-8")


def test_a_table_that_lacks_a_row_says_so_and_shows_no_figure():
    results = page.load()
    del results["scores"]["flickr8k/cgrl-language-graph:greedy"]
    section = page.render(results).split("### CGRL figure 5")[1].split("##")[0]
    assert "have not been run" in section
    assert "|" not in section
