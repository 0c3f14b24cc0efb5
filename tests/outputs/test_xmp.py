"""XMP sidecars, read back by ExifTool and Exiv2."""

from dataclasses import replace

import numpy as np
import pillow_heif
import pytest
from PIL import ExifTags, Image

from scenecap import Caption, DataError, Grounding
from scenecap.outputs.xmp import XmpSidecars
from scenecap.photos.reading import read_photo
from tests.outputs.xmp_tools import (
    CAPTION,
    FACE,
    exiftool,
    exiv2,
    faces,
    in_immich,
    names,
    needs_tools,
    read,
    tag,
    write,
)
from tests.photos.raw_files import write_raw

pytestmark = needs_tools
FLAT, PATHS = ["animal", "dog", "sports equipment", "ball"], ["animal|dog", "sports equipment|ball"]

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
    tags = read(write(result))
    assert (tags["SourceFile"], (tmp_path / "a.jpg").read_bytes()) == (result.path + ".xmp", photo)
    assert tags["Description"] == tags["AltTextAccessibility"] == "Dogs and a ball."
    assert (tags["Subject"], tags["HierarchicalSubject"]) == (FLAT, PATHS)
    assert names(tags) == ["dog", "dog", "ball"]
    assert "RegionInfo" not in tags
    assert exiv2(tags["SourceFile"])["Xmp.lr.hierarchicalSubject"] == ", ".join(PATHS)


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
        scale = np.array(pixels.shape[::-1] * 2)
        boundary = tags["ImageRegion"][0]["RegionBoundary"]
        corner = scale * [boundary[f"Rb{k}"] for k in "XYWH"]
        assert corner == pytest.approx([32, 8, 40, 16], abs=0.01)


def test_someones_sidecar_keeps_all_that_is_theirs(result, another, tmp_path):
    file = tmp_path / "a.jpg.xmp"
    file.write_text(THEIRS, "utf-8")
    assert write(result).read_text("utf-8") == THEIRS

    tags = read(write(result, "append"))
    assert (tags["Description"], tags["AltTextAccessibility"]) == ("Rex.", "Dogs and a ball.")
    assert tags["Subject"] == ["Holiday", "Dog", "animal", "sports equipment", "ball"]
    assert tags["HierarchicalSubject"] == ["Holiday", "Dog", *PATHS]
    assert (faces(tags), names(tags)) == (["Ann"], ["dog", "dog", "ball"])
    appended = file.read_bytes()
    assert write(result, "append").read_bytes() == appended

    tags = read(write(another, "overwrite"))
    assert (tags["Description"], tags["AltTextAccessibility"]) == ("Rex.", "A bench.")
    assert tags["Subject"] == ["Holiday", "Dog", "furniture", "bench"]
    assert (faces(tags), names(tags)) == (["Ann"], ["bench"])
    assert (tags["Rating"], tags["History"], tags["Description-de"]) == (
        4,
        "crop\nsharpen",
        "Hund.",
    )
    assert "<!-- a note -->" in file.read_text("utf-8")


def test_our_fields_are_known_again_after_another_program_has_saved_the_file(result, another):
    file = write(result)
    tag(file, "-Rating=5", "-Subject+=Mine", "-AltTextAccessibility=Mine.", "-TagsList=animal/dog")
    tags = read(write(another, "overwrite"))
    assert (tags["Description"], tags["AltTextAccessibility"]) == ("A bench.", "Mine.")
    assert (tags["Rating"], tags["Subject"]) == (5, ["Mine", "furniture", "bench"])
    assert in_immich(result.path, file)[1] == ["Mine", "furniture|bench"]
    assert names(tags) == ["bench"]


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
        THEIRS.replace("xmp:Rating", 'xmlns:s="urn:scenecap:xmp/1/" s:version'),
        "\0" * 50,
        '<!DOCTYPE x [<!ENTITY e "e">]>' + THEIRS.partition("\n")[2],
    ],
)
def test_a_damaged_sidecar_is_named_and_left(result, tmp_path, existing, content):
    (file := tmp_path / "a.jpg.xmp").write_text(content, "utf-8")
    with pytest.raises(DataError, match=r"a.jpg.xmp: .*left as it is"):
        write(result, existing)
    assert file.read_text("utf-8") == content


