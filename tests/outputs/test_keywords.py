import pytest

from scenecap.outputs.keywords import keyword_path


@pytest.mark.parametrize(
    "path",
    [
        "animal|dog|pug",
        "animal|dog|golden retriever",
        "animal|dog",
        "animal|bird|puffin",
        "animal|tiger",
        "food|fruit|banana",
        "food|sandwich|hot dog",
        "plant|flower|rose",
        "toy|teddy bear",
        "vehicle|boat|kayak",
        "person|woman",
        "person",
        "mouse",
        "sky",
        "ohwx",
    ],
)
def test_a_noun_lies_under_everyday_words_unless_its_sense_is_in_doubt(path):
    assert "|".join(keyword_path(path.rpartition("|")[2])) == path
