"""Gathering the training and the validation photos."""

import shutil

import pytest

from scenecap import DataError
from scenecap.datasets.scenes import Scene
from scenecap.training.data import gather, hold_out
from tests.datasets.own_data import EXPECTED, HEADER, saved, table, write


def test_training_holds_out_whole_photos_and_reports_problems_first(tmp_path, caplog):
    rows = [(f"{n}.jpg", f"Caption {c}") for c in "ab" for n in range(30)]
    rows += [("gone.jpg", "A dog"), ("blank.jpg", " ")]
    rows += [(f"{n}.jpg", "very " * 50) for n in range(3)]
    for name in {name for name, _ in rows} - {"gone.jpg"}:
        write(tmp_path / name)
    corpus = gather([write(tmp_path / "c.csv", table([HEADER, *rows]))], None, None, texts=False)
    assert (len(corpus.train), len(corpus.val)) == (27, 3)
    assert not {scene.path for scene in corpus.train} & {scene.path for scene in corpus.val}
    for problem in ("not found and are left out: gone.jpg", "left out: blank.jpg", "long caption"):
        assert problem in caplog.text


def test_training_says_what_a_dataset_lacks(tmp_path):
    write(tmp_path / "a.jpg")
    for text, cause in (
        ("file,caption,split\na.jpg,A dog,test", "no photos in a train split"),
        ("file,caption\na.jpg,...", "no caption with a word"),
    ):
        with pytest.raises(DataError, match=cause):
            gather([write(tmp_path / "c.csv", text)], None, None, texts=False)


def test_validation_photos_may_lie_outside_images(tmp_path):
    write(tmp_path / "photos/x.jpg")
    train = write(tmp_path / "c.csv", "x.jpg,A dog")
    val = saved(tmp_path / "val", "sidecars")
    corpus = gather([train], tmp_path / "photos", val, texts=False)
    assert [scene.path for scene in corpus.val] == [val / name for name in EXPECTED]


def test_missing_photos_are_named_before_any_work(tiny_data, tmp_path, caplog):
    shutil.copytree(tiny_data / "images", tmp_path / "images")
    (tmp_path / "images" / "3.jpg").unlink()
    corpus = gather([tiny_data], tmp_path / "images", None, texts=False)
    assert (len(corpus.train), len(corpus.val)) == (5, 2)
    assert "3.jpg" in caplog.text
    with pytest.raises(DataError, match="--images"):
        gather([tiny_data / "coco" / "captions.json"], None, None, texts=False)


def test_held_out_photos_do_not_depend_on_order():
    scenes = [Scene(str(number), f"{number}.jpg", ()) for number in range(50)]
    kept, held = hold_out(scenes)
    assert (len(kept), len(held)) == (45, 5)
    assert set(held) == set(hold_out(scenes[::-1])[1])
