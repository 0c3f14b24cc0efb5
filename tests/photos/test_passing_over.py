"""What the search of a folder leaves out, and what it says of that."""

import pytest
from PIL import Image

from scenecap.photos.finding import find_photos


def found_among(folder, names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()
    return {path.relative_to(folder).as_posix() for path in find_photos(folder, notify=True)}


@pytest.mark.parametrize(
    "name",
    ["Photos Library.photoslibrary", "A.aplibrary", "iPhoto Library", "Mine Previews.lrdata"],
)
def test_a_programs_library_is_not_entered(tmp_path, caplog, name):
    assert found_among(tmp_path, [f"{name}/originals/a.jpg", "Library/b.jpg"]) == {"Library/b.jpg"}
    assert "1 × photo library" in caplog.text


def test_training_masks_are_told_from_photos_of_masks(tmp_path, caplog):
    photos = {"a.jpg", "ski_mask.png", "a-mask.jpg", "masks/venice.png", "images/b.jpg"}
    masks = {"a-masklabel.png", "a_mask.png", "A.mask.PNG", "masks/a.png", "masks/b.png"}
    assert found_among(tmp_path, photos | masks) == photos
    assert "5 × training mask" in caplog.text


def test_other_pictures_are_counted_by_kind(tmp_path, caplog):
    assert found_among(tmp_path, ["a.jpg", "a.txt", "notes.md", ".hidden.jxl"]) == {"a.jpg"}
    assert not caplog.text
    Image.new("RGB", (8, 8)).save(tmp_path / "b.jpg_large", "JPEG")
    assert found_among(tmp_path, ["c.jxl", "more/d.JXL", "e.psd"]) == {"a.jpg"}
    (message,) = caplog.messages
    assert all(count in message for count in ("2 × .jxl", "1 × .psd", "1 × .jpg_large"))
