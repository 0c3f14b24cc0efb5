import pytest

from scenecap.metrics.tuples import tuple_f1, tuple_f1_each


def test_f1_against_the_union_of_the_references():
    # Stated: dog, dog-brown, bench, dog-on-bench. True: dog, dog-black, bench, dog-on-bench, tree.
    references = ["A black dog on a bench.", "A dog.", "A tree."]
    precision, recall = 3 / 4, 3 / 5
    expected = 200 * precision * recall / (precision + recall)
    assert tuple_f1(["A brown dog on a bench."], [references]) == pytest.approx(expected)


def test_synonyms_and_plurals_match_but_roles_matter():
    candidates = ["cats on a couch", "a sofa on a cat", "a zebra", ""]
    references = [["a cat on a sofa"]] * 4
    assert tuple_f1_each(candidates, references) == pytest.approx([100, 200 / 3, 0, 0])
    assert tuple_f1(candidates, references) == pytest.approx(125 / 3)


def test_every_photo_needs_references():
    with pytest.raises(ValueError, match="reference"):
        tuple_f1(["a dog"], [[]])
