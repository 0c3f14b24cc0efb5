"""Asking and answering on the page, in a real browser with a real model."""

import json
import re

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from scenecap.photos.raw import RAW_SUFFIXES
from tests.web.driving import (
    LIT,
    MARKUP,
    answer_to,
    assert_boxes_line_up,
    corners,
    drag,
    enter,
    hold,
    on_screen,
    open_example,
    pick,
    regions,
    shown_captions,
    texts,
)
from tests.web.made_up import made_up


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

    x, y = on_screen(page, whole, 290, 150)
    record, _ = answer_to(page, lambda: page.mouse.click(x, y))
    x1, y1, x2, y2 = corners(page.locator(".region"))
    assert x1 < x < x2 and y1 < y < y2
    assert page.locator("#pointed button").inner_text()[1:] in texts(record)[0]
    assert uploads == []
    assert answer_to(page, lambda: page.mouse.click(x, y))[0] == whole


def test_a_box_is_numbered_and_a_mouse_moves_resizes_and_removes_it(visit):
    page = visit()
    whole = open_example(page)
    answer_to(page, lambda: drag(page, whole, 20, 20, 120, 120))
    answer_to(page, lambda: drag(page, whole, 320, 150, 420, 320))
    expect(page.locator(".region button")).to_have_text(["1", "2"])
    expect(page.locator("#pointed b")).to_have_text(["1", "2"])

    page.mouse.click(*on_screen(page, whole, 370, 280))
    drag(page, whole, 500, 100, 503, 300)  # A sliver.
    expect(page.locator("#pointed li")).to_have_count(2)

    for path, box in (
        ((370, 280, 390, 250), (340, 120, 440, 290)),
        ((440, 290, 500, 350), (340, 120, 500, 350)),
        ((340, 120, 300, 100), (300, 100, 500, 350)),
        ((400, 250, 590, 250), (400, 100, 600, 350)),
    ):
        _, query = answer_to(page, lambda path=path: drag(page, whole, *path))
        assert regions(query)[1] == pytest.approx(box, abs=2)

    _, query = answer_to(page, page.locator(".region button").first.click)
    assert regions(query) == [pytest.approx(box, abs=2)]
    expect(page.locator("#pointed b, .region button")).to_have_text(["2", "2"])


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
    answer_to(page, lambda: press("Enter"))
    expect(page.locator(".region")).to_have_count(1)
    expect(page.locator(".node:focus")).to_have_count(1)


def test_nouns_are_found_or_not_and_users_text_stays_text(visit, coffee):
    page = visit()
    answer_to(page, lambda: pick(page, f"{MARKUP}.jpg", coffee.read_bytes()))
    expect(page.locator("#file-name")).to_have_text(f"{MARKUP}.jpg")

    def ask(noun):
        enter(page, "#noun", noun)

    answer_to(page, lambda: ask("zebra"))
    expect(page.locator("#remarks")).to_contain_text("“zebra” was not found")
    assert shown_captions(page) == []
    record, _ = answer_to(page, lambda: ask("cup"))
    assert shown_captions(page) == texts(record) != []

    for noun in ("Cup", " a  cup", "The CUP.", "123"):
        ask(noun)
    expect(page.get_by_role("alert")).to_contain_text("“123” is not a noun. Type the name of")
    expect(page.locator("#noun")).to_have_value("123")
    expect(page.locator("#pointed li")).to_have_text(["zebra", "cup"])

    answer_to(page, lambda: ask(MARKUP))
    expect(page.locator("#pointed li").last).to_have_text(MARKUP)
    expect(page.locator("img[src=x]")).to_have_count(0)


def test_the_photo_comes_at_once_then_the_first_caption_then_the_rest(visit):
    page = visit()
    first, rest = hold(page, "**/v1/photos?*"), hold(page, "**/v1/photos/*?n=5*")
    page.locator("#welcome .example").first.click()
    expect(page.locator("img#photo")).to_be_visible()
    expect(page.get_by_role("status")).to_have_text("Looking at coffee.jpg…")
    assert shown_captions(page) == []

    first().continue_()
    expect(page.locator("#captions li")).to_have_count(1)
    expect(page.locator("#pending div")).to_have_count(4)
    record, _ = answer_to(page, rest().continue_)
    assert shown_captions(page) == texts(record) and len(texts(record)) == 5
    expect(page.locator("#pending div")).to_have_count(0)


def test_a_newer_question_cancels_an_older_one(visit):
    page = visit()
    open_example(page)
    older = hold(page, "**/v1/photos/*?*")
    enter(page, "#noun", "spoon")
    older()
    with page.expect_event("requestfailed") as cancelled:
        record, query = answer_to(page, lambda: enter(page, "#noun", "saucer"))
    assert cancelled.value == older().request
    assert query["about"] == ["spoon", "saucer"] and shown_captions(page) == texts(record)
    expect(page.get_by_role("alert")).to_be_hidden()


def test_the_users_own_caption_gets_boxes_and_its_unsupported_nouns_are_marked(visit):
    page = visit()
    whole = open_example(page)
    answer_to(page, lambda: drag(page, whole, 322, 65, 425, 325))
    text = f"☕🐦 A parrot beside a cup. {MARKUP}"
    record, query = answer_to(page, lambda: enter(page, "#own-caption", text))
    assert query == {"text": [text]} and shown_captions(page) == [text]
    expect(page.locator(".unsupported").first).to_have_text("parrot")
    expect(page.locator("#remarks")).to_contain_text("no evidence of “parrot”")
    expect(page.locator("#count")).to_be_disabled()
    assert_boxes_line_up(page, record)
    page.locator(".noun", has_text="cup").hover()
    expect(page.locator(".tag", has_text="cup").first).to_have_class(LIT)

    enter(page, "#own-caption", "cup " * 600)
    expect(page.get_by_role("alert")).to_contain_text("at most 2000 characters")
    expect(page.locator("#own-caption")).to_have_value("cup " * 600)

    record, _ = answer_to(page, page.get_by_role("button", name="Remove Your caption").click)
    assert record == whole


