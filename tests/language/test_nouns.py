import random

import pytest

from scenecap.language.nouns import Noun, find_nouns

CAPTIONS = {
    "a man skis down a hill": "man, hill",
    "a man on skis": "man, ski",
    "a young boy skateboards on a ramp": "boy, ramp",
    "a woman in an orange shirt": "woman, shirt",
    "an orange and a banana in a bowl": "orange, banana, bowl",
    "a man dressed in orange": "man",
    "a group of people eating a slice of pizza": "people, pizza",
    "a plate of food and a cup of coffee": "plate, food, cup, coffee",
    "a dog in front of a fire hydrant": "dog, fire hydrant",
    "a cat on top of a car on the side of a road": "cat, car, road",
    "a girl in a pink top with trees in the background": "girl, top, tree",
    "a skateboarder does a trick in the air": "skateboarder",
    "a picture of a train": "train",
    "a black and white photo of a street": "street",
    "a close up of a hot dog": "hot dog",
    "a picture hanging on a wall": "picture, wall",
    "two women posing for a picture": "woman",
    "a baby smiling at the camera": "baby",
    "a man holding a camera": "man, camera",
    "a man dressed in black playing soccer": "man",
    "children playing baseball": "child",
    "a pitcher throws a baseball": "pitcher, baseball",
    "a living room with a couch and a dining table": "living room, couch, dining table",
    "a bathroom with a sink toilet and mirror": "bathroom, sink, toilet, mirror",
    "a train travels down the tracks": "train, track",
    "a bear stands near a stop sign": "bear, stop sign",
    "a kitchen with a stove and a sink": "kitchen, stove, sink",
    "a red double decker bus parked on a street": "decker bus, street",
    "a dog licks a boy 's face": "dog, boy, face",
    "": "",
}


@pytest.mark.parametrize(("caption", "lemmas"), CAPTIONS.items())
def test_finds_the_visible_nouns(caption, lemmas):
    assert ", ".join(noun.lemma for noun in find_nouns(caption.split())) == lemmas


def test_spans_and_number():
    tokens = "two young tennis players in white shorts greet people"
    assert find_nouns(tokens.split()) == [
        Noun(2, 3, "tennis player", True),
        Noun(6, 6, "shorts", False),
        Noun(8, 8, "people", True),
    ]


def test_any_word_order_gives_ordered_disjoint_spans():
    words = [*" ".join(CAPTIONS).split(), "<unk>", "é", "3", "-", "s", ""]
    generator = random.Random(0)
    for _ in range(500):
        tokens = generator.choices(words, k=generator.randrange(15))
        end = 0
        for noun in find_nouns(tokens):
            assert end <= noun.start <= noun.head < len(tokens)
            end = noun.head + 1
