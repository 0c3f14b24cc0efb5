"""Using the page as a person would."""

import re
from urllib.parse import parse_qs, urlsplit

import pytest
from playwright.sync_api import expect

EXAMPLES = ("coffee", "astronaut", "photographer", "cat", "rocket")
LIT = re.compile(r"\blit\b")
MARKUP = "<img src=x onerror=alert(1)>"
PATIENCE = 60_000
expect.set_options(timeout=PATIENCE)


def is_record(response):
    return response.ok and re.search(r"/v1/photos(/\w+)?\?", response.url)


def answer_to(page, action):
    """Do something, and wait until all its answer is shown. Returns the record and its query."""
    responses = []

    def collect(response):
        responses.append(response)

    page.on("response", collect)
    with page.expect_response(is_record):
        action()
    expect(page.locator("#workspace")).to_have_attribute("aria-busy", "false")
    page.remove_listener("response", collect)
    last = [*filter(is_record, responses)][-1]
    return last.json(), parse_qs(urlsplit(last.url).query)


def hold(page, pattern):
    """Keep the next such request from the server. Returns a function that waits for its route."""
    held = []
    page.route(pattern, lambda route: held.append(route), times=1)

    def route():
        for _ in range(PATIENCE // 20):
            if held:
                return held[0]
            page.wait_for_timeout(20)
        pytest.fail(f"no request for {pattern}")

    return route


def enter(page, field, text):
    page.fill(field, text)
    page.press(field, "Enter")


def corners(locator):
    box = locator.bounding_box()
    return box["x"], box["y"], box["x"] + box["width"], box["y"] + box["height"]


def middle(box):
    return (box[0] + box[2]) / 2, (box[1] + box[3]) / 2


def members(grounding):
    return sorted({grounding["node"], *grounding["members"]})


def key_of(grounding):
    """The `data-nodes` of what stands for it."""
    return " ".join(map(str, members(grounding)))


def pick(page, name, data):
    with page.expect_file_chooser() as chooser:
        page.locator("[data-choose]:visible").click()
    chooser.value.set_files({"name": name, "mimeType": "application/octet-stream", "buffer": data})


def open_example(page, name="coffee"):
    return answer_to(page, page.locator(f"[data-example='{name}.jpg']:visible").click)[0]


def on_screen(page, record, x, y):
    photo = page.locator("#photo").bounding_box()
    return (
        photo["x"] + x * photo["width"] / record["width"],
        photo["y"] + y * photo["height"] / record["height"],
    )


def drag(page, record, x1, y1, x2, y2):
    page.mouse.move(*on_screen(page, record, x1, y1))
    page.mouse.down()
    page.mouse.move(*on_screen(page, record, x2, y2), steps=3)
    page.mouse.up()


def regions(query):
    return [[float(value) for value in region.split(",")] for region in query.get("region", [])]


def shown_captions(page):
    return page.locator("#captions p").all_text_contents()


def texts(record):
    return [caption["text"] for caption in record["captions"]]


def assert_boxes_line_up(page, record):
    groundings = record["captions"][0]["groundings"]
    assert groundings
    for grounding in groundings:
        drawn = corners(page.locator(f".box[data-nodes='{key_of(grounding)}']").first)
        x1, y1, x2, y2 = record["graph"]["nodes"][grounding["node"]]["box"]
        expected = (*on_screen(page, record, x1, y1), *on_screen(page, record, x2, y2))
        assert drawn == pytest.approx(expected, abs=1.5)


def assert_outlined(page, record, box):
    expected = (*on_screen(page, record, *box[:2]), *on_screen(page, record, *box[2:]))
    assert corners(page.locator(".region")) == pytest.approx(expected, abs=1.5)
