"""What the pointer means on the photo, and what the page says of an answer's gaps and doubts."""

import pytest
from playwright.sync_api import expect

from scenecap.captioning.review import ADVICE
from scenecap.vlm.protocol import NO_SENTENCE
from tests.web.driving import (
    answer_to,
    corners,
    drag,
    enter,
    middle,
    on_screen,
    open_example,
    regions,
    shown_captions,
)
from tests.web.made_up import made_up

# The detector's boxes, and points on faces and at edges, where another box lies over the thing.
PHOTOGRAPHER = {
    "man": ((0, 61, 319, 509), [(225, 160), (215, 135), (210, 85), (100, 165), (40, 400)]),
    "sky": ((0, 0, 509, 230), [(60, 100), (295, 85), (450, 40)]),
    "camera": ((231, 137, 338, 248), [(290, 160)]),
    "tripod": ((216, 243, 413, 512), [(293, 400), (385, 475)]),
    "field": ((22, 245, 512, 512), [(185, 450), (470, 350)]),
}
ASTRONAUT = {
    "woman": ((25, 17, 371, 512), [(225, 115), (230, 40), (80, 270), (55, 450), (85, 350)]),
    "flag": ((1, 0, 105, 504), [(45, 90), (60, 170), (30, 235)]),
    "helmet": ((282, 341, 509, 512), [(325, 450), (420, 420)]),
}
SUITED = ASTRONAUT | {
    "woman": (ASTRONAUT["woman"][0], [(225, 115), (230, 40), (222, 165)]),
    "suit": ((14, 156, 361, 512), [(80, 270), (55, 450), (85, 350), (320, 280)]),
}
CUP, SPOON = (174, 22, 418, 243), (322, 65, 425, 325)


def lit_at(page, record, point):
    page.mouse.move(*on_screen(page, record, *point))
    return page.locator(".tag.lit").evaluate_all("all => all.map(e => e.firstChild.data)")


@pytest.mark.parametrize(
    ("name", "things"),
    [("photographer", PHOTOGRAPHER), ("astronaut", ASTRONAUT), ("astronaut", SUITED)],
)
def test_the_pointer_means_the_thing_that_is_seen_there(visit, answering, name, things):
    boxes = {word: box for word, (box, _) in things.items()}

    def caption(about, n, **_):
        words = about or [*boxes][:n]
        return made_up(boxes, *(f"A {word}." for word in words), size=(512, 512))

    answering(caption)
    page = visit()
    record = open_example(page, name)
    page.locator("#boxes").evaluate("boxes => boxes.inert = true")  # A tag means its own thing.
    expected = {point: [word] for word, (_, points) in things.items() for point in points}
    assert {point: lit_at(page, record, point) for point in expected} == expected

    # It stays so when the captions are about only the backdrop.
    person, backdrop = [*things][:2]
    for word, asked in ((backdrop, [backdrop]), (person, [backdrop, person])):
        spot = on_screen(page, record, *things[word][1][0])
        assert answer_to(page, lambda spot=spot: page.mouse.click(*spot))[1]["about"] == asked
        assert {point: lit_at(page, record, point) for point in expected} == expected


def test_a_clicked_thing_keeps_its_name_or_the_page_says_why_not(visit, answering):
    horse, elsewhere = (20, 200, 150, 380), (450, 200, 580, 380)
    found = {"horse": horse}

    def caption(regions, about, **_):
        if regions:
            return made_up({"toy": horse}, "A toy.")
        return made_up(found if about else {"horse": horse}, "A horse.")

    answering(caption)
    page = visit()
    record = open_example(page)

    def click():
        return answer_to(page, lambda: page.mouse.click(*on_screen(page, record, 85, 300)))[1]

    click()
    assert shown_captions(page) == ["A horse."]
    expect(page.locator(".region")).to_have_count(1)
    expect(page.locator("#remarks")).to_be_empty()
    assert "about" not in click()

    found["horse"] = elsewhere
    assert regions(click()) == [list(horse)]
    assert shown_captions(page) == ["A toy."]
    expect(page.locator("#remarks p", has_text="“horse”")).to_contain_text("“toy”")


def test_a_thing_in_a_drawn_box_is_not_shown_twice(visit, answering):
    answering(lambda regions, **_: made_up({"spoon": [*regions, (218, 69, 432, 333)][0]}, "spoon"))
    page = visit()
    whole = open_example(page)
    answer_to(page, lambda: drag(page, whole, *SPOON))
    expect(page.locator(".node")).to_have_text(["spoon"])