@pytest.mark.parametrize(
    "suffix", [".jpg", ".png", ".tif", ".webp", ".heic", ".gif", ".jp2", ".dng"]
)
def test_a_new_sidecar_starts_from_the_photos_xmp(tmp_path, make_result, suffix):
    photo, image = tmp_path / f"a{suffix}", Image.new("RGB", (200, 100))
    if suffix == ".dng":
        write_raw(photo)
    else:
        (pillow_heif.from_pillow(image) if suffix == ".heic" else image).save(photo)
    own = "-XMP:Description=Zoë.", "-XMP:Subject=birthday", "-XMP:Rating=4", "-XMP:Label=Red"
    tag(photo, *own, "-AltTextAccessibility=A cake.", FACE)
    file = write(make_result(photo), "overwrite")
    assert in_immich(photo, file) == ("Zoë.", ["birthday", *PATHS], ["Ann"])
    found = exiv2(file)
    assert (found["Xmp.xmp.Rating"], found["Xmp.xmp.Label"]) == ("4", "Red")
    assert found["Xmp.dc.subject"] == ", ".join(["birthday", *FLAT])
    assert found["Xmp.mwg-rs.Regions/mwg-rs:RegionList[1]/mwg-rs:Name"] == "Ann"
    assert found["Xmp.iptc.AltTextAccessibility"].endswith("A cake.")


@pytest.mark.parametrize(
    ("suffix", "charset"), [(".jpg", "Latin"), (".tif", "UTF8"), (".png", "UTF8"), (".dng", "UTF8")]
)
def test_iptc_and_exif_are_carried_over(tmp_path, make_result, suffix, charset):
    photo = tmp_path / f"a{suffix}"
    write_raw(photo) if suffix == ".dng" else Image.new("RGB", (200, 100)).save(photo)
    iptc = "Caption-Abstract=Zoë’s day.", "Keywords=fête", "Keywords=1999", "City=Köln"
    exif = "Artist=José", "Copyright=© José", "Rating=3", "XPTitle=猫", "XPKeywords=a;b"
    exif += "DateTimeOriginal=2020:01:02 03:04:05", "OffsetTimeOriginal=+02:00"
    exif += "GPSLatitude=33.8568", "GPSLatitudeRef=S", "GPSLongitude=151.2", "GPSLongitudeRef=E"
    tags = *(f"-IPTC:{text}" for text in iptc), *(f"-EXIF:{text}" for text in exif)
    tag(photo, "-charset", f"iptc={charset}", *tags)
    file = write(make_result(photo))
    found = read(file)
    assert (found["Description"], found["AltTextAccessibility"]) == ("Zoë’s day.", CAPTION)
    assert found["HierarchicalSubject"] == ["fête", 1999, "a", "b", *PATHS]
    assert (found["Creator"], found["Rights"], found["City"]) == (["José"], "© José", "Köln")
    assert (found["Rating"], found["Title"]) == (3, "猫")
    assert found["DateTimeOriginal"] == "2020:01:02 03:04:05+02:00"
    place = exiftool("-n", "-T", "-GPSLatitude", "-GPSLongitude", file).split()
    assert list(map(float, place)) == pytest.approx([-33.8568, 151.2])
    assert exiv2(file)["Iptc.Application2.City"] == "Köln"


@pytest.mark.parametrize(
    ("own", "shown"),
    [
        (["-EXIF:ImageDescription=Zoë."], "Zoë."),
        (["-EXIF:UserComment=Zoë’s 猫."], "Zoë’s 猫."),
        (["-EXIF:UserComment=filter: 0; sceneMode: 2; aec_lux: 117.0;"], CAPTION),
        (["-EXIF:ImageDescription=        "], CAPTION),
        (["-EXIF:ImageDescription=SONY DSC", "-XMP:Description=SONY DSC"], CAPTION),
        (["-EXIF:ImageDescription=OLYMPUS DIGITAL CAMERA     "], CAPTION),
    ],
)
def test_a_persons_description_shows_and_a_cameras_gives_way(result, another, own, shown):
    tag(result.path, *own)
    write(another)
    file = write(result, "overwrite")
    assert in_immich(result.path, file)[0] == read(file)["Description"] == shown


def test_our_keywords_join_the_list_that_immich_reads(result, another):
    tag(result.path, "-TagsList=People/Ann", "-XMP:Subject=Ann")
    write(another)
    file = write(result, "overwrite")
    assert in_immich(result.path, file)[1] == ["People|Ann", *PATHS]
    assert read(file)["HierarchicalSubject"] == ["People|Ann", *PATHS]


def test_adding_to_a_sidecar_hides_nothing_that_showed_through_it(result, tmp_path):
    tag(result.path, "-XMP:Description=Rex.", "-IPTC:Keywords=birthday", "-XMP:Label=Red", FACE)
    tag(file := tmp_path / "a.jpg.xmp", "-Rating=2")
    assert in_immich(result.path, write(result, "append")) == (
        "Rex.",
        ["birthday", *PATHS],
        ["Ann"],
    )
    assert "Label" not in read(file)


