import numpy as np
import pytest

from scenecap.graph.scene_graph import Objects
from scenecap.language.inflection import article, plural
from scenecap.language.names import UNKNOWN_NAME, NameVocabulary, join_names
from scenecap.language.nouns import find_nouns
from scenecap.language.punctuation import punctuate
from scenecap.language.support import Labels, Support
from scenecap.language.vocabulary import UNKNOWN, write_sentence

LABELS = Labels(
    ("person", "man", "dog", "hot dog", "cat", "skatepark"), np.array([0, 0, 2, 3, 4, 5])
)


def parsed(text):
    return text.split(), find_nouns(text.split())


@pytest.mark.parametrize(
    "forms",
    [
        "forklift/forklifts", "bench/benches", "puppy/puppies", "toy/toys", "knife/knives",
        "bookshelf/bookshelves", "roof/roofs", "fireman/firemen", "ottoman/ottomans", "bus/buses",
        "computer mouse/computer mice", "sheep/sheep", "tongs/tongs", "broccoli/broccoli",
        "bag of rice/bags of rice", "piano/pianos", "tomato/tomatoes", "person/people",
    ],
)  # fmt: skip
def test_plurals(forms):
    singular, expected = forms.split("/")
    assert plural(singular) == expected


@pytest.mark.parametrize(
    "phrase",
    ["an oar", "an hour hand", "a unicycle", "a urinal", "an urn", "an umbrella", "an suv",
     "a horse", "a t-shirt", "an x-ray", "a ewe", "an onion", "a unicorn"],
)  # fmt: skip
def test_articles(phrase):
    expected, noun = phrase.split(" ", 1)
    assert article(noun) == expected


def test_a_name_is_one_token_and_only_where_it_is_a_noun():
    caption = parsed("an orange cat eats an orange and two hot dogs near a pizza box")
    assert " ".join(join_names(caption, {"hot dog"})) == (
        "a orange [cat] eats a [orange] and two [hot dogs] near a pizza [box]"
    )


def test_the_vocabulary_knows_which_plain_words_imply_a_thing():
    texts = ["a pizza", "a pizza", "a pizza box", "an orange cat", "an orange cat", "an orange"]
    vocabulary = NameVocabulary.from_captions([parsed(text) for text in texts], [], 1)
    assert {vocabulary.plain[index] for index in vocabulary.mostly_names} == {"pizza"}
    assert vocabulary.encode(["zzz", "[zzz]"]) == [UNKNOWN, len(vocabulary.plain) + UNKNOWN_NAME]


@pytest.mark.parametrize(
    ("noun", "label"),
    [("people", "person"), ("skate parks", "skatepark"), ("hotdogs", "hot dog"),
     ("sled dog", "dog"), ("poodle", "dog"), ("astronaut", "person"), ("teapot", None)],
)  # fmt: skip
def test_the_closest_label(noun, label):
    found = LABELS.closest(noun)
    assert label == (None if found is None else LABELS.names[found])


def test_shares_are_relative_to_the_family_of_the_nodes_label():
    alternatives = np.array([[1, 0, 2], [2, 4, 3]])
    probabilities = np.array([[0.5, 0.3, 0.2], [0.5, 0.25, 0.125]])
    objects = Objects(
        *np.zeros((2, 2, 4)), alternatives[:, 0], *np.ones((2, 2)), alternatives, probabilities
    )
    nouns = ["woman", "dogs", "cat", "hot dog", "animal", "teapot"]
    expected = [[1, 0], [0.25, 1], [0, 0.5], [0, 0.25], [0.25, 1], [0, 0]]
    assert Support(LABELS, nouns).shares(objects) == pytest.approx(np.array(expected))


@pytest.mark.parametrize(
    ("tokens", "text"),
    [
        ("a COUCH a old TABLE a OAR and a LAMP", "A couch, an old table, an oar and a lamp."),
        ("a SINK MIRROR and TAP", "A sink, mirror and tap."),
        ("a MAN gives a DOG a BALL", "A man gives a dog a ball."),
        ("a MAN in a black and white PANTS", "A man in black and white pants."),
        ("a pair of PANTS", "A pair of pants."),
    ],
)
def test_punctuation(tokens, text):
    written = punctuate(tokens.lower().split(), [word.isupper() for word in tokens.split()])
    assert write_sentence([word for word, _ in written])[0] == text
