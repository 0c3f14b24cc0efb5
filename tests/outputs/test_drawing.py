from dataclasses import replace

import numpy as np
from PIL import Image

from scenecap import Caption, Edge, Graph, Grounding, Node, Result
from scenecap.outputs.drawing import draw_result
from scenecap.outputs.text import plain_text

DOG, BALL = (10, 10, 50, 90), (60, 60, 90, 80)
GROUNDINGS = (Grounding("dog", (2, 5), 0, DOG, 0.9), Grounding("ball", (12, 16), 1, BALL, 0.8))
RESULT = Result(
    "a\x1b[2J.jpg",
    100,
    100,
    (Caption("A dog and a ball.", 0.9, (0, 1), GROUNDINGS),),
    Graph(
        (Node(0, "dog", DOG, 0.9, ()), Node(1, "ball", BALL, 0.8, ())), (Edge(0, "near", 1, 0.5),)
    ),
)


def test_each_box_lies_on_its_object_in_the_colour_of_its_noun():
    pixels = np.asarray(draw_result(Image.new("RGB", (100, 100), "black"), RESULT))
    # The square photo spans 840 pixels from (40, 120); sample each box's left edge.
    dog, ball = pixels[120 + 588, 40 + 84 + 2], pixels[120 + 588, 40 + 504 + 2]
    assert len({tuple(dog), tuple(ball), (0, 0, 0)}) == 3
    columns = [(pixels[:535, 1160:] == colour).all(-1).nonzero()[1] for colour in (dog, ball)]
    assert 0 < columns[0].mean() < columns[1].mean()


def test_the_picture_grows_for_many_captions_and_copes_with_none():
    photo = Image.new("RGB", (100, 100))
    assert draw_result(photo, replace(RESULT, captions=RESULT.captions * 7)).size == (1920, 1480)
    assert draw_result(photo, replace(RESULT, captions=())).size == (1920, 1080)


def test_plain_text_shows_boxes_and_disarms_file_names():
    assert plain_text(RESULT).splitlines() == [
        "a\\x1b[2J.jpg (100 x 100)",
        "  0.90  A dog and a ball.",
        "        dog [10,10,50,90]  ball [60,60,90,80]",
    ]