def test_a_jpegs_second_packet_is_read_without_its_depth_map(result, tmp_path):
    (depth := tmp_path / "depth").write_bytes(bytes(100_000))
    (text := tmp_path / "text").write_text("Long. " * 12_000)
    tag(result.path, f"-XMP-GDepth:DepthImage<={depth}", f"-XMP:Description<={text}", "-Rating=1")
    file = write(result)
    assert (read(file)["Description"], read(file)["Rating"]) == (text.read_text(), 1)
    assert file.stat().st_size < 100_000


def test_stale_copies_in_xmp_do_not_overrule_exif(result):
    tag(result.path, "-XMP:Orientation#=6", "-XMP:DateTimeOriginal=2001:01:01 00:00:00")
    tag(result.path, "-EXIF:Orientation#=1", "-EXIF:DateTimeOriginal=2020:01:02 03:04:05")
    found = exiv2(write(result))
    assert found["Xmp.tiff.Orientation"] == "1"
    assert found["Xmp.exif.DateTimeOriginal"] == "2020-01-02T03:04:05"


def test_the_edits_that_made_an_export_are_not_applied_again(result):
    edits = (
        'xmlns:darktable="http://darktable.sf.net/" darktable:history_end="9" '
        'xmlns:crs="http://ns.adobe.com/camera-raw-settings/1.0/" crs:AlreadyApplied="True" '
        'crs:CropLeft="0.2" xmp:Rating'
    )
    Image.new("RGB", (200, 100)).save(result.path, xmp=THEIRS.replace("xmp:Rating", edits).encode())
    found = exiv2(write(result))
    assert found["Xmp.xmp.Rating"] == "4"
    assert not [key for key in found if key.startswith(("Xmp.darktable", "Xmp.crs"))]


def test_no_sidecar_is_laid_over_xmp_that_cannot_be_read(result, tmp_path):
    Image.new("RGB", (200, 100)).save(result.path, xmp=THEIRS[:400].encode())
    with pytest.raises(DataError, match=r"a\.jpg: its XML is cut off"):
        write(result)
    assert not list(tmp_path.glob("*.xmp"))


@pytest.mark.parametrize("lightroom", [False, True])
@pytest.mark.parametrize("name", ["a.xmp", "a.XMP"])
def test_a_sidecar_with_the_short_name_is_the_one_that_is_used(result, tmp_path, name, lightroom):
    (file := tmp_path / name).write_text(THEIRS, "utf-8")
    assert write(result, "skip", lightroom).read_text("utf-8") == THEIRS
    write(result, "append", lightroom)
    assert {path.name for path in tmp_path.iterdir()} == {"a.jpg", name}
    assert read(file)["AltTextAccessibility"] == CAPTION


@pytest.mark.parametrize("lightroom", [False, True])
@pytest.mark.parametrize("other", ["a.CR2", "a.png"])
def test_another_photos_sidecar_is_neither_changed_nor_hidden(result, tmp_path, other, lightroom):
    write_raw(tmp_path / other, taken="2001:01:01 00:00:00")
    (theirs := tmp_path / "a.xmp").write_text(THEIRS, "utf-8")
    file = write(result, "overwrite", lightroom)
    assert (file.name, theirs.read_text("utf-8")) == ("a.jpg.xmp", THEIRS)
    assert in_immich(result.path, file) == ("Rex.", ["Holiday", "Dog", *PATHS], ["Ann"])


@pytest.mark.parametrize(
    ("lightroom", "files"), [(False, {"a.jpg.xmp", "a.NEF.xmp"}), (True, {"a.xmp"})]
)
def test_a_raw_file_gets_the_caption_of_its_jpeg(result, tmp_path, caplog, lightroom, files):
    write_raw(tmp_path / "a.NEF")
    write(result, lightroom=lightroom)
    assert {file.name for file in tmp_path.glob("*.xmp")} == files
    assert {read(tmp_path / name)["Description"] for name in files} == {CAPTION}
    assert XmpSidecars([result.path], "skip", lightroom).skips(result.path)
    assert not caplog.text


@pytest.mark.parametrize("lightroom", [False, True])
def test_the_sidecar_of_a_raw_file_and_its_jpeg_keeps_its_description(result, tmp_path, lightroom):
    write_raw(tmp_path / "a.CR2")
    (file := tmp_path / "a.xmp").write_text(THEIRS, "utf-8")
    write(result, "overwrite", lightroom)
    assert list(tmp_path.glob("*.xmp")) == [file]
    assert in_immich(result.path, file) == ("Rex.", ["Holiday", "Dog", *PATHS], ["Ann"])


def test_lightroom_users_are_told_that_it_reads_no_sidecar_for_a_jpeg(result, caplog):
    assert write(result, lightroom=True).name == "a.xmp"
    assert "Lightroom" in caplog.text
