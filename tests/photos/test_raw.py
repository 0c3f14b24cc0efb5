import io
import sys

import numpy as np
import pytest
from PIL import ExifTags, Image

from scenecap import PhotoError
from scenecap.photos.finding import find_photos
from scenecap.photos.metadata import read_metadata
from scenecap.photos.reading import load_photo, read_photo
from tests.photos.raw_files import write_raw

TAKEN = "2020:01:02 03:04:05"


def jpeg(taken=None, **options):
    exif, file = Image.Exif(), io.BytesIO()
    if taken:
        exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = taken
    Image.new("RGB", (8, 8)).save(file, "JPEG", exif=exif, **options)
    return file.getvalue()


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_raw_file_is_read_as_its_preview_would_be(tmp_path, orientation):
    preview, exif = Image.new("RGB", (640, 320), "blue"), Image.Exif()
    preview.paste("red", (0, 0, 160, 160))
    exif[ExifTags.Base.Orientation] = orientation
    preview.save(tmp_path / "a.jpg", exif=exif)
    raw = write_raw(tmp_path / "a.dng", preview, orientation)
    for source in (raw, raw.read_bytes()):
        assert np.array_equal(read_photo(source), read_photo(tmp_path / "a.jpg"))
    assert read_metadata(raw).orientation == orientation


def test_a_raw_file_with_only_a_thumbnail_is_developed(tmp_path):
    photo = read_photo(write_raw(tmp_path / "a.dng", orientation=6)).convert("L")
    assert photo.size == (32, 64)
    assert photo.getpixel((16, 8)) > 100 > photo.getpixel((16, 56))


def test_a_raw_file_that_cannot_be_read_says_why(tmp_path, monkeypatch):
    raw = write_raw(tmp_path / "a.dng")
    with pytest.raises(PhotoError, match=r"a\.dng: too large"):
        load_photo(raw, max_megapixels=0.005)
    (cut := tmp_path / "cut.NEF").write_bytes(raw.read_bytes()[:5000])
    with pytest.raises(PhotoError, match=r"cut\.NEF: .*cut off"):
        read_photo(cut)
    monkeypatch.setitem(sys.modules, "rawpy", None)
    with pytest.raises(PhotoError, match=r"a\.dng: .*scenecap\[raw\]"):
        read_photo(raw)


def test_a_raw_file_and_its_jpeg_are_one_photo(tmp_path, monkeypatch, caplog):
    for name in ("pair.CR2", "alone.nef", "namesake.ARW"):
        write_raw(tmp_path / name, taken=TAKEN)
    (tmp_path / "pair.JPG").write_bytes(jpeg(TAKEN))
    (tmp_path / "namesake.jpg").write_bytes(jpeg("2024:01:01 00:00:00"))
    found = [path.name for path in find_photos(tmp_path, notify=True)]
    assert (found, caplog.text) == (["alone.nef", "namesake.ARW", "namesake.jpg", "pair.JPG"], "")
    monkeypatch.setitem(sys.modules, "rawpy", None)
    assert [path.name for path in find_photos(tmp_path, notify=True)] == found[2:]
    assert "2 × camera RAW" in caplog.text


def test_metadata_is_found_in_raw_files_that_are_not_plain_tiff(tmp_path):
    xmp, exif = b"<x:xmpmeta>rated</x:xmpmeta>", Image.Exif()
    exif[ExifTags.Base.DateTimeOriginal], exif[ExifTags.Base.XMLPacket] = TAKEN, xmp
    exif.endian = "<"
    tiff, preview = exif.tobytes()[6:], jpeg(TAKEN, xmp=xmp)
    place = (92).to_bytes(4) + len(preview).to_bytes(4)
    files = {
        "a.orf": b"IIRO" + tiff[4:],
        "a.cr3": b"\0\0\0\x18ftypcrx \0\0\0\0CMT2" + tiff,
        "a.raf": b"FUJIFILMCCD-RAW ".ljust(84, b"\0") + place + preview,
    }
    for name, data in files.items():
        (tmp_path / name).write_bytes(data)
        found = read_metadata(tmp_path / name)
        assert (found.exif[ExifTags.Base.DateTimeOriginal], found.xmp) == (TAKEN, [xmp])
