"""Limits, which hold in the library, and how errors quote what a user gave."""

import itertools
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from scenecap import DataError
from scenecap.errors import printable, quoted
from scenecap.graph.user_input import (
    LONGEST_CAPTION,
    MOST_CAPTIONS,
    MOST_REGIONS,
    check_captions,
    check_prefix,
    clean_nouns,
    parse_region,
)

GRAPH = {"width": 9, "height": 9, "graph": {"nodes": []}}


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("n", 100_000),
        ("regions", itertools.repeat((0, 0, 5, 5))),
        ("about", itertools.repeat("dog")),
        ("labels", itertools.repeat("dog")),
    ],
)
def test_too_much_is_refused_before_the_photo_is_read(captioner, name, value):
    with pytest.raises(ValueError, match="most"):
        captioner.caption("gone.jpg", **{name: value})
    call = captioner.graph if name == "labels" else captioner.caption_graph
    with pytest.raises(ValueError, match="most"):
        call("gone.jpg" if name == "labels" else GRAPH, **{name: value})


def test_the_limits_themselves_can_be_asked_for(captioner, coffee):
    regions = [(left, 0, left + 20, 20) for left in range(0, 5 * MOST_REGIONS, 5)]
    assert captioner.caption(coffee, 1, regions=regions).captions
    assert len(captioner.caption(coffee, MOST_CAPTIONS).captions) > 5


def test_given_captions_are_kept_as_typed_or_refused():
    assert check_captions(" A dog. ") == (" A dog. ",)
    assert check_captions(["a" * LONGEST_CAPTION] * 2) == ("a" * LONGEST_CAPTION,) * 2
    for texts, cause in ((" \n", "empty"), ([None], "not text"), (itertools.repeat("a"), "many")):
        with pytest.raises(ValueError, match=cause):
            check_captions(texts)


@pytest.mark.parametrize("check", [check_captions, check_prefix, clean_nouns, parse_region])
def test_an_error_quotes_a_line_at_most(check):
    with pytest.raises(ValueError, match=r"\\x1b\[31m\\n") as refusal:
        check("\x1b[31m\n" + "word " * 10**5)
    assert len(str(refusal.value)) < 160


@given(st.text(st.characters(categories=["Cc", "Cs", "Zl", "Zp", "Ll"])))
def test_no_message_holds_a_control_character(text):
    message = str(DataError(f"a.json: {text * 500} is wrong"))
    assert message.isprintable() and quoted(text).isprintable()
    assert message.startswith("a.json: ") and message.endswith(" is wrong")
    assert len(message) <= 1200


def test_ordinary_names_are_not_escaped():
    name = "Screenshot 9.41\u202fAM می\u200cروم ☕.png"
    assert printable(name) == name


def test_names_in_files_cannot_forge_a_line_of_a_notice(scenecap, tmp_path):
    forged = "\x1b[31mred\nNote: fake"
    node = {"id": 0, "label": "dog", "box": [1, 1, 8, 8], "attributes": ["zzz"]}
    files = {
        "graph.json": GRAPH | {"path": forged, "graph": {"nodes": [node]}},
        "said.json": [{"image_id": name, "caption": "a dog"} for name in (1, forged)],
        "truth.json": {
            "images": [{"id": 1, "file_name": "a.jpg"}],
            "annotations": [{"image_id": 1, "caption": "A dog."}],
        },
    }
    for name, content in files.items():
        (tmp_path / name).write_text(json.dumps(content))
    for command in (
        "caption graph.json --from-graph --model fast --draw pictures",
        "evaluate said.json --references truth.json",
    ):
        done = scenecap(*command.split(), cwd=tmp_path)
        assert "\\x1b[31mred\\nNote: fake" in done.stderr
        assert "\nNote: fake" not in done.stdout + done.stderr
