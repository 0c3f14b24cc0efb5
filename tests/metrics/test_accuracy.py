import json
import math
import random
from pathlib import Path

import pytest

from scenecap.metrics.accuracy import accuracy_tallies
from scenecap.metrics.bleu import bleu
from scenecap.metrics.cider import Cider, cider
from scenecap.metrics.rouge import rouge_l, sentence_rouge_l

DEMO = Path(__file__).resolve().parents[3] / "shared" / "data" / "metrics"


def words(text):
    return text.split()


def test_bleu_clips_repeats_and_pools_counts_over_the_corpus():
    scores = bleu(["a a a b", "c d"], [["a a b x", "a y y y"], ["c d"]])
    assert scores[:2] == pytest.approx((100 * 5 / 6, 100 * math.sqrt(5 / 6 * 3 / 4)))


def test_bleu_takes_the_closest_reference_length_and_the_shorter_of_a_tie():
    assert bleu(["a b c"], [["a b c d", "a b"]])[0] == pytest.approx(100)
    assert bleu(["a b c"], [["a b c d", "a"]])[0] == pytest.approx(100 * math.exp(1 - 4 / 3))


def test_rouge_takes_precision_and_recall_from_different_references():
    p, r = 3 / 4, 2 / 2
    expected = 100 * 2.44 * p * r / (r + 1.44 * p)
    assert rouge_l(["a b c d"], [["a x b x c x", "a d"]]) == pytest.approx(expected)


def test_rouge_agrees_with_the_textbook_table():
    generator = random.Random(0)
    for _ in range(100):
        first, second = (generator.choices("abcd", k=12) for _ in range(2))
        row = [0] * 13
        for word in first:
            above, row = row, [0]
            for j, other in enumerate(second):
                row.append(above[j] + 1 if word == other else max(above[j + 1], row[j]))
        assert sentence_rouge_l(first, [second]) == pytest.approx(100 * row[-1] / 12)


def test_cider_weighs_clips_and_penalises_length():
    scorer = Cider.from_frequencies({"a": 8, "dog": 2, "cat": 4}, photos=8)
    dog, cat = math.log(4), math.log(2)
    # Only unigrams are shared. The repeated "dog" is clipped above but counts in the norm.
    cosine = dog * dog / (2 * dog * math.hypot(dog, cat))
    expected = 1000 * cosine / 4 * math.exp(-1 / 72)
    each = scorer.score_each(["dog", "dog"], [["a", "cat", "dog"], ["a"]])
    assert each.tolist() == pytest.approx([expected, 0])
    assert scorer.score(["dog", "dog"], [["a", "cat", "dog"], ["a"]]) == pytest.approx(expected / 2)


def test_document_frequency_counts_photos_not_captions():
    counted = Cider.from_corpus([[words("a b"), words("a b c")], [words("a b")], [words("a")]])
    given = Cider.from_frequencies({"a": 3, "b": 2, "a b": 2}, photos=3)
    pair = words("a b c"), [words("a b d"), words("c b")]
    assert counted.score(*pair) == given.score(*pair) != Cider.from_frequencies({}, 3).score(*pair)


def test_one_photo_uses_stored_frequencies():
    reference = [["A zebra stands in a field."]]
    assert cider(reference[0], reference) == pytest.approx(1000)
    assert cider(["a zebra"], reference) > 3 * cider(["in a"], reference) > 0
    with pytest.raises(ValueError, match="one photo"):
        Cider.from_corpus([[["a"]]])


@pytest.mark.parametrize("references", [["a dog"], [".", "a dog"]])
def test_an_empty_caption_scores_zero(references):
    assert bleu([""], [references]) == (0, 0, 0, 0)
    assert rouge_l([""], [references]) == cider([""], [references]) == 0


@pytest.mark.parametrize(
    ("candidates", "references"),
    [(["a"], ["a"]), ("a", [["a"]]), (["a"], [[]]), (["a"], [["."]]), (["a"], [])],
)
def test_misshapen_arguments_are_refused(candidates, references):
    with pytest.raises((TypeError, ValueError)):
        bleu(candidates, references)


def test_the_oracle_picks_a_winner_per_metric():
    pools = [[words("c b a"), words("a b x")], [words("x"), words("d e")]]
    tallies = accuracy_tallies(
        pools, [[words("a b c")], [words("d e")]], Cider.from_frequencies({}, 2)
    )
    assert tallies["bleu1"].value == pytest.approx(100)
    assert tallies["bleu2"].value == pytest.approx(100 * math.sqrt(4 / 5 * 2 / 3))
    assert tallies["rouge_l"].per_photo().tolist() == pytest.approx([200 / 3, 100])


@pytest.mark.skipif(not DEMO.exists(), reason="needs coco-caption's demo files")
def test_the_published_demo_scores():
    results = json.loads((DEMO / "fakecap_results_tokenized.json").read_bytes())
    references = json.loads((DEMO / "fakecap_refs_tokenized.json").read_bytes())
    pair = [texts[0] for texts in results.values()], [references[key] for key in results]
    scores = [*bleu(*pair), rouge_l(*pair), cider(*pair)]
    assert [round(score, 1) for score in scores] == [57.9, 40.4, 27.9, 19.1, 39.6, 60.0]
