import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from scenecap.datasets.scenes import Reference, Scene
from scenecap.errors import DataError
from scenecap.evaluation.matching import PhotoIndex, match
from scenecap.evaluation.prediction_files import read_predictions
from scenecap.evaluation.predictions import Prediction

FILES = {
    "42": "val2014/COCO_val2014_000000000042.jpg",
    "7": "1001773457_577c3a7d70.jpg",
    "8": "a/dog.jpg",
    "9": "b/dog.jpg",
    "10": "9.jpg",
}
SCENES = [Scene(key, name, (Reference("a dog"),)) for key, name in FILES.items()]


def read(tmp_path, text):
    path = tmp_path / "out.json"
    path.write_bytes(text.encode())
    return read_predictions(path)


def grounded(size=None, **changes):
    grounding = {"word": "dog", "span": [2, 5], "box": [0, 10, 50, 20]} | changes
    captions = [{"text": "A dog.", "groundings": [grounding]}]
    size = {"width": 100, "height": 40} if size is None else size
    return json.dumps({"path": "x.jpg", "captions": captions, **size})


@pytest.mark.parametrize(
    ("photo", "expected"),
    [
        ("42", "42"),
        ("000000000042.webp", "42"),
        ("C:\\photos\\COCO_val2014_000000000042.JPG", "42"),
        ("images/1001773457.webp", "7"),
        ("/data/b/dog.jpg", "9"),
        ("raw/000000000042.NEF", "42"),
        ("9", "9"),
        ("9.jpg", "10"),
        ("8.jpg", None),
        ("42_flipped.jpg", None),
    ],
)
def test_spellings_of_a_photo(photo, expected):
    scene = PhotoIndex(SCENES).find(photo)
    assert (scene and scene.id) == expected


def test_an_ambiguous_name_is_refused():
    with pytest.raises(DataError, match=r"a/dog\.jpg or b/dog\.jpg"):
        PhotoIndex(SCENES).find("dog.jpg")


def test_leftovers_are_named_and_a_retry_beats_its_error_record():
    predictions = [Prediction("42", (), error="cut off")]
    predictions += [Prediction(key, (key,)) for key in ("9", "42.jpg", "x", "b/dog.jpg")]
    found = match(predictions, SCENES)
    assert [item.prediction.captions for item in found.items] == [("42.jpg",), ("9",)]
    assert (found.missing, found.extra) == (["7", "8", "10"], ["x"])
    assert found.duplicate == ["b/dog.jpg", "42"]
    assert len(match(predictions, SCENES, count_missing=True).items) == 5


@pytest.mark.parametrize(
    "text",
    [
        '[{"image_id": 42, "caption": "a"}, {"image_id": 42.0, "id": 1, "caption": "b"}]',
        '\ufeff{"path": "42", "captions": [{"text": "a"}]}\r\n\r\n{"id": 42, "caption": ["b"]}',
        '{"42": "a", "42": ["b"]}',
    ],
)
def test_formats_keep_duplicates(tmp_path, text):
    assert read(tmp_path, text) == [Prediction("42", ("a",)), Prediction("42", ("b",))]


def test_boxes_become_shares_of_the_records_own_size(tmp_path):
    assert read(tmp_path, grounded())[0].groundings == (((2, 5), (0, 0.25, 0.5, 0.5)),)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no predictions"),
        ('{"id": 1, "caption": "a"}\n{"id": 2, "capt', "line 2"),
        ('{"id": 1, "caption": "a"}\n' * 2 + '{"id": 2, "capt', "line 3"),
        ('{"id": 1, "caption": "a"}\n\n{"id": 2}', "line 3: no 'caption'"),
        ('[{"image_id": 1, "caption": 3}]', "entry 1: .* not text"),
        ('[{"image_id": true, "caption": "a"}]', "no 'image_id'"),
        ('{"annotations": []}', "--references"),
        ('{"results": {"1": [{}, {}]}}', "--att"),
        ('{"format_version": 2, "id": 1, "caption": "a"}', "newer"),
        (grounded(size={}), "'width'"),
        (grounded(span=[1, 2]), "does not hold 'dog'"),
        (grounded(box=[50, 10, 20, 20]), "inverted"),
        (grounded(box=[0, 0, 500, 400]), "outside"),
        (grounded(box=[0, 0, float("nan"), 4]), "four numbers"),
    ],
)
def test_errors_name_the_file_and_the_cause(tmp_path, text, cause):
    with pytest.raises(DataError, match=rf"out\.json.*{cause}"):
        read(tmp_path, text)


@settings(
    max_examples=50,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(st.lists(st.text('a \r\n\u2028\x85\x0c"\\{😀'), min_size=1, max_size=4))
def test_no_character_moves_a_caption_to_another_photo(tmp_path, captions):
    records = ({"image_id": key, "caption": text} for key, text in enumerate(captions))
    found = read(tmp_path, "\n".join(json.dumps(r, ensure_ascii=False) for r in records))
    assert found == [Prediction(str(key), (text,)) for key, text in enumerate(captions)]


def test_a_note_shows_a_names_control_characters_escaped():
    predictions = [Prediction(name, ("A dog",)) for name in (SCENES[0].id, "a\x1b[2J\nb.jpg")]
    assert any(r"a\x1b[2J\nb.jpg" in note for note in match(predictions, SCENES).notes(False))
