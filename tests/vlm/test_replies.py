"""What chat models reply, and what a writer makes of it."""

import io
import json

import pytest
from PIL import Image

from scenecap.vlm.chat import ChatWriter
from scenecap.vlm.protocol import WHOLE, Part

CUP, SPOON = "A cup stands on a saucer.", "A spoon lies beside the cup."
LEFT, RIGHT = (0.1, 0.2, 0.3, 0.8), (0.7, 0.2, 0.9, 0.8)


@pytest.fixture
def writer(picture):
    def make(reply, n=5, **options):
        def ask(shown, question, _):
            make.asked.append((Image.open(io.BytesIO(shown)), question))
            return reply

        make.asked = []
        return ChatWriter(ask, picture, "a.jpg", n, **options)

    return make


def written(writer, parts=None):
    parts = parts or [WHOLE, *(Part((noun,)) for noun in writer.parts())]
    return [[hypothesis.text for hypothesis in own] for own in writer.write(parts)]


@pytest.mark.parametrize(
    "reply",
    [
        f"{CUP}\n{SPOON}",
        f"{CUP} {SPOON}",
        f"{CUP}\r\n\r\n{CUP}\r\n{SPOON}\x07",
        f"1. {CUP}\n2. {SPOON}",
        f"• {CUP[:-1]}\n• {SPOON[:-1].lower()}",
        f'"{CUP}"\n“{SPOON}”',
        f"# A photo of coffee\n\n**Summary:** {CUP}\n\n**Things**\n- **Spoon**: {SPOON}",
        "A **cup** stands on a `saucer`.\n\n---\n> A *spoon* lies beside the [cup](http://a.test).",
        f"| The thing shown | Its own sentence |\n|--|--|\n| Cup | {CUP} |\n| Spoon | {SPOON} |",
        f"Sure! Here are two sentences:\n\n{CUP}\n{SPOON}\n\nLet me know if you need more!",
        f"<think>A dog might be here.\n\nNo, it is not.</think>\n{CUP}\n{SPOON}",
        f"A dog might be here.</think><answer>{CUP}\n{SPOON}</answer><|im_end|>",
        f"I can't identify people, but I can describe the scene.\n{CUP}\n{SPOON}",
        f"```text\n{CUP}\n{SPOON}\n```",
        "```json\n"
        + json.dumps({"all": CUP, "parts": [{"noun": "spoon", "text": SPOON}]})
        + "\n```",
    ],
)
def test_any_format_gives_clean_sentences(writer, reply):
    assert written(writer(reply)) == [[CUP], [SPOON]]
    assert len(writer.asked) == 1


@pytest.mark.parametrize(
    "sentence",
    [
        'A sign reads "Sorry, I cannot stay. Back soon!" above a door.',
        'A sign reads "Stop."',
        "The sign says: no parking here.",
        "A St. Bernard lies by a 2.5 m wall at 10:30.",
        "Two players, marked by a referee, jump for a red box.",
        "Tom & Jerry is written on a mug.",
    ],
)
def test_a_sentence_stays_as_it_was_written(writer, sentence):
    assert written(writer(f"{sentence} {SPOON}")) == [[sentence], [SPOON]]


@pytest.mark.parametrize(
    "reply",
    [
        "",
        "I'm sorry, but I can’t help with that.\n\nThis picture breaks the content policy.",
        "As an AI, I have no eyes. Please describe the picture.",
        "<think>A cup stands on a saucer. But is it",
        "Here is the description:",
    ],
)
def test_a_refusal_or_a_mere_thought_is_no_caption(writer, reply, caplog):
    assert written(writer(reply)) == [[]]
    assert "a.jpg" in caplog.text


def test_a_part_that_it_did_not_write_about_gets_nothing(writer):
    parts = [Part(("table",)), Part(("spoon",)), WHOLE]
    assert written(writer(f"{CUP}\n{SPOON}"), parts) == [[], [SPOON], [CUP]]


def test_a_prompt_is_passed_on_and_may_lengthen_a_caption(writer):
    reply = f"{CUP} It is seen from above."
    assert written(writer(reply, 1, prompt="Give the {angle}.")) == [[reply]]
    assert writer.asked[0][1].endswith("Give the {angle}.")
    assert written(writer(reply, 1))[0] == [CUP]


def test_one_region_is_shown_as_a_crop(writer):
    assert written(writer(CUP), [Part(("cup",), (RIGHT,))]) == [[CUP]]
    ((shown, question),) = writer.asked
    assert "cup" in question and shown.getextrema()[2][1] < 50
    assert written(writer(CUP), [Part(("cup",), ((0.999, 0, 1, 0.001),))]) == [[CUP]]


def test_several_regions_are_marked_and_asked_about_at_once(writer):
    men = [Part(("man",), (LEFT,)), Part(("man",), (RIGHT,))]
    reply = "2. A man (marked 2) sits down.\n1. A man stands up. He is in the red outline."
    assert written(writer(reply), men) == [["A man stands up."], ["A man sits down."]]
    ((shown, _),) = writer.asked
    assert shown.getpixel((40, 120))[0] > 100 > shown.getpixel((80, 120))[0]
    unnumbered = written(writer(CUP), [*men, Part(("cup",), (LEFT,))])
    assert unnumbered == [[], [], [CUP]]
