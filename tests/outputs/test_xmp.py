"""XMP sidecars, read back by ExifTool."""

import json
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pillow_heif
import pytest
from PIL import ExifTags, Image

from scenecap import Caption, DataError, Grounding
from scenecap.outputs.xmp import XmpSidecars
from scenecap.photos.reading import read_photo

pytestmark = pytest.mark.skipif(not shutil.which("exiftool"), reason="needs ExifTool")

# Properties as attributes and structures as descriptions, as darktable and Lightroom write them.
THEIRS = """<?xpacket begin="\ufeff" id="W5M0MpCehiHzreSzNTczkc9d"?>
<x:xmpmeta xmlns:x="adobe:ns:meta/"><!-- a note -->
<r:RDF xmlns:r="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
<r:Description r:about="uuid:1" xmlns:xmp="http://ns.adobe.com/xap/1.0/"
  xmlns:d="http://purl.org/dc/elements/1.1/" xmlns:edit="http://example.org/edit/"
  xmlns:m="http://www.metadataworkinggroup.com/schemas/regions/"
  xmlns:a="http://ns.adobe.com/xmp/sType/Area#" xmp:Rating="4" edit:History="crop&#xA;sharpen">
<d:description><r:Alt><r:li xml:lang="x-default">Rex.</r:li><r:li xml:lang="de">Hund.</r:li>
</r:Alt></d:description>
<d:subject><r:Seq><r:li>Holiday</r:li><r:li>Dog</r:li></r:Seq></d:subject>
<m:Regions><r:Description><m:RegionList><r:Bag><r:li><r:Description m:Name="Ann" m:Type="Face">
<m:Area a:x="0.5" a:y="0.5" a:w="0.1" a:h="0.1"/></r:Description></r:li></r:Bag></m:RegionList>
</r:Description></m:Regions>
</r:Description></r:RDF></x:xmpmeta><?xpacket end="w"?>"""


def exiftool(*arguments):
    done = subprocess.run(["exiftool", *map(str, arguments)], capture_output=True, check=True)
    return done.stdout


def read(*files):
    found = json.loads(exiftool("-json", "-struct", "-validate", "-warning", "-XMP:all", *files))
    assert not [tags["Warning"] for tags in found if "Warning" in tags]
    return found if len(files) > 1 else found[0]


def write(result, existing="skip", lightroom=False):
    sidecars = XmpSidecars([result.path], existing, lightroom)
    sidecars.add(result, None)
    return sidecars.files[result.path]


def names(tags):
    return [one.get("Name") or one["Description"] for one in tags["RegionInfo"]["RegionList"]]


@pytest.fixture
def result(tmp_path, make_result):
    Image.new("RGB", (200, 100)).save(tmp_path / "a.jpg")
    return make_result(tmp_path / "a.jpg")


@pytest.fixture
def another(result):
    bench = Grounding("bench", (2, 7), 3, (0, 0, 200, 50), 0.5)
    return replace(result, captions=(Caption("A bench.", 0.5, (3,), (bench,)),))


def test_a_new_sidecar_holds_the_caption_the_nouns_and_the_boxes(result, tmp_path):
    photo = (tmp_path / "a.jpg").read_bytes()
    assert write(result, lightroom=True).name == "a.xmp"
    tags = read(write(result))
    assert (tags["SourceFile"], (tmp_path / "a.jpg").read_bytes()) == (result.path + ".xmp", photo)
    assert tags["Description"] == tags["AltTextAccessibility"] == "Dogs and a ball."
    assert tags["Subject"] == tags["HierarchicalSubject"] == ["dog", "ball"]
    assert names(tags) == [region["Name"] for region in tags["ImageRegion"]]
    assert names(tags) == ["dog", "dog", "ball"]
    assert not any("Name" in region for region in tags["RegionInfo"]["RegionList"])


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif", ".avif", ".heic"])
def test_regions_lie_on_the_stored_pixels_of_turned_photos(tmp_path, make_result, suffix):
    files, pictures = [], []
    for orientation in range(1, 9):
        path, exif = tmp_path / f"{orientation}{suffix}", Image.Exif()
        exif[ExifTags.Base.Orientation] = orientation
        pixels = np.zeros((200, 100) if orientation > 4 else (100, 200), np.uint8)
        pixels[8:24, 32:72] = 255
        image = Image.fromarray(pixels).convert("RGB")
        (pillow_heif.from_pillow(image) if suffix == ".heic" else image).save(
            path, exif=exif.tobytes()
        )
        box = read_photo(path).convert("L").point(lambda value: value > 127).getbbox()
        result = make_result(path)
        nodes = tuple(replace(node, box=box) for node in result.graph.nodes)
        files.append(write(replace(result, graph=replace(result.graph, nodes=nodes))))
        pictures.append(pixels)
    for tags, pixels in zip(read(*files), pictures, strict=True):
        size = tags["RegionInfo"]["AppliedToDimensions"]
        assert (size["H"], size["W"]) == pixels.shape
        scale = np.array(pixels.shape[::-1] * 2)
        area = tags["RegionInfo"]["RegionList"][0]["Area"]
        boundary = tags["ImageRegion"][0]["RegionBoundary"]
        assert scale * [area[k] for k in "XYWH"] == pytest.approx([52, 16, 40, 16], abs=0.01)
        corner = scale * [boundary[f"Rb{k}"] for k in "XYWH"]
        assert corner == pytest.approx([32, 8, 40, 16], abs=0.01)


