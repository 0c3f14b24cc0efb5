"""What happens while an answer is still coming, and on Back and reload."""

import json

import pytest
from playwright.sync_api import expect

from tests.web.driving import (
    answer_to,
    assert_boxes_line_up,
    drag,
    hold,
    open_example,
    pick,
    shown_captions,
    texts,
)
from tests.web.made_up import made_up

REST = "**/v1/photos/*?n=5*"


@pytest.fixture(autouse=True)
def counted_captions(answering):
    def caption(n, regions, **_):
        said = (f"A cup, {i} of {len(regions)} boxes." for i in range(n))
        return made_up({"cup": (174, 22, 418, 243)}, *said)

    answering(caption)


@pytest.fixture
def halfway(visit):
    """The page with its first caption, and the held request for the rest."""
    page = visit()
    rest = hold(page, REST)
    page.locator("#welcome .example").first.click()
    expect(page.locator("#captions li")).to_have_count(1)
    return page, rest()


def test_saving_waits_for_all_the_captions(halfway):
    page, rest = halfway
    saved = {}
    page.on("download", lambda file: saved.update({file.suggested_filename: file}))
    for name in ("Download the JSON", "Download the picture"):
        page.get_by_role("button", name=name).click()
    with (
        page.expect_request("**/drawing?*") as drawing,
        page.expect_download(lambda file: file.suggested_filename.endswith("png")),
    ):
        rest.continue_()
    assert "n=5" in drawing.value.url
    assert len(json.loads(saved["coffee.captions.json"].path().read_text())["captions"]) == 5


def test_the_focus_stays_when_the_rest_arrive(halfway):
    page, rest = halfway
    noun = page.locator("#captions .noun").first
    noun.focus()
    answer_to(page, rest.continue_)
    expect(page.locator("#captions li")).to_have_count(5)
    expect(noun).to_be_focused()


def test_a_refused_file_does_not_cut_the_answer_short(halfway):
    page, _ = halfway
    pick(page, "notes.jpg", b"some notes")
    expect(page.locator("#captions li")).to_have_count(5)
    expect(page.get_by_role("alert")).to_contain_text("notes.jpg")
    expect(page.locator("#remarks")).to_be_empty()


def test_an_answer_that_is_cut_short_says_so(halfway):
    page, rest = halfway
    rest.abort()
    expect(page.locator("#remarks")).to_contain_text("other captions")
    expect(page.locator("#workspace")).to_have_attribute("aria-busy", "false")


def test_a_refused_first_file_that_is_slow_to_decode_leaves_the_welcome(visit, start, coffee):
    page = visit(server=start(megapixels=0.1))
    page.evaluate("""() => {
        const { decode } = Image.prototype;
        Image.prototype.decode = function () {
            const decoded = decode.call(this);
            return new Promise((resolve) => (window.finish = () => decoded.then(resolve)));
        };
    }""")
    pick(page, "large.jpg", coffee.read_bytes())
    expect(page.get_by_role("alert")).to_contain_text("large.jpg")
    page.evaluate("finish().then(() => new Promise(requestAnimationFrame))")
    assert page.locator("#welcome").is_visible() and page.locator("#workspace").is_hidden()


def test_back_forward_and_reload_keep_the_photos_and_their_captions(visit, start, coffee):
    server = start(photos=2)
    page = visit(server=server)
    whole = open_example(page)
    answer_to(page, lambda: page.locator("#count").fill("2"))
    record, _ = answer_to(page, lambda: drag(page, whole, 322, 65, 425, 325))

    def assert_it_is_back():
        expect(page.locator("#file-name")).to_have_text("coffee.jpg")
        expect(page.locator("#captions p")).to_have_text(texts(record))
        expect(page.locator(".region")).to_have_count(1)
        expect(page.locator("#count")).to_have_value("2")
        assert_boxes_line_up(page, record)

    open_example(page, "cat")
    page.go_back()
    assert_it_is_back()
    page.go_back()
    expect(page.locator("#welcome")).to_be_visible()
    page.go_forward()
    assert_it_is_back()
    page.get_by_role("link", name="API").click()
    page.wait_for_url("**/docs")
    page.go_back()
    assert_it_is_back()
    page.reload()
    assert_it_is_back()
    answer_to(page, page.get_by_role("button", name="Whole photo").click)
    assert shown_captions(page) == texts(whole)[:2]

    for _ in range(2):  # The server forgets the page's photo.
        server.post("/v1/photos?n=1", files={"photo": coffee.read_bytes()}).raise_for_status()
    page.reload()
    expect(page.get_by_role("alert")).to_contain_text("coffee.jpg")
    expect(page.locator("#welcome")).to_be_visible()
