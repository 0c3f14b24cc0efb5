"""Finding the photos that a dataset names."""

import pytest

from scenecap.datasets.load import locate_photos, read_dataset
from scenecap.errors import DataError
from scenecap.training.data import gather
from tests.datasets.own_data import EXPECTED, HEADER, read, saved, table, write


@pytest.mark.parametrize("name", ["sidecars", "metadata.jsonl"])
def test_a_systems_copies_are_no_part_of_a_dataset(tmp_path, caplog, name):
    for folder in ("kept", "#recycle"):
        saved(tmp_path / folder, name)
    assert read(tmp_path) == {"all": {f"kept/{photo}": texts for photo, texts in EXPECTED.items()}}
    assert not caplog.records


@pytest.mark.parametrize("ending", [".txt", ".caption"])
def test_sidecars_in_a_folder_of_their_own(tmp_path, ending):
    photos = [write(tmp_path / "photos" / name) for name in ("a.png", "v1.2.jpg")]
    for name in (f"a{ending}", f"v1.2{ending}"):
        write(tmp_path / "texts" / name, "A dog")
    splits = locate_photos(read_dataset(tmp_path / "texts"), tmp_path, tmp_path / "photos")
    assert [scene.path for scene in splits["all"]] == photos


@pytest.mark.parametrize(
    ("named", "expected"),
    [
        (["C:\\old\\cats\\1.jpg", "C:\\old\\dogs\\1.jpg"], ["cats/1.jpg", "dogs/1.jpg"]),
        (["/old/cats/1.jpg", "/old/hens/1.jpg"], ["cats/1.jpg", None]),
        (["photos/cats/1.jpg", "Dogs/1.JPG"], ["cats/1.jpg", "dogs/1.jpg"]),
        (["cafe\u0301.jpg", "x" * 300 + ".jpg"], ["[2]/café.jpg", None]),
        (["[2]/café.png"], ["[2]/café.jpg"]),
        (["café.png", "café.jpg"], [None, "[2]/café.jpg"]),
    ],
)
def test_photos_are_found_after_a_move_and_never_mixed_up(tmp_path, named, expected):
    folder = tmp_path / "photos"
    for name in ("cats/1.jpg", "dogs/1.jpg", "[2]/café.jpg"):
        write(folder / name)
    path = write(tmp_path / "c.csv", table([HEADER, *((name, "A pet") for name in named)]))
    scenes = locate_photos(read_dataset(path), path, folder)["all"]
    assert [scene.path for scene in scenes] == [name and folder / name for name in expected]


def test_a_name_that_fits_two_photos_is_refused(tmp_path):
    for name in ("cats/1.jpg", "dogs/1.jpg"):
        write(tmp_path / name)
    with pytest.raises(DataError, match=r"cats/1\.jpg or .*dogs/1\.jpg"):
        gather([write(tmp_path / "c.csv", "1.jpg,A pet")], None, None, texts=False)
