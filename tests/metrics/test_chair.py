import pytest

from scenecap.evaluation.class_files import read_synonyms
from scenecap.language.tokens import tokenize
from scenecap.metrics.chair import chair
from scenecap.metrics.objects import CocoSynonyms, EntityClasses

SYNONYMS = CocoSynonyms(
    {"person": ["man", "baby", "passenger"], "dog": ["puppy"], "chair": ["seat"], "tie": ["bow"]}
    | {name: [] for name in ("hot dog", "toilet", "train", "elephant", "wine glass", "bus")}
)


@pytest.mark.parametrize(
    ("caption", "expected"),
    [
        ("two men and puppies on buses", ["person", "dog", "bus"]),
        ("a dog eats hot dogs", ["dog", "hot dog"]),
        ("a baby and a baby elephant", ["person", "elephant"]),
        ("a passenger train", ["train"]),
        ("a bow tie and wine glasses", ["tie", "wine glass"]),
        ("the seat of a toilet", ["toilet"]),
        ("a seat", ["chair"]),
        ("a dog on the train tracks", ["dog"]),
        ("a train on a train track", ["train"]),
    ],
)
def test_reading_objects(caption, expected):
    assert SYNONYMS.mentions(caption.split()) == expected


def test_truth_is_labels_and_references_and_repeats_count():
    scores = chair(
        ["A man, a dog, a bus and a bus.", "A train.", "Nothing."],
        [["a puppy"], ["a train"], ["grass"]],
        [["person", "chair"], [], []],
        SYNONYMS,
    )
    assert scores == pytest.approx(
        {"chair_i": 40, "chair_s": 100 / 3, "object_recall": 250 / 3, "caption_length": 4}
    )


def test_entity_classes_meet_corenlp_spellings():
    classes = EntityClasses(["man", "people", "sunglass", "stair", "graffitus", "red-hair"])
    words = ["men", "people", "sunglasses", "stairs", "graffiti", "red-haired", "dog"]
    assert classes.mentions(words) == [
        "man",
        "people",
        "sunglass",
        "stair",
        "graffitus",
        "red-hair",
    ]


def test_the_derived_tables():
    caption = ["two", "women", "and", "red", "kittens", "on", "a", "sofa"]
    assert CocoSynonyms.derived().mentions(caption) == ["person", "cat", "couch"]
    assert EntityClasses.derived().mentions(caption[:4]) == ["woman"]


def test_names_that_the_official_code_misses_are_counted(tmp_path):
    path = tmp_path / "synonyms.txt"
    path.write_text("bus\ntie\nbicycle, bike\nmotorcycle,  motor bike\ncell phone, iPhone\n")
    caption = tokenize("A bus, ties, a motor bike and an iPhone.")
    assert read_synonyms(path).mentions(caption) == ["bus", "tie", "motorcycle", "cell phone"]
