import pytest

from scenecap.metrics.grounding import GroundedReference, Mention, grounding, is_hit, localisation

LEFT, RIGHT = (0, 0, 9, 9), (20, 0, 29, 9)


def mentions(*pairs):
    return tuple(Mention(label, index, box) for index, (label, box) in enumerate(pairs))


def reference(*pairs, unboxed=()):
    return GroundedReference(mentions(*pairs), frozenset(unboxed))


def test_a_hit_needs_more_than_half_in_inclusive_pixels():
    assert not is_hit((0, 0, 4, 9), LEFT)
    # 6 of 9 pixels; without the inclusive ends it would be 2 of 4.
    assert is_hit((0, 0, 1, 2), (0, 0, 2, 2))
    assert not is_hit(None, LEFT)


def test_f1_by_hand():
    references = [
        reference(("man", LEFT), ("dog", RIGHT), ("hat", LEFT)),
        reference(("man", RIGHT), unboxed=["dog"]),
        reference(("hat", LEFT)),
    ]
    scores = grounding([mentions(("man", LEFT), ("dog", RIGHT), ("cat", LEFT))], [references])
    # Over three classes. Precision of all: man 1/3, dog 1/2, cat 0; of loc: man 1/2, dog 1.
    # Recall of both: man 1/2, dog 1, and nothing for hat.
    p, r = (1 / 3 + 1 / 2) / 3, 1.5 / 3
    assert scores == pytest.approx(
        {"f1_all": 200 * p * r / (p + r), "f1_loc": 50, "boxes_right": 100}
    )


def test_precision_tests_the_earliest_target_and_recall_the_first_prediction():
    targets = [[reference(("man", LEFT), ("man", RIGHT), ("man", RIGHT))]]
    scores = grounding([mentions(("man", RIGHT), ("man", LEFT), ("man", None))], targets)
    assert scores["f1_loc"] == pytest.approx(200 * (1 / 3) * (2 / 3))
    assert scores["boxes_right"] == pytest.approx(200 / 3)


def test_a_missing_photo_costs_f1_loc_but_a_silent_one_does_not():
    said, targets = mentions(("man", LEFT)), [[reference(("man", LEFT))]] * 2
    assert grounding([said, ()], targets)["f1_loc"] == 100
    assert grounding([said, None], targets)["f1_loc"] == pytest.approx(200 / 3)
    assert grounding([(), ()], targets)["f1_all"] == 0


def test_localisation_matches_by_word_index_and_averages_classes():
    targets = [
        [reference(("man", LEFT), ("man", RIGHT), ("dog", LEFT))],
        [reference(("man", LEFT))],
    ]
    placed = [[{0: LEFT, 1: LEFT, 2: LEFT}], None]
    assert localisation(placed, targets) == pytest.approx((1 / 3 + 1) / 2 * 100)


def test_a_class_that_only_a_missing_photo_has_scores_zero():
    targets = [[reference(("dog", LEFT))], [reference(("horse", LEFT))]]
    assert grounding([mentions(("dog", LEFT)), None], targets)["f1_all"] == 50  # GVD's gives 100.
