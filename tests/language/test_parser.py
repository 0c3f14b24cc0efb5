import random

import pytest

from scenecap.language.factual import lemmatised, read_factual
from scenecap.language.parser import LanguageGraph, ParsedObject, parse_caption
from scenecap.language.tokens import tokenize

# Every attribute and relation of each caption.
CAPTIONS = {
    "Two brown dogs run through the grass.": "dog|2, dog|brown, dog|run through|grass",
    "A man in a red shirt is riding a horse.": "man|wear|shirt, shirt|red, man|ride|horse",
    "A black and white cat on top of a car": "cat|black, cat|white, cat|on top of|car",
    "A hat on a boy's head": "hat|on|head, boy|have|head",
    "The tail of a zebra": "zebra|have|tail",
    "A man and a woman sitting on a bench": "man|sit on|bench, woman|sit on|bench",
    "A girl wearing a hat and a scarf": "girl|wear|hat, girl|wear|scarf",
    "A man holds a kite and a dog chases a ball": "man|hold|kite, dog|chase|ball",
    "A woman drinks coffee while reading a book": "woman|drink|coffee, woman|read|book",
    "A hill covered with snow": "snow|cover|hill",
    "A table with a vase on it": "vase|on|table",
    "A boy is trying to catch a frisbee": "boy|catch|frisbee",
    "The wall behind the sofa is light blue": "wall|behind|sofa, wall|light blue",
    "A close up of a group of people near a bus": "people|group of, people|near|bus",
    "A boy in the air on a bicycle": "boy|in|air, boy|on|bicycle",
    "A man holding a tennis racket": "man|hold|tennis racket",
    "A dog runs": "dog|running",
    "A baby smiles": "baby|smiling",
}


@pytest.mark.parametrize(("caption", "expected"), CAPTIONS.items())
def test_attributes_and_relations(caption, expected):
    facts = parse_caption(caption).facts()
    assert {"|".join(fact) for fact in facts if len(fact) > 1} == set(expected.split(", "))


def test_two_objects_of_one_name_stay_apart():
    assert parse_caption("A small dog, chasing a big dog.") == LanguageGraph(
        objects=(ParsedObject("dog", 2), ParsedObject("dog", 6)),
        attributes=((0, "small"), (1, "big")),
        relations=((0, "chase", 1),),
    )


@pytest.mark.parametrize("text", ["", " ... ", "and of the"])
def test_text_without_nouns_gives_an_empty_graph(text):
    assert parse_caption(text) == LanguageGraph((), (), ())


def test_any_word_order_gives_a_well_formed_graph():
    words = [*" ".join(CAPTIONS).split(), *["of", "it", "'s", "and", "his", "who", "(", "é"] * 3]
    generator = random.Random(0)
    for _ in range(1500):
        text = " ".join(generator.choices(words, k=generator.randrange(16)))
        graph = parse_caption(text)
        heads = [mention.head for mention in graph.objects]
        assert heads == sorted(set(heads) & set(range(len(tokenize(text))))), text
        indices = range(len(heads))
        assert all(i in indices and word for i, word in graph.attributes), text
        assert all(a != b and a in indices and b in indices for a, _, b in graph.relations), text


def test_factual_notation():
    table = 'caption,scene_graph\nx,"( Cats , is , grey ) , ( cats , sits on , mats ) , ( sun )"\n'
    [(caption, facts)] = read_factual(table)
    assert caption == "x"
    assert lemmatised(facts) == {
        ("cat",), ("mat",), ("sun",), ("cat", "grey"), ("cat", "sit on", "mat")
    }  # fmt: skip
