"""The page in a real browser, with the real model."""

import io
import json
import re
from urllib.parse import parse_qs, urlsplit

import numpy as np
import pytest
from PIL import ExifTags, Image
from playwright.sync_api import expect, sync_playwright

from scripts.headless_chromium import MISSING, launch_chromium

LIT = re.compile(r"\blit\b")
MARKUP = "<img src=x onerror=alert(1)>"
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        browser = launch_chromium(playwright)
        if browser is None:
            pytest.skip(MISSING)
        yield browser
        browser.close()


@pytest.fixture
def visit(browser, client):
    """Open the page. A script's error or a request to another site fails the test."""
    contexts, faults = [], []

    def open_page(path="/", server=client, width=1280, **options):
        url = str(server.base_url)
        viewport = {"width": width, "height": 860}
        contexts.append(browser.new_context(viewport=viewport, reduced_motion="reduce", **options))
        page = contexts[-1].new_page()
        page.set_default_timeout(60_000)
        page.on("pageerror", faults.append)
        page.on("console", lambda note: "Security Policy" in note.text and faults.append(note.text))
        page.on("request", lambda sent: url in sent.url or faults.append(sent.url))
        page.goto(url + path)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert faults == []


def answer_to(page, action):
    """Do something, and wait for its answer to be shown. Returns the record and its query."""

    def is_record(response):
        return response.ok and re.search(r"/v1/photos(/\w+)?\?", response.url)

    with page.expect_response(is_record) as caught:
        action()
    expect(page.locator("#workspace")).to_have_attribute("aria-busy", "false")
    return caught.value.json(), parse_qs(urlsplit(caught.value.url).query)


def pick(page, name, data):
    with page.expect_file_chooser() as chooser:
        page.locator("[data-choose]:visible").click()
    chooser.value.set_files({"name": name, "mimeType": "application/octet-stream", "buffer": data})


def open_example(page):
    return answer_to(page, page.locator("#welcome [data-example='coffee.jpg']").click)[0]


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
    for node in record["captions"][0]["nodes"]:
        x1, y1, x2, y2 = record["graph"]["nodes"][node]["box"]
        box = page.locator(f".box[data-nodes='{node}']").bounding_box()
        drawn = (box["x"], box["y"], box["x"] + box["width"], box["y"] + box["height"])
        expected = (*on_screen(page, record, x1, y1), *on_screen(page, record, x2, y2))
        assert drawn == pytest.approx(expected, abs=1.5)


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

    # The smallest box under the pointer wins, so look for a spot that is this one's own.
    x1, y1, x2, y2 = record["graph"]["nodes"][node]["box"]
    for across, down in np.ndindex(4, 4):
        x, y = np.linspace(x1, x2, 6)[1 + across], np.linspace(y1, y2, 6)[1 + down]
        page.mouse.move(*on_screen(page, record, x, y))
        if LIT.search(box.get_attribute("class")):
            break
    expect(noun).to_have_class(LIT)

    for index, caption in enumerate(record["captions"]):
        page.locator(".score").nth(index).click()
        named = {member for grounding in caption["groundings"] for member in grounding["members"]}
        for kind in (".node", ".box"):
            ids = page.locator(f"{kind}.selected").evaluate_all(
                "all => all.map(e => +e.dataset.nodes)"
            )
            assert set(ids) == set(caption["nodes"]) | named


def test_dragged_boxes_and_clicked_objects_are_described(visit):
    page = visit()
    whole = open_example(page)
    uploads = []
    page.on("request", lambda sent: sent.method == "POST" and uploads.append(sent))

    record, query = answer_to(page, lambda: drag(page, whole, 425, 325, 322, 65))
    assert regions(query) == [pytest.approx([322, 65, 425, 325], abs=1)]
    assert shown_captions(page) == texts(record) != texts(whole)

    _, query = answer_to(page, lambda: drag(page, whole, 20, 300, 100, 480))
    assert regions(query)[1] == pytest.approx([20, 300, 100, 400], abs=1)

    record, _ = answer_to(page, page.get_by_role("button", name="Whole photo").click)
    assert record == whole

    _, query = answer_to(page, lambda: page.mouse.click(*on_screen(page, whole, 290, 150)))
    ((x1, y1, x2, y2),) = regions(query)
    assert x1 < 290 < x2 and y1 < 150 < y2
    assert [x1, y1, x2, y2] in [node["box"] for node in whole["graph"]["nodes"]]
    assert uploads == []


def test_everything_can_be_asked_by_keyboard(visit):
    page = visit()
    press = page.keyboard.press

    def tab_to(selector):
        for _ in range(80):
            if page.locator(f"{selector}:focus").count():
                return
            press("Tab")
        pytest.fail(f"Tab does not reach {selector}")

    tab_to(".example")
    answer_to(page, lambda: press("Enter"))
    tab_to("#count")
    record, _ = answer_to(page, lambda: press("Home"))
    assert len(shown_captions(page)) == len(record["captions"]) == 1
    tab_to("#variety")
    assert "top_k" in answer_to(page, lambda: press("ArrowRight"))[1]
    tab_to("#shuffle")
    assert answer_to(page, lambda: press("Enter"))[1]["seed"] == ["1"]
    tab_to("#caution")
    answer_to(page, lambda: press("End"))
    expect(page.locator("#remarks")).to_contain_text("Lower the caution")

    tab_to("#add-box")
    (before,) = regions(answer_to(page, lambda: press("Enter"))[1])
    (moved,) = regions(answer_to(page, lambda: press("ArrowRight"))[1])
    (resized,) = regions(answer_to(page, lambda: press("Shift+ArrowDown"))[1])
    assert np.sign(np.subtract(moved, before)).tolist() == [1, 0, 1, 0]
    assert np.sign(np.subtract(resized, moved)).tolist() == [0, 0, 0, 1]
    assert regions(answer_to(page, lambda: press("Delete"))[1]) == []

    tab_to(".node")
    assert len(regions(answer_to(page, lambda: press("Enter"))[1])) == 1
    expect(page.locator(".node:focus")).to_have_count(1)