def test_a_number_can_be_clicked_beneath_a_selected_box(visit, answering):
    answering(lambda **_: made_up({"cup": CUP}, "A cup."))
    page = visit()
    whole = open_example(page)
    answer_to(page, lambda: drag(page, whole, 250, 200, 350, 300))
    answer_to(page, lambda: drag(page, whole, 150, 100, 450, 350))
    expect(page.locator(".region").last).to_be_focused()
    number = middle(corners(page.locator(".region button").first))
    _, query = answer_to(page, lambda: page.mouse.click(*number))
    assert regions(query) == [pytest.approx([150, 100, 450, 350], abs=1)]


def test_the_page_says_which_box_or_noun_got_no_sentence_and_why(visit, answering):
    def caption(regions, about, n, **_):
        """It sees nothing at the left edge, and is sure only of the cup."""
        things = {f"thing{i}": box for i, box in enumerate(regions) if box[0] > 100}
        said = ["A cup."] * (not regions or ("cup" in about and n > 1))
        numbers = (f"region {i + 1}" for i in range(len(regions)))
        unanswered = (*numbers, *(noun for noun in about if noun != "cup" or not said))
        review = ("low score", "not a photo") * (not regions)
        return made_up({"cup": CUP} | things, *said, unanswered=unanswered, review=review)

    answering(caption)
    page = visit()
    whole = open_example(page)
    remarks = page.locator("#remarks p")
    expect(remarks).to_contain_text(["low score, not a photo"])

    answer_to(page, lambda: drag(page, whole, 10, 100, 80, 200))
    answer_to(page, lambda: drag(page, whole, *SPOON))
    expect(remarks).to_contain_text(["Box 1", "Box 2"])
    blank, doubted = remarks.all_text_contents()
    assert "larger box" in blank and "caution" not in blank
    assert "caution" in doubted and "larger box" not in doubted

    answer_to(page, page.get_by_role("button", name="Remove Box 1").click)
    for noun in ("saucer", "cup"):
        answer_to(page, lambda noun=noun: enter(page, "#noun", noun))
    assert shown_captions(page) == ["A cup."]
    expect(remarks).to_have_count(2)
    expect(remarks).to_contain_text(["Box 2", "“saucer”"])


def test_a_writer_that_gave_no_sentence_is_named_and_not_the_caution(visit, answering):
    def caption(about, **_):
        return made_up({"cup": CUP}, unanswered=tuple(about), review=("no caption", NO_SENTENCE))

    answering(caption)
    page = visit()
    open_example(page)
    remarks = page.locator("#remarks")
    expect(remarks).to_contain_text(ADVICE[NO_SENTENCE])
    expect(remarks).not_to_contain_text("caution")
    answer_to(page, lambda: enter(page, "#noun", "cup"))
    expect(remarks).to_contain_text("“cup” got no sentence")
    expect(remarks).to_contain_text(ADVICE[NO_SENTENCE])
    assert not any(advice in remarks.text_content() for advice in ("caution", "variety"))


def test_check_marks_every_kind_of_word_apart_from_the_nouns(
    visit, start, captioner, monkeypatch, able
):
    text = "Two blue cups fly over a spoon and a parrot."
    doubted = [("Two", "count"), ("blue", "colour"), ("fly over", "action"), ("a parrot", "thing")]
    record = made_up({"cups": CUP, "spoon": SPOON, "parrot": SPOON}, text, doubted=doubted)
    monkeypatch.setattr(captioner, "ground", lambda *_: record)
    able(verifies=True)
    page = visit(server=start())
    open_example(page)
    answer_to(page, lambda: enter(page, "#own-caption", text))
    assert shown_captions(page) == [text]
    expect(page.locator(".unsupported")).to_have_text([word for word, _ in doubted])
    expect(page.locator("#captions .noun")).to_have_text(["cups", "spoon"])
    for word, kind in doubted:
        expect(page.locator("#remarks")).to_contain_text(f"“{word}” ({kind})")
    expect(page.locator(".score")).to_have_text("0.80")

    colours = "all => all.map(e => getComputedStyle(e).color)"
    plain, marked, nouns = (
        set(page.locator(f"#captions {kind}").evaluate_all(colours))
        for kind in ("p", ".unsupported", ".noun")
    )
    assert marked == plain and marked.isdisjoint(nouns)


def test_a_model_that_checks_only_things_approves_of_nothing_else(visit):
    page = visit()
    open_example(page)
    answer_to(page, lambda: enter(page, "#own-caption", "Three blue cups are flying."))
    expect(page.locator("#remarks")).to_contain_text("not checked colours, counts")
    assert not any(map(str.isdigit, page.locator(".score").inner_text()))
