from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from PIL import Image, ImageColor

from scenecap import Caption, Edge, Graph, Grounding, Node, Result, Unsupported
from scenecap.outputs.canvas import Canvas
from scenecap.outputs.drawing import draw_result
from scenecap.outputs.text import plain_text
from scenecap.outputs.things import PALETTE, edges_of, thing_colours, thing_of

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


def caption_of(*things):
    groundings = tuple(
        Grounding("dog", (4 * i, 4 * i + 3), thing[0], DOG, 0.9, thing)
        for i, thing in enumerate(things)
    )
    nodes = tuple(sorted({node for thing in things for node in thing}))
    return Caption("dog " * len(things), 0.9, nodes, groundings)


def pack(boxes, captions, edges=()):
    nodes = tuple(Node(i, "dog", box, 0.9, ()) for i, box in enumerate(boxes))
    return Result(None, 100, 100, tuple(captions), Graph(nodes, tuple(edges)))


@pytest.fixture
def written(monkeypatch):
    """Draws a result, and gives each line that is written: its pieces, left end and height."""
    lines, write = [], Canvas.write

    def noting(canvas, pieces, x, middle, size):
        lines.append((pieces, x, middle))
        write(canvas, pieces, x, middle, size)

    def draw(result):
        draw_result(Image.new("RGB", (100, 100)), result)
        return lines

    monkeypatch.setattr(Canvas, "write", noting)
    return draw


@pytest.mark.parametrize("colour", PALETTE)
def test_white_text_can_be_read_on_every_colour(colour):
    linear = ((np.array(ImageColor.getrgb(colour)) / 255 + 0.055) / 1.055) ** 2.4
    assert 1.05 / (linear @ (0.2126, 0.7152, 0.0722) + 0.05) >= 4.5


def test_a_captions_things_differ_in_colour_when_the_colours_have_run_out():
    many = caption_of(*((node,) for node in range(len(PALETTE))))
    mixed = caption_of((0,), (20,), (1,), (0, 1, 2), (21,))
    colours = thing_colours(pack([DOG] * 22, [many, mixed]))
    for caption in (many, mixed):
        assert len({colours[thing_of(g)] for g in caption.groundings}) == len(caption.groundings)
    assert thing_colours(pack([DOG] * 22, [many])).items() <= colours.items()


def test_all_of_a_plurals_boxes_have_its_colour_though_one_is_also_named_alone():
    result = pack([DOG, BALL], [caption_of((0,)), caption_of((0, 1))])
    pixels = np.asarray(draw_result(Image.new("RGB", (100, 100)), result))
    alone, plural = (ImageColor.getrgb(colour) for colour in thing_colours(result).values())
    dog, ball = ({*map(tuple, pixels[708, x - 6 : x + 6])} for x in (40 + 84, 40 + 504))
    assert {alone, plural} <= dog and plural in ball and alone not in ball


def test_a_pair_has_one_edge_and_a_wording_stands_once(written):
    edges = [Edge(0, "with", 1, 0.4), *(Edge(node, "near", 0, 0.5) for node in range(1, 6))]
    lines = written(pack([DOG] * 6, [caption_of(tuple(range(6)))], edges))
    assert [piece.text for pieces, *_ in lines for piece in pieces if piece.arrow] == [" near"]


def test_a_sub_graph_in_which_all_are_related_keeps_its_best_edges():
    edges = [Edge(a, "near", b, 1 / (1 + a + b)) for a, b in combinations(range(4), 2)]
    caption = caption_of((0, 1, 2, 3))
    assert set(edges_of(caption, pack([DOG] * 4, [caption], edges).graph)) == set(edges[:-1])


def test_an_unsupported_noun_is_struck_out(written):
    caption = replace(
        caption_of((0,)), text="dog\nor cat", unsupported=(Unsupported("cat", (7, 10)),)
    )
    _, (pieces, *_), _ = written(pack([DOG], [caption]))
    assert "".join(piece.text for piece in pieces) == "dog or cat"
    assert [piece.text for piece in pieces if piece.struck] == ["cat"]


def test_a_tag_leaves_a_small_thing_in_view(written):
    (_, x, middle), *_ = written(pack([DOG, (10, 6, 16, 14)], [caption_of((0,), (1,))]))
    assert x > 40 + 8.4 * 16 or middle > 120 + 8.4 * 16


def test_a_long_caption_does_not_run_into_the_next(written):
    long = replace(caption_of((0,)), text="dog" + " and so on" * 40)
    heights = [middle for _, x, middle in written(pack([DOG], [long] * 3)) if x > 1000]
    assert len(heights) > 20 and np.diff(heights).min() > 30 and min(heights) > 0


def test_plain_text_shows_boxes_and_disarms_file_names():
    assert plain_text(RESULT).splitlines() == [
        "a\\x1b[2J.jpg (100 x 100)",
        "  0.90  A dog and a ball.",
        "        dog [10,10,50,90]  ball [60,60,90,80]",
    ]