def test_nouns_are_found_or_not_and_users_text_stays_text(visit, coffee):
    page = visit()
    answer_to(page, lambda: pick(page, f"{MARKUP}.jpg", coffee.read_bytes()))
    expect(page.locator("#file-name")).to_have_text(f"{MARKUP}.jpg")

    def ask(noun):
        page.fill("#noun", noun)
        page.press("#noun", "Enter")

    answer_to(page, lambda: ask("zebra"))
    expect(page.locator("#remarks")).to_contain_text("“zebra” was not found")
    assert shown_captions(page) == []
    record, _ = answer_to(page, lambda: ask("cup"))
    assert shown_captions(page) == texts(record) != []

    ask("123")
    expect(page.get_by_role("alert")).to_contain_text("'123' is not a noun")
    expect(page.locator("#pointed li")).to_have_text(["zebra", "cup"])

    answer_to(page, lambda: ask(MARKUP))
    expect(page.locator("#pointed li").last).to_have_text(MARKUP)
    expect(page.locator("img[src=x]")).to_have_count(0)


def test_failures_are_explained_and_the_page_recovers(visit, start, coffee):
    server = start(upload_bytes=10**6, photos=1)
    page = visit(server=server)
    alert = page.get_by_role("alert")
    pick(page, f"{MARKUP}.jpg", b"some notes")
    expect(alert).to_contain_text(f"{MARKUP}.jpg: not an image file")

    held = []
    page.route("**/v1/photos?*", lambda route: held.append(route), times=1)
    with page.expect_request("**/v1/photos?*"):
        page.locator("#welcome .example").first.click()
    expect(page.get_by_role("status")).to_have_text("Looking at coffee.jpg…")
    record, _ = answer_to(page, lambda: held[0].continue_())
    expect(alert).to_be_hidden()

    pick(page, "huge.jpg", bytes(5 * 10**6))
    expect(alert).to_contain_text("huge.jpg: the upload is over the limit of 1 MB")
    assert shown_captions(page) == texts(record)

    # The server keeps one photo, so this makes it forget the page's.
    server.post("/v1/photos?n=1", files={"photo": coffee.read_bytes()}).raise_for_status()
    answer_to(page, lambda: page.locator("#count").fill("2"))
    assert len(shown_captions(page)) == 2

    page.context.set_offline(True)
    page.locator("#count").fill("3")
    expect(alert).to_contain_text("The server does not answer")


def test_drop_paste_copy_and_download(visit):
    page = visit(permissions=["clipboard-read", "clipboard-write"])
    send = """async ([kind, name]) => {
        const data = new DataTransfer();
        data.items.add(new File([await (await fetch(`/static/examples/${name}`)).blob()], name));
        const options = { dataTransfer: data, clipboardData: data, bubbles: true };
        const Kind = kind === "drop" ? DragEvent : ClipboardEvent;
        document.body.dispatchEvent(new Kind(kind, options));
    }"""
    for kind, name in (("drop", "astronaut.jpg"), ("paste", "coffee.jpg")):
        record, _ = answer_to(page, lambda sent=(kind, name): page.evaluate(send, list(sent)))
        assert record["path"] == name and shown_captions(page) == texts(record)

    page.get_by_role("button", name="Copy caption 2").click()
    expect(page.get_by_role("status")).to_have_text("Copied")
    assert page.evaluate("navigator.clipboard.readText()") == texts(record)[1]

    def download(name):
        with page.expect_download() as caught:
            page.get_by_role("button", name=name).click()
        return caught.value.suggested_filename, caught.value.path()

    name, path = download("Download the JSON")
    assert (name, json.loads(path.read_text())) == ("coffee.captions.json", record)
    name, path = download("Download the picture")
    with Image.open(path) as picture:
        assert (name, picture.format, picture.width) == ("coffee.captions.png", "PNG", 1920)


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
    page = visit(width=360, is_mobile=True, has_touch=True)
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

    device = page.context.new_cdp_session(page)

    def swipe():
        path = [("Start", 100, 300), ("Move", 110, 600), ("Move", 500, 900)]
        for kind, *point in path:
            x, y = on_screen(page, record, *point)
            touch = {"type": f"touch{kind}", "touchPoints": [{"x": x, "y": y}]}
            device.send("Input.dispatchTouchEvent", touch)
        device.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})

    assert regions(answer_to(page, swipe)[1]) == [pytest.approx([100, 300, 500, 900], abs=6)]


def test_the_api_docs_show_every_route(visit, client):
    page = visit("/docs")
    paths = client.get("/openapi.json").json()["paths"]
    expected = [method.upper() + path for path, methods in paths.items() for method in methods]
    expect(page.locator("#routes h3")).to_have_text(expected)
    expect(page.locator("#Grounding")).to_contain_text("span")