def test_someones_sidecar_keeps_all_that_is_theirs(result, another, tmp_path):
    file = tmp_path / "a.jpg.xmp"
    file.write_text(THEIRS, "utf-8")
    assert write(result).read_text("utf-8") == THEIRS

    tags = read(write(result, "append"))
    assert (tags["Description"], tags["AltTextAccessibility"]) == ("Rex.", "Dogs and a ball.")
    assert tags["Subject"] == ["Holiday", "Dog", "ball"]
    assert names(tags) == ["Ann", "dog", "dog", "ball"]
    appended = file.read_bytes()
    assert write(result, "append").read_bytes() == appended

    tags = read(write(another, "overwrite"))
    assert tags["Description"] == tags["AltTextAccessibility"] == "A bench."
    assert (tags["Subject"], names(tags)) == (["Holiday", "Dog", "bench"], ["Ann", "bench"])
    assert (tags["Rating"], tags["History"], tags["Description-de"]) == (
        4,
        "crop\nsharpen",
        "Hund.",
    )
    assert "<!-- a note -->" in file.read_text("utf-8")


def test_our_fields_are_known_again_after_another_program_has_saved_the_file(result, another):
    file = write(result)
    exiftool("-overwrite_original", "-Rating=5", "-Subject+=Mine", file)
    tags = read(write(another, "overwrite"))
    assert (tags["Rating"], tags["Subject"], names(tags)) == (5, ["Mine", "bench"], ["bench"])
    assert [region["Name"] for region in tags["ImageRegion"]] == ["bench"]


def test_a_description_without_its_array_is_kept(result, tmp_path):
    head, _, _ = THEIRS.partition(">\n<d:description>")
    (tmp_path / "a.jpg.xmp").write_text(f'{head} d:description="Rex."/></r:RDF></x:xmpmeta>')
    assert read(write(result, "append"))["Description"] == "Rex."


def test_users_text_stays_text(result):
    text = "</rdf:li><!-- ]]> &amp; \"é\" '☕'\nnext\x07"
    said = replace(result, captions=(Caption(text, 1, (), ()),))
    assert read(write(said))["Description"] == text.replace("\x07", "\ufffd")


@pytest.mark.parametrize("existing", ["append", "overwrite"])
@pytest.mark.parametrize(
    "content",
    [
        THEIRS[:400],
        "<notes/>",
        "\0" * 50,
        '<!DOCTYPE x [<!ENTITY e "e">]>' + THEIRS.partition("\n")[2],
    ],
)
def test_a_damaged_sidecar_is_named_and_left(result, tmp_path, existing, content):
    (file := tmp_path / "a.jpg.xmp").write_text(content, "utf-8")
    with pytest.raises(DataError, match=r"a.jpg.xmp: .*left as it is"):
        write(result, existing)
    assert file.read_text("utf-8") == content


def test_a_new_sidecar_that_would_hide_lightrooms_gets_a_notice(result, tmp_path, caplog):
    (tmp_path / "a.xmp").write_text(THEIRS, "utf-8")
    write(result)
    assert "a.xmp is there too" in caplog.text
