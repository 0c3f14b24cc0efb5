import math

import pytest

from scenecap.language import wordnet


def pairs(text):
    return [tuple(pair.strip().split(":")) for pair in text.split(",")]


@pytest.mark.parametrize(
    ("word", "lemma"),
    pairs(
        "men:man, women:woman, children:child, feet:foot, teeth:tooth, skis:ski, skies:sky, "
        "leaves:leaf, buses:bus, horses:horse, cookies:cookie, benches:bench, hoodies:hoodie, "
        "tennis players:tennis player, wine glasses:wine glass, blorks:blork, firemen:fireman"
    ),
)
def test_noun_lemma_is_the_singular(word, lemma):
    assert wordnet.noun_lemma(word) == lemma


def test_noun_lemma_leaves_alone():
    words = "people glasses shorts jeans pants sunglasses goggles bus grass dress gas graffiti"
    assert [wordnet.noun_lemma(word) for word in words.split()] == words.split()


@pytest.mark.parametrize(
    ("word", "lemma"),
    pairs(
        "riding:ride, sitting:sit, staring:stare, swinging:swing, skiing:ski, skis:ski, "
        "carries:carry, catches:catch, held:hold, has:have, using:use, parked:park, lying:lie, "
        "laying:lay, feeding:feed, zebra:zebra"
    ),
)
def test_verb_lemma(word, lemma):
    assert wordnet.verb_lemma(word) == lemma


@pytest.mark.parametrize(
    ("noun", "ancestor"),
    pairs(
        "plant:organism, table:furniture, bat:equipment, mouse:device, racket:implement, "
        "plate:tableware, kite:toy, bench:seat, bananas:fruit, young skiers:person, frisbee:toy"
    ),
)
def test_senses_are_the_photographed_ones(noun, ancestor):
    assert wordnet.is_physical(noun)
    assert wordnet.is_kind_of(noun, ancestor)
    assert not wordnet.is_kind_of(ancestor, noun)


def test_what_is_not_a_thing():
    assert not wordnet.is_kind_of("dog", "person")
    assert wordnet.is_noun("tricks")
    assert not wordnet.is_physical("tricks")
    assert not wordnet.is_noun("quickly")
    assert not wordnet.is_physical("")


def test_synonyms():
    assert {"sofa", "couch"} <= wordnet.synonyms("sofas")
    assert "hot dog" not in wordnet.synonyms("dog")
    assert wordnet.synonyms("blorks") == {"blork"}


@pytest.mark.parametrize(
    ("a", "b", "links"), [("sofa", "couch", 0), ("sofa", "seat", 1), ("sofa", "chair", 2)]
)
def test_lch_follows_the_formula(a, b, links):
    expected = pytest.approx(-math.log((links + 1) / 38))
    assert wordnet.lch_similarity(a, b) == wordnet.lch_similarity(b, a) == expected


def test_lch_of_unknown_words():
    assert wordnet.lch_similarity("blork", "dog") == 0
    assert wordnet.lch_similarity("blork", "blorks") == pytest.approx(math.log(38))
    assert wordnet.lch_similarity("blork dog", "dog") == pytest.approx(math.log(38))


@pytest.mark.parametrize(
    ("a", "b"),
    pairs(
        "man:person, woman:lady, puppy:dog, bike:bicycle, sofa:couch, skier:person, boy:child, "
        "people:person, guy:men, jeans:pants, t-shirt:shirt, ocean:water, skate board:skateboard"
    ),
)
def test_matching_nouns(a, b):
    assert wordnet.nouns_match(a, b)
    assert wordnet.nouns_match(b, a)


@pytest.mark.parametrize(
    ("a", "b"),
    pairs(
        "dog:man, dog:cat, hot dog:dog, shirt:pants, man:woman, boy:girl, teddy bear:bear, "
        "glasses:glass, car:object, dog:person"
    ),
)
def test_different_nouns(a, b):
    assert not wordnet.nouns_match(a, b)
    assert not wordnet.nouns_match(b, a)
