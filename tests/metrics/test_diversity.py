import pytest

from scenecap.metrics.diversity import diversity, draw


def test_scores_by_hand():
    scores = diversity([["A dog runs.", "a dog runs", "A cat"], ["x y"]], training=["a cat."])
    assert scores["distinct"] == pytest.approx((2 / 3 + 1) / 2 * 100)
    assert scores["div1"] == pytest.approx((4 / 8 + 2 / 2) / 2 * 100)
    assert scores["div2"] == pytest.approx((3 / 8 + 1 / 2) / 2 * 100)
    assert (scores["novel"], scores["novel_share"]) == (3, 75)


def test_mutual_bleu_leaves_out_photos_with_one_caption():
    scores = diversity([["a b c d", "a b c d", "w x y z"], ["a b c d"]])
    assert scores["mbleu4"] == pytest.approx(200 / 3, abs=1e-3)


def test_only_distinct_looks_beyond_the_best_five():
    scores = diversity([["same"] * 5 + ["other"]])
    assert (scores["distinct"], scores["div1"]) == pytest.approx((100 / 3, 20))


def test_a_draw_is_random_seeded_and_keeps_the_ranking():
    captions = [str(rank) for rank in range(100)]
    ranks = [int(sentence[0]) for sentence in draw(captions, 20, seed=1)]
    assert ranks == sorted(set(ranks)) != list(range(20))
    assert len(ranks) == 20
    assert draw(captions, 20, 1) == draw(captions, 20, 1) != draw(captions, 20, 2)


def test_a_caption_that_differs_from_a_training_one_by_a_comma_is_not_novel():
    scores = diversity([["a big red bus", "a small bus"]], training=["A big, red bus."])
    assert scores["novel"] == 1