def test_the_detail_switch_is_there_for_a_model_that_can(
    visit, start, captioner, monkeypatch, able
):
    page = visit()
    open_example(page)
    expect(page.locator("#detail")).to_be_hidden()

    caption, paragraph = captioner.caption, "A cup is on a saucer. A spoon lies beside it."

    def detailed(seen, *, detail, **options):
        return captioner.ground(seen, paragraph) if detail else caption(seen, **options)

    monkeypatch.setattr(captioner, "caption", detailed)
    able(detail=True)
    page = visit(server=start())
    whole = open_example(page)
    answer_to(page, page.get_by_role("switch", name="Detail").check)
    assert shown_captions(page) == [paragraph]
    expect(page.locator("#count")).to_be_disabled()
    assert answer_to(page, page.locator("#detail").uncheck)[0] == whole


def test_a_box_without_a_caption_is_put_down_to_the_caution_if_there_is_any(visit, answering):
    page = visit()
    whole = open_example(page)
    answering(lambda **_: made_up({}))
    answer_to(page, lambda: drag(page, whole, 10, 10, 80, 80))
    expect(page.locator("#remarks")).to_contain_text("caution")
    answer_to(page, lambda: page.locator("#caution").fill("0"))
    expect(page.locator("#remarks")).to_contain_text("larger box")
    expect(page.locator("#captions li, #pending div")).to_have_count(0)
    expect(page.locator(".region")).to_have_count(1)


def test_the_file_picker_offers_raw_files(visit):
    accepted = visit().locator("#file").get_attribute("accept").split(",")
    assert set(accepted) >= {"image/*", ".heic", *RAW_SUFFIXES}


def test_failures_are_explained_and_the_page_recovers(visit, start, coffee):
    server = start(upload_bytes=10**6, photos=1)
    page = visit(server=server)
    alert = page.get_by_role("alert")
    pick(page, f"{MARKUP}.jpg", b"some notes")
    expect(alert).to_contain_text(f"{MARKUP}.jpg: not an image file")

    record = open_example(page)
    expect(alert).to_be_hidden()

    pick(page, "huge.jpg", bytes(5 * 10**6))
    expect(alert).to_contain_text("huge.jpg: the upload is over the limit of 1 MB")
    assert shown_captions(page) == texts(record)
    expect(page.locator("#photo")).to_have_attribute("alt", "coffee.jpg")
    assert_boxes_line_up(page, record)

    # The server keeps one photo, so this makes it forget the page's.
    server.post("/v1/photos?n=1", files={"photo": coffee.read_bytes()}).raise_for_status()
    answer_to(page, lambda: page.locator("#count").fill("2"))
    assert len(shown_captions(page)) == 2

    page.context.set_offline(True)
    page.locator("#count").fill("3")
    expect(alert).to_contain_text("The server does not answer")
    expect(page.locator("#count")).to_have_value("2")
    expect(page.locator("#count-value")).to_have_text("2")
    enter(page, "#noun", "spoon")
    expect(page.locator("#pointed li")).to_have_count(0)
    expect(page.locator("#noun")).to_have_value("spoon")

    page.context.set_offline(False)
    expect(alert).to_be_visible()
    page.get_by_role("button", name="Download the picture").click()
    expect(alert).to_be_hidden()


def test_a_folder_is_refused_and_notices_reach_the_page(visit, coffee, astronaut, tmp_path):
    page = visit()
    device = page.context.new_cdp_session(page)

    def drop(*paths):
        data = {"items": [], "files": list(map(str, paths)), "dragOperationsMask": 1}
        for kind in ("dragEnter", "dragOver", "drop"):
            device.send("Input.dispatchDragEvent", {"type": kind, "x": 600, "y": 40, "data": data})

    drop(tmp_path)
    expect(page.get_by_role("alert")).to_contain_text("That was a folder")

    film, frame = tmp_path / "film.gif", Image.open(coffee)
    frame.save(film, append_images=[frame.rotate(180)])
    answer_to(page, lambda: drop(film, coffee, astronaut))
    notices = page.locator("#photo-notices p")
    expect(notices).to_contain_text(["3 files were dropped", "film.gif: has several frames"])
    open_example(page)
    expect(notices).to_have_count(0)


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


def test_the_api_docs_show_every_route(visit, client):
    page = visit("/docs")
    paths = client.get("/openapi.json").json()["paths"]
    expected = [method.upper() + path for path, methods in paths.items() for method in methods]
    expect(page.locator("#routes h3")).to_have_text(expected)
    upload = page.locator("#routes .card").first
    expect(upload.locator("caption")).to_have_text(["In the form", "In the query", "Answers"])
    for said in ("Default: 5", "1 to 20", "up to 8", "400", "403", "32 MB", "64 megapixels"):
        expect(upload).to_contain_text(said)
    expect(page.locator("#Node")).to_contain_text("x1, y1, x2, y2 in pixels")
    expect(page.locator("td:last-child").filter(has_not_text=re.compile(r"\w"))).to_have_count(0)
