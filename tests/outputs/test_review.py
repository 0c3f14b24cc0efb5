import csv
import io
import json
import re
from dataclasses import replace

import pytest

from scenecap import TextLine, Unsupported
from scenecap.captioning.review import DOUBTFUL, LEFT_OUT, LOW_SCORE, NOT_A_PHOTO, reviewed
from scenecap.datasets.json_rows import record_rows
from scenecap.evaluation.unsupported import count_nouns
from scenecap.outputs.drawing import caption_pieces
from scenecap.outputs.filtering import CaptionFilter
from scenecap.outputs.gallery import Gallery
from scenecap.outputs.label_studio import LabelStudioTasks
from scenecap.outputs.layouts import PlainText
from scenecap.outputs.saved import parse_result
from scenecap.outputs.table import Table
from scenecap.outputs.things import thing_colours

TEXT = "Dogs and a ball on red grass."


@pytest.fixture
def doubted(make_result):
    """Its unsupported words run over a boxed noun."""
    result = make_result("a.jpg", TEXT)
    doubts = Unsupported("a ball on", (9, 18), "relation"), Unsupported("red", (19, 22), "colour")
    caption = replace(result.captions[0], score=1, unsupported=doubts)
    sign = TextLine("No dogs", (0, 0, 9, 9), 0.9)
    return reviewed(replace(result, captions=(caption,), unanswered=("bench",), text=(sign,)))


def test_each_reason_is_given_only_where_it_holds(make_result, doubted):
    result = make_result("a.jpg")

    def review(*scores):
        captions = tuple(replace(result.captions[0], score=score) for score in scores)
        return reviewed(replace(result, captions=captions), DOUBTFUL).review

    assert review(LOW_SCORE, 0) == ()
    assert (review(LOW_SCORE - 0.01), review()) == (("low score",), ("no caption",))
    assert doubted.review == ("unsupported words",)
    emptied = CaptionFilter(keep_unsupported=False)(reviewed(doubted, NOT_A_PHOTO))
    assert emptied.review == (LEFT_OUT, "no caption", NOT_A_PHOTO)
    assert reviewed(replace(emptied, captions=result.captions, unanswered=())).review == (
        NOT_A_PHOTO,
    )


def test_a_lower_caution_is_not_advised_for_captions_that_an_export_left_out(make_result, written):
    result = make_result("a.jpg")
    for layout in (PlainText(), Gallery()):
        assert "--caution" in written(layout, reviewed(replace(result, captions=())))
        text = written(layout, CaptionFilter(min_score=1)(result))
        assert "--min-score" in text and "--caution" not in text


def test_only_a_score_that_is_a_probability_is_called_low(writer, captioner, coffee):
    results = [model.ground(coffee, "A cup and a parrot.") for model in (writer, captioner)]
    assert all(result.captions[0].score < LOW_SCORE for result in results)
    assert [DOUBTFUL in result.review for result in results] == [True, False]


def test_a_saved_review_follows_corrections_and_may_be_cleared(doubted):
    record = doubted.to_dict()
    assert parse_result(record) == doubted
    assert parse_result(record | {"review": []}).review == ()
    assert parse_result({k: v for k, v in record.items() if k != "review"}) == doubted
    record["captions"][0]["text"] = "Dogs and their ball."
    assert parse_result(record).review == ()


def test_every_format_for_people_shows_the_new_fields(doubted, written):
    for layout in (PlainText(), Gallery()):
        text = written(layout, doubted)
        assert all(own in text for own in ("red (colour)", "bench", "No dogs", "unsupported words"))
    (row,) = csv.DictReader(io.StringIO(written(Table(), doubted)))
    columns = "unsupported_kinds", "unanswered", "review", "text_in_photo"
    assert [*map(row.get, columns)] == ["relation, colour", "bench", "unsupported words", "No dogs"]
    (task,) = json.loads(written(LabelStudioTasks(["a.jpg"], "model"), doubted))
    assert task["data"]["review"] == row["review"] and "a ball on" in task["data"]["unsupported"]


def test_unsupported_words_over_a_boxed_noun_are_shown_once(doubted, written):
    page = written(Gallery(), doubted)
    assert TEXT in re.sub("<[^>]*>", "", page.partition("<ol>")[2])
    assert "".join(re.findall('"unsupported">([^<]*)', page)) == "a ball onred"
    groups = caption_pieces(doubted.captions[0], thing_colours(doubted))
    pieces = [piece for group in groups for piece in group]
    assert "".join(piece.text for piece in pieces) == TEXT
    assert "".join(piece.text for piece in pieces if piece.struck) == "a ball onred"


def test_only_nouns_count_as_unsupported_nouns(doubted):
    assert count_nouns(doubted.captions[0]) == (1, 2)


def test_a_record_with_writing_still_serves_as_a_reference(doubted, tmp_path):
    (row,) = record_rows([("line 1", doubted.to_dict())], tmp_path)
    assert row.captions == (TEXT,)
