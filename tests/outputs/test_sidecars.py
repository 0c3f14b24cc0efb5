import tempfile
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from scenecap import DataError
from scenecap.captioning.editing import with_prefix
from scenecap.outputs.sidecars import Sidecars, Tags

BOTH = "Dogs and a ball.\nA second.\n"


@pytest.fixture
def photo(tmp_path):
    (tmp_path / "a.jpg").touch()
    return tmp_path / "a.jpg"


@pytest.mark.parametrize(
    ("existing", "expected"), [("skip", "Mine."), ("overwrite", BOTH), ("append", f"Mine.\n{BOTH}")]
)
def test_an_existing_file_changes_only_as_asked(photo, make_result, existing, expected):
    text = photo.with_suffix(".txt")
    text.write_text("Mine.")
    text.chmod(0o600)
    sidecars = Sidecars([str(photo)], existing)
    for result in [make_result(photo)] * 2 + [replace(make_result(photo), captions=())]:
        sidecars.add(result, None)
        assert text.read_text() == expected
    assert text.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_appending_keeps_the_encoding_and_the_line_ends(photo, make_result, encoding):
    text = photo.with_suffix(".txt")
    text.write_bytes("A second.\r\nCafé\r\n".encode(encoding))
    Sidecars([str(photo)], "append").add(make_result(photo, "Crème."), None)
    assert text.read_bytes() == "A second.\r\nCafé\r\nCrème.\r\n".encode(encoding)


def test_what_cannot_be_written_is_named_and_left(photo, make_result):
    text = photo.with_suffix(".txt")
    text.write_bytes(b"M\0i\0")
    with pytest.raises(DataError, match=r"a.txt: cannot append"):
        Sidecars([str(photo)], "append").add(make_result(photo), None)
    assert text.read_bytes() == b"M\0i\0"
    text.unlink()
    text.mkdir()
    with pytest.raises(DataError, match=r"a.txt: Is a directory"):
        Sidecars([str(photo)], "overwrite").add(make_result(photo), None)


def test_a_file_with_the_photos_full_name_is_its_own(photo):
    photo.with_name("a.jpg.txt").write_text("Mine")
    assert Sidecars([str(photo)], "skip").skips(str(photo))


def test_photos_with_one_stem_get_a_notice(photo, caplog):
    Sidecars([str(photo)], "skip")
    assert not caplog.text
    photo.with_suffix(".png").touch()
    Sidecars([str(photo)], "skip")
    assert "it gets a.jpg.txt; trainers look only for a.txt" in caplog.text


def test_a_caption_file_has_one_line_for_each_caption(photo, make_result):
    Sidecars([str(photo)], "skip", ".caption").add(make_result(photo, " Two\nlines."), None)
    assert photo.with_suffix(".caption").read_text() == " Two lines.\nA second.\n"


@pytest.mark.parametrize(
    ("old", "prefix", "new"),
    [
        ("", "", "dog, ball\n"),
        ("", " OHWX,  ", " OHWX,  dog, ball\n"),
        ("1girl, Dog,\r\nA sentence.", "", "1girl, Dog, ball\r\nA sentence."),
        ("ohwx, ball", "ohwx, ", "ohwx, ball, dog\n"),
    ],
)
def test_tags_are_added_once_to_the_first_line(photo, make_result, old, prefix, new):
    photo.with_suffix(".txt").write_bytes(old.encode())
    for _ in range(2):
        Tags([str(photo)], "append", prefix=prefix).add(make_result(photo), None)
        assert photo.with_suffix(".txt").read_bytes() == new.encode()


@given(names=st.sets(st.sampled_from(["a.jpg", "a.png", "a.JPG", "A.gif", "a.jpg.png", "b.jpg"])))
def test_photos_never_share_a_file_even_in_separate_runs(make_result, names):
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, name) for name in names]
        for path in paths:
            path.touch()
        for path in paths:
            Sidecars([str(path)], "overwrite").add(make_result(path, path.name), None)
        texts = {file.read_text().split()[0]: file.name for file in Path(folder).glob("*.txt")}
    assert texts.keys() == names
    assert texts.get("b.jpg", "b.txt") == "b.txt"


@pytest.mark.parametrize(
    ("old", "prefix", "new"),
    [
        ("ohwx", "", "ohwx, Dogs and a ball.\nohwx, A second.\n"),
        ("ohwx dog,\r\n", "", "ohwx dog, Dogs and a ball.\r\nohwx dog, A second.\r\n"),
        ("ohwx\n", "ohwx, ", "ohwx, Dogs and a ball.\nohwx, A second.\n"),
        ("ohwx\nDogs and a ball.\nMine.", "", "ohwx, Dogs and a ball.\nohwx, A second.\nMine.\n"),
    ],
)
def test_captions_join_a_trigger_words_line_once(photo, make_result, old, prefix, new):
    photo.with_suffix(".txt").write_bytes(old.encode())
    for _ in range(2):
        Sidecars([str(photo)], "append").add(with_prefix(make_result(photo), prefix), None)
        assert photo.with_suffix(".txt").read_bytes() == new.encode()
