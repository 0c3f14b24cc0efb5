import errno
import shutil
from pathlib import Path

import pytest


@pytest.mark.usefixtures("saved")
@pytest.mark.parametrize("folder", ["card", "Mine.photoslibrary/originals"])
def test_photos_whose_sidecars_cannot_be_written_are_not_captioned(
    run, captioner, monkeypatch, caplog, folder
):
    shutil.copytree("photos", folder)
    touch, read, seen = Path.touch, captioner.read, []

    def touch_but_on_the_card(path):  # Permissions would not stop root.
        if path.parent.name == "card":
            raise OSError(errno.EROFS, "Read-only file system")
        touch(path)

    monkeypatch.setattr(Path, "touch", touch_but_on_the_card)
    monkeypatch.setattr(type(captioner), "from_pretrained", lambda *_, **__: captioner)
    monkeypatch.setattr(captioner, "read", lambda path: seen.append(path) or read(path))
    assert run(f"caption {folder} photos/a.jpg -n 1 --format txt").exit_code == 1
    assert (seen, list(Path().rglob("*.txt"))) == (["photos/a.jpg"], [Path("photos/a.txt")])
    assert caplog.text.count(f"{folder}: cannot write") == 1
