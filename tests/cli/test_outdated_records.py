import os
import shutil
from pathlib import Path

import pytest
from PIL import Image, ImageOps

pytestmark = pytest.mark.usefixtures("saved")


def exported():
    return sorted(path.name for path in Path("photos").glob("*.xmp"))


def replace_photo(change, time):
    change(Image.open("photos/a.jpg")).save("photos/a.jpg")
    os.utime("photos/a.jpg", (time, time))


@pytest.mark.parametrize(
    ("change", "seconds_later"), [(lambda photo: photo.reduce(2), -60), (ImageOps.mirror, 60)]
)
def test_a_replaced_photo_gets_no_old_caption(run, saved, caplog, change, seconds_later):
    replace_photo(change, saved.stat().st_mtime + seconds_later)
    assert run("export saved.jsonl --format xmp").exit_code == 1
    assert exported() == ["b.jpg.xmp"]
    assert "photos/a.jpg: " in caplog.text
    assert run("export saved.jsonl --format csv").exit_code == 0
    assert run("export saved.jsonl --format xmp --keep-outdated").exit_code == 0
    assert exported() == ["a.jpg.xmp", "b.jpg.xmp"]


def test_a_runs_notes_tell_a_replaced_photo_from_a_copied_one(run, captioner, monkeypatch):
    monkeypatch.setattr(type(captioner), "from_pretrained", lambda *_, **__: captioner)
    assert run("caption photos -n 1 --out run.jsonl").exit_code == 0
    shutil.copytree(".", "copy")
    monkeypatch.chdir("copy")
    written = Path("run.jsonl").stat().st_mtime
    replace_photo(ImageOps.mirror, written - 60)
    os.utime("photos/b.jpg", (written + 60, written + 60))
    assert run("export run.jsonl --format xmp").exit_code == 1
    assert exported() == ["b.jpg.xmp"]
