"""What the page draws for an answer: boxes, tags, colours and the graph."""

import numpy as np
import pytest
from PIL import ImageColor
from playwright.sync_api import expect

from scenecap import Edge
from scenecap.graph.boxes import box_iou
from scenecap.outputs.things import edges_of, thing_colours, thing_of
from tests.web.driving import (
    EXAMPLES,
    LIT,
    answer_to,
    assert_boxes_line_up,
    assert_outlined,
    corners,
    key_of,
    members,
    middle,
    on_screen,
    open_example,
    pick,
    shown_captions,
    texts,
)

UNDER_A_NODE = """() => {
    const origin = document.querySelector("#graph").getBoundingClientRect();
    const nodes = [...document.querySelectorAll("#graph .node")];
    return [...document.querySelectorAll(".edge")].flatMap((edge) => {
        const steps = Array.from({ length: edge.getTotalLength() / 2 }, (_, step) => 2 * step);
        const points = steps
            .map((length) => edge.getPointAtLength(length))
            .map(({ x, y }) => [origin.left + x, origin.top + y]);
        return nodes.filter((node) => {
            const { left, top, right, bottom } = node.getBoundingClientRect();
            return points.some(([x, y]) => left < x && x < right && top < y && y < bottom);
        }).map((node) => node.textContent);
    });
}"""


def colours(locator, style="backgroundColor"):
    return locator.evaluate_all(f"all => all.map(e => getComputedStyle(e).{style})")


def assert_apart(locator):
    boxes = [corners(element) for element in locator.all()]
    assert boxes and not np.triu(box_iou(boxes, boxes), 1).any()


def assert_graph_is_readable(page):
    assert page.evaluate(UNDER_A_NODE) == []
    assert_apart(page.locator(".node"))
    card = corners(page.locator("#graph-card"))
    assert max(corners(node)[3] for node in page.locator(".node").all()) < card[3] <= 800


def test_nouns_boxes_and_the_graph_light_each_other(visit, coffee):
    page = visit()
    record, _ = answer_to(page, lambda: pick(page, "coffee.jpg", coffee.read_bytes()))
    assert len(texts(record)) == 5 and shown_captions(page) == texts(record)
    scores = [float(text) for text in page.locator(".score").all_text_contents()]
    assert scores == pytest.approx([caption["score"] for caption in record["captions"]], abs=0.006)
    assert_boxes_line_up(page, record)

    node = record["captions"][0]["groundings"][0]["node"]
    noun, box = page.locator("#captions .noun").first, page.locator(f".box[data-nodes='{node}']")
    noun.hover()
    expect(box).to_have_class(LIT)
    page.locator("h1").hover()
    expect(page.locator(".lit")).to_have_count(0)
    noun.focus()
    expect(box).to_have_class(LIT)
    noun.blur()

    for index, caption in enumerate(record["captions"]):
        page.locator(".score").nth(index).click()
        named = {member for grounding in caption["groundings"] for member in members(grounding)}
        for kind, expected in ((".node", named | set(caption["nodes"])), (".box", named)):
            ids = page.locator(f"{kind}.selected").evaluate_all(
                "all => all.flatMap(e => e.dataset.nodes.split(' ').map(Number))"
            )
            assert set(ids) == expected


@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example_is_drawn_clearly_and_its_tags_light_their_nouns(visit, name):
    page = visit()
    record = open_example(page, name)
    assert_graph_is_readable(page)
    assert_apart(page.locator(".tag.selected"))

    groundings = record["captions"][0]["groundings"]
    for grounding, noun in zip(groundings, page.locator("li.selected .noun").all(), strict=True):
        page.mouse.move(0, 0)
        page.mouse.move(*middle(corners(page.locator(f".tag[data-nodes='{key_of(grounding)}']"))))
        expect(noun).to_have_class(LIT)


def test_a_face_means_the_person_whom_the_captions_name(visit):
    page = visit()
    record = open_example(page, "astronaut")
    nodes = record["graph"]["nodes"]
    nose = max((node for node in nodes if node["label"] == "nose"), key=lambda node: node["score"])
    person = record["captions"][0]["groundings"][0]
    page.mouse.move(*on_screen(page, record, *middle(nose["box"])))
    expect(page.locator("#captions .noun").first).to_have_class(LIT)
    answer_to(page, lambda: page.mouse.click(*on_screen(page, record, *middle(nose["box"]))))
    assert_outlined(page, record, person["box"])


def test_a_crowded_answer_has_the_pictures_colours_and_a_readable_graph(visit, crowded):
    page = visit()
    page.route("**/v1/photos/*?n=5*", lambda route: route.fulfill(json=crowded.to_dict()))
    open_example(page)
    assert_graph_is_readable(page)
    script = "async record => (await import('/static/scene.js')).sceneOf(record).edges"
    edges = {Edge(**edge) for edge in page.evaluate(script, crowded.to_dict())}
    assert page.locator(".edge").count() == len(edges)
    assert edges >= {edge for one in crowded.captions for edge in edges_of(one, crowded.graph)}

    page.mouse.move(0, 0)
    pictured = thing_colours(crowded)
    for caption, row in zip(crowded.captions, page.locator("#captions li").all(), strict=True):
        for grounding, noun in zip(caption.groundings, row.locator(".noun").all(), strict=True):
            noun.focus()
            colour = f"rgb{ImageColor.getrgb(pictured[thing_of(grounding)])}"
            assert colours(noun) == colours(page.locator(".tag.lit")) == [colour]
            assert colours(page.locator(".box.lit"), "borderTopColor") == [colour] * len(
                thing_of(grounding)
            )
