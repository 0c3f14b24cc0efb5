"""The XMP sidecars that release 89b3232 wrote are brought up to date."""

import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from PIL import Image

from scenecap.outputs.xmp import XmpSidecars
from tests.outputs.xmp_tools import (
    CAPTION,
    FACE,
    in_immich,
    names,
    needs_tools,
    read,
    tag,
    write,
)

pytestmark = needs_tools
RELEASED = Path(__file__).parent / "stored_xmp"
"""Two of them were written with --append to files that ExifTool had made."""
OLD_CAPTION = "A cup of coffee sitting on a table."


@pytest.fixture
def result(tmp_path, make_result):
    Image.new("RGB", (200, 100)).save(tmp_path / "a.jpg")
    return make_result(tmp_path / "a.jpg")


@pytest.mark.parametrize("saved_again", [False, True])
@pytest.mark.parametrize("hidden", ["a.jpg", "a.xmp"])
def test_a_rerun_restores_what_the_releases_sidecar_hid(result, tmp_path, hidden, saved_again):
    own = "-XMP:Description=Rex.", "-XMP:Subject=birthday", "-XMP:Rating=4", FACE
    tag(tmp_path / hidden, *own)
    shutil.copy(RELEASED / "new.xmp", file := tmp_path / "a.jpg.xmp")
    if saved_again:
        tag(file, "-Label=Red")
    description, words, people = in_immich(result.path, write(result))
    assert (description, people, read(file)["Rating"]) == ("Rex.", ["Ann"], 4)
    assert {"birthday", "drink|coffee"} < set(words)
    assert XmpSidecars([result.path], "skip").skips(result.path)


@pytest.mark.parametrize(
    ("name", "existing", "texts"),
    [
        ("new", "skip", (OLD_CAPTION, OLD_CAPTION)),
        ("new", "overwrite", (CAPTION, CAPTION)),
        ("appended", "overwrite", ("Mine.", CAPTION)),
        ("appended-to-both", "overwrite", ("Mine.", "Mine.")),
    ],
)
def test_the_releases_text_is_told_from_a_persons(result, tmp_path, name, existing, texts):
    shutil.copy(RELEASED / f"{name}.xmp", tmp_path / "a.jpg.xmp")
    tags = read(write(result, existing))
    assert (tags["Description"], tags["AltTextAccessibility"]) == texts
    assert ("Holiday" in tags["HierarchicalSubject"]) == (name != "new")
    assert ("coffee" in tags["Subject"]) == ("cup" in names(tags)) == (existing == "skip")
    assert "RegionInfo" not in tags


def test_the_releases_sidecar_is_restored_even_without_a_new_caption(result, tmp_path):
    tag(result.path, "-XMP:Description=Rex.")
    shutil.copy(RELEASED / "new.xmp", file := tmp_path / "a.jpg.xmp")
    write(replace(result, captions=()), lightroom=True)
    assert read(file)["Description"] == "Rex."
