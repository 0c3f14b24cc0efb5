"""The page under a finger."""

import io
import re

import numpy as np
import pytest
from PIL import ExifTags, Image
from playwright.sync_api import expect

from tests.web.driving import (
    LIT,
    answer_to,
    assert_boxes_line_up,
    assert_outlined,
    corners,
    enter,
    on_screen,
    open_example,
    pick,
    regions,
)
from tests.web.made_up import made_up

PHONE = {"is_mobile": True, "has_touch": True}
UPRIGHT, SIDEWAYS = (390, 664), (844, 340)


def swipe(page, record, start, end):
    """Between two points of the photo, where it lay when the finger came down."""
    device = page.context.new_cdp_session(page)
    path = np.linspace(on_screen(page, record, *start), on_screen(page, record, *end), 6).tolist()
    for step, (x, y) in enumerate([*path, path[-1]]):
        page.wait_for_timeout(120 if step == len(path) else 0)  # A finger at rest flings nothing.
        touch = {"type": "touchMove" if step else "touchStart", "touchPoints": [{"x": x, "y": y}]}
        device.send("Input.dispatchTouchEvent", touch)
    device.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})


def test_a_swipe_scrolls_a_tap_lights_and_a_second_tap_asks(visit):
    page = visit(size=UPRIGHT, **PHONE)
    record = open_example(page)
    page.mouse.move(0, 0)  # Left where it clicked, it would light a noun that scrolls under it.
    swipe(page, record, (300, 380), (330, 60))
    page.wait_for_function("() => scrollY > 100")

    first = record["captions"][0]["groundings"][0]
    x, y = 290, 45  # The cup's rim.
    swipe(page, record, (x, y), (x + 8, y + 8))  # A tap that slips 7 pixels of the screen.
    expect(page.locator("#captions .noun").first).to_have_class(LIT)
    expect(page.locator(".region, #pointed li")).to_have_count(0)

    answer_to(page, lambda: page.touchscreen.tap(*on_screen(page, record, x, y)))
    assert_outlined(page, record, first["box"])


def test_only_a_second_tap_on_the_photo_asks_and_it_does_not_undo_itself(visit, answering):
    cup = (174, 0, 418, 243)
    answering(lambda **_: made_up({"cup": cup}, "A cup."))
    page = visit(size=UPRIGHT, **PHONE)
    record = open_example(page)
    page.mouse.move(0, 0)
    page.locator("#captions .noun").tap()
    spot = on_screen(page, record, 296, 30)
    page.touchscreen.tap(*spot)
    expect(page.locator("#captions .noun")).to_have_class(LIT)
    assert page.locator(".region").count() == 0

    answer_to(page, lambda: page.touchscreen.tap(*spot))
    assert_outlined(page, record, cup)
    x1, y1, x2, y2 = corners(page.locator(".region button"))
    assert x1 < spot[0] < x2 and y1 < spot[1] < y2


def test_a_finger_draws_moves_resizes_and_removes_a_box(visit):
    page = visit(size=UPRIGHT, **PHONE)
    record = open_example(page)
    page.get_by_role("button", name="Draw a box").tap()
    for path, box in (
        (((300, 150), (450, 300)), (300, 150, 450, 300)),
        (((380, 220), (330, 200)), (250, 130, 400, 280)),
        (((400, 280), (480, 340)), (250, 130, 480, 340)),
    ):
        _, query = answer_to(page, lambda path=path: swipe(page, record, *path))
        assert regions(query) == [pytest.approx(box, abs=3)]
    assert page.evaluate("scrollY") == 0

    page.locator("h1").tap()
    swipe(page, record, (360, 320), (360, 100))
    page.wait_for_function("() => scrollY > 50")
    assert regions(answer_to(page, page.locator(".region button").tap)[1]) == []


@pytest.mark.parametrize("size", [UPRIGHT, SIDEWAYS])
def test_the_photo_stays_in_view_and_the_controls_suit_a_finger(visit, size):
    page = visit(size=size, **PHONE)
    open_example(page, "cat")
    open_example(page, "astronaut")  # The examples are still within reach.
    assert not re.search("(?i)click|arrow|drop", page.locator("body").inner_text())
    page.locator("#captions .noun").last.tap()
    expect(page.locator(".box.lit").first).to_be_in_viewport(ratio=0.99)
    assert corners(page.locator("#settings"))[1] - corners(page.locator("#captions"))[3] < 100

    answer_to(page, lambda: page.locator("#variety").fill("1"))
    answer_to(page, lambda: enter(page, "#noun", "flag"))
    assert (
        min(
            control.bounding_box()["height"]
            for control in page.locator("button:visible, input:visible").all()
        )
        >= 24
    )
    page.evaluate("scrollTo(0, document.body.scrollHeight)")
    expect(page.locator("#photo")).to_be_in_viewport(ratio=0.99)
    assert page.evaluate("document.documentElement.scrollWidth") == size[0]


def test_boxes_line_up_and_can_be_drawn_on_awkward_photos_on_a_phone(visit, coffee, encode):
    upright = Image.open(coffee)
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    wide, tall = Image.new("RGB", (2400, 400), "white"), Image.new("RGB", (600, 2400), "white")
    wide.paste(upright, (1500, 0))
    tall.paste(upright, (0, 300))
    photos = {
        "turned.jpg": (upright, encode(upright.rotate(90, expand=True), "JPEG", exif=exif)),
        "wide.tiff": (wide, encode(wide, "TIFF")),
        "tall.ppm": (tall, encode(tall, "PPM")),
    }
    page = visit(size=(360, 780), **PHONE)
    for name, (image, data) in photos.items():
        record, _ = answer_to(page, lambda sent=(name, data): pick(page, *sent))
        assert (record["width"], record["height"]) == image.size
        assert_boxes_line_up(page, record)
        assert page.evaluate("document.documentElement.scrollWidth") == 360

        page.locator("#boxes").evaluate("boxes => boxes.hidden = true")
        shown = Image.open(io.BytesIO(page.locator("#photo").screenshot())).convert("RGB")
        page.locator("#boxes").evaluate("boxes => boxes.hidden = false")
        assert shown.width / shown.height == pytest.approx(image.width / image.height, rel=0.05)
        small = [np.asarray(one.resize((12, 12)), float) for one in (shown, image)]
        assert np.abs(small[0] - small[1]).mean() < 8

    page.get_by_role("button", name="Draw a box").tap()
    _, query = answer_to(page, lambda: swipe(page, record, (100, 300), (500, 900)))
    assert regions(query) == [pytest.approx([100, 300, 500, 900], abs=9)]
