"""Captions that are read from a text file beside each photo."""

import pytest

from scenecap.errors import DataError
from scenecap.evaluation.prediction_files import read_predictions
from tests.datasets.own_data import lines, read, saved, write


def test_an_assumed_encoding_is_announced_once_with_a_word_to_check(tmp_path, caplog):
    read(saved(tmp_path, "sidecars"))
    assert not caplog.records
    read(saved(tmp_path, "sidecars", "cp1252"))
    (notice,) = caplog.messages
    assert all(part in notice for part in ("a 1.txt", "Windows-1252", "'café'", "1 more"))


def test_sidecars_belong_to_one_photo_each(tmp_path, caplog):
    for name in ("a.jpg", "a.png", "B.JPG", "bare.jpg", "._a.txt"):
        write(tmp_path / name)
    for name, text in (("a.txt", "A dog"), ("b.TXT", "A hen"), ("notes.txt", "To do")):
        write(tmp_path / name, text)
    with pytest.raises(DataError, match=r"a\.txt: could be of a\.jpg or a\.png"):
        read(tmp_path)
    write(tmp_path / "a.png.txt", "A cat")
    expected = {"B.JPG": ["A hen"], "a.jpg": ["A dog"], "a.png": ["A cat"], "bare.jpg": []}
    assert read(tmp_path) == {"all": expected}
    assert "notes.txt" in caplog.text
    write(tmp_path / "bare.txt", "0 0.5 0.5 0.2 0.1\n")
    with pytest.raises(DataError, match=r"bare\.txt: .* not captions"):
        read(tmp_path)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("A pizza.\r\n\r\nIt is hot.\r\n", ["A pizza. It is hot."]),
        ("Overview:\nA pizza.", ["Overview: A pizza."]),
        ("A meal\n- pizza\n- tea", ["A meal - pizza - tea"]),
        ("\nA pizza.\nA plate.\n\n", ["A pizza.", "A plate."]),
    ],
)
def test_a_sidecar_of_several_lines_says_how_it_was_read(tmp_path, caplog, text, expected):
    caplog.set_level("INFO")
    write(tmp_path / "a.jpg")
    write(tmp_path / "a.txt", text)
    assert read(tmp_path) == {"all": {"a.jpg": expected}}
    (notice,) = caplog.messages
    assert "a.txt" in notice and ("one caption" in notice) == (len(expected) == 1)


def test_caption_files_are_sidecars_too(tmp_path, caplog):
    for name in ("a.jpg", "b.jpg", "c.jpg"):
        write(tmp_path / name)
    for name, text in (("a.caption", "A dog\nA pet"), ("b.jpg.CAPTION", "A cat")):
        write(tmp_path / name, text)
    expected = {"a.jpg": ["A dog", "A pet"], "b.jpg": ["A cat"], "c.jpg": []}
    assert read(tmp_path) == {"all": expected}
    assert read_predictions(tmp_path)[0].captions == ("A dog", "A pet")
    assert not caplog.records
    write(tmp_path / "b.txt", "A hen")
    assert read(tmp_path) == {"all": expected | {"b.jpg": ["A hen"]}}
    assert "have a .txt file too and are left out, such as b.jpg.CAPTION" in caplog.text


def test_a_folder_says_which_captions_it_does_not_read(tmp_path, caplog):
    write(tmp_path / "a.jpg")
    write(tmp_path / "captions.csv", "file,caption\na.jpg,A hen")
    with pytest.raises(DataError, match=r"captions\.csv, name that file"):
        read(tmp_path)
    write(tmp_path / "a.txt", "A cat")
    write(tmp_path / "metadata.jsonl", lines([{"file_name": "a.jpg", "text": "A dog"}]))
    assert read(tmp_path) == {"all": {"a.jpg": ["A dog"]}}
    assert "not its .txt sidecars" in caplog.text
