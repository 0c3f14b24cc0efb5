import io

import pytest
from PIL import Image, ImageDraw, ImageFont

from scenecap import Caption, Graph, Grounding, Result, TextLine, Unsupported
from scenecap.captioning.quotes import with_text
from scenecap.graph.boxes import box_iou
from scenecap.vision.ocr import read_lines


def checked(text, *unsupported):
    start = text.index("wall")
    wall = Grounding("wall", (start, start + 4), 0, (0, 0, 1, 1), 1)
    result = Result(None, 1, 1, (Caption(text, 1, (), (wall,), unsupported),), Graph((), ()))
    lines = [TextLine(own, (0, 0, 1, 1), 1) for own in ("JetBot Inc.", "NO", "PARKING", "东京车站")]
    (caption,) = with_text(result, lines).captions
    assert caption.text[slice(*caption.groundings[0].span)] == "wall"
    return caption.text, [(own.word, own.kind) for own in caption.unsupported]


@pytest.mark.parametrize(
    ("quote", "written", "unsupported"),
    [
        ('"no parking"', '"no parking"', []),
        ("“车站”", "“车站”", []),
        ('"jethot"', '"JetBot"', []),
        ("'No Parkin,'", "'NO PARKING,'", []),
        ('"exit"', '"exit"', [("exit", "text")]),
        ('"ark"', '"ark"', [("ark", "text")]),
        ("the boy's and the girls' names", "the boy's and the girls' names", []),
    ],
)
def test_a_quote_has_to_agree_with_the_writing(quote, written, unsupported):
    assert checked(f"It says {quote} on a wall.") == (f"It says {written} on a wall.", unsupported)


def test_a_quote_that_was_read_is_no_longer_doubted():
    doubts = Unsupported("No", (1, 3)), Unsupported("red", (10, 13), "colour")
    assert checked('"No" on a red wall.', *doubts)[1] == [("red", "colour")]


def test_writing_is_read_with_its_box_in_the_full_size_photo(captioner):
    sign, where = Image.new("RGB", (4000, 500), "white"), ((2000, 150), "Harbour Road")
    pen, font = ImageDraw.Draw(sign), ImageFont.load_default(150)
    pen.text(*where, "black", font)
    sign.save(file := io.BytesIO(), "JPEG")
    (line,) = captioner.caption(file.getvalue(), 1, read_text=True).text
    assert line.text == "Harbour Road"
    assert box_iou(line.box, pen.textbbox(*where, font)) > 0.5


@pytest.mark.parametrize("size", [(1, 1), (2, 3000)])
def test_a_picture_without_writing_has_no_lines(size):
    assert read_lines(Image.new("RGB", size, "white"), size) == []


def test_a_document_is_one_to_review_and_a_photo_is_not(writer, astronaut):
    page = Image.new("RGB", (850, 1100), "white")
    pen = ImageDraw.Draw(page)
    pen.text((90, 70), "Annual Report", "black", ImageFont.load_default(40))
    line = "The results of the year were higher than expected in all of the markets that we serve."
    pen.text((90, 160), f"{line}\n" * 35, "black", ImageFont.load_default(16), spacing=8)
    assert "not a photo" in writer.ground(page, "A page.").review
    assert "not a photo" not in writer.ground(astronaut, "A woman.").review
