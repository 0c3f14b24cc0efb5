import io

import numpy as np
import pytest
from PIL import Image

from scenecap import PhotoError, RegionError
from scenecap.graph.user_input import region_in_photo
from scenecap.photos.finding import find_photos
from scenecap.photos.reading import read_photo

PIXELS = np.random.default_rng(0).integers(0, 256, (24, 32, 3), np.uint8)
# How a camera stores the upright pixels under each EXIF orientation.
STORED = {
    1: PIXELS,
    2: PIXELS[:, ::-1],
    3: PIXELS[::-1, ::-1],
    4: PIXELS[::-1],
    5: PIXELS.swapaxes(0, 1),
    6: np.rot90(PIXELS),
    7: PIXELS[::-1, ::-1].swapaxes(0, 1),
    8: np.rot90(PIXELS, -1),
}


def encoded(image, kind="PNG", **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


@pytest.mark.parametrize("kind", ["PNG", "TIFF", "WEBP"])
@pytest.mark.parametrize("orientation", STORED)
def test_every_exif_orientation_is_undone_once(orientation, kind):
    exif = Image.Exif()
    exif[0x0112] = orientation
    data = encoded(Image.fromarray(STORED[orientation].copy()), kind, exif=exif, lossless=True)
    for source in (data, Image.open(io.BytesIO(data)), read_photo(data)):
        assert np.array_equal(read_photo(source), PIXELS)


def test_damaged_exif_costs_only_the_orientation():
    data = encoded(Image.fromarray(PIXELS), exif=b"Exif\0\0II*\0\xff\xff")
    assert np.array_equal(read_photo(data), PIXELS)


def test_sixteen_bits_are_rescaled_not_clipped():
    data = encoded(Image.fromarray(PIXELS[..., 0].astype(np.uint16) * 257))
    assert np.array_equal(np.asarray(read_photo(data))[..., 1], PIXELS[..., 0])


@pytest.mark.parametrize("mode", ["RGBA", "LA", "P"])
def test_transparency_lies_on_white(mode):
    image = Image.new("RGBA", (2, 1), (0, 0, 0, 0))
    image.putpixel((1, 0), (0, 0, 0, 255))
    assert np.asarray(read_photo(encoded(image.convert(mode))))[0, :, 0].tolist() == [255, 0]


def test_cmyk_keeps_its_colour():
    data = encoded(Image.new("RGB", (8, 8), (200, 30, 30)).convert("CMYK"), "JPEG", quality=99)
    assert read_photo(data).getpixel((4, 4)) == pytest.approx((200, 30, 30), abs=3)


def test_arrays_are_scaled_by_their_type_or_refused():
    assert np.array_equal(read_photo(PIXELS / 255), PIXELS)
    for array in (PIXELS * 1.0, PIXELS.astype(int), PIXELS.transpose(2, 0, 1), PIXELS[:0]):
        with pytest.raises(PhotoError, match="must be"):
            read_photo(array)


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF"])
@pytest.mark.parametrize("share", [0.05, 0.5, 0.9])
def test_a_cut_off_file_says_so(tmp_path, kind, share):
    data = encoded(Image.fromarray(PIXELS), kind)
    (tmp_path / "cut").write_bytes(data[: int(len(data) * share)])
    with pytest.raises(PhotoError, match=r"cut: .*cut off"):
        read_photo(tmp_path / "cut")


def test_folders_are_read_in_order_without_loops_or_strays(tmp_path):
    (tmp_path / "b").mkdir()
    for name in ("c.JPG", "a.png", "b/é 1.webp", "._a.png", "notes.txt"):
        (tmp_path / name).touch()
    (tmp_path / "b" / "loop").symlink_to(tmp_path)
    assert [path.name for path in find_photos(tmp_path)] == ["a.png", "é 1.webp", "c.JPG"]


@pytest.mark.parametrize("name", ["@eaDir", "$Recycle.Bin", "__MACOSX", "#recycle", ".Trashes"])
def test_a_systems_folder_is_passed_over_unless_it_is_named(tmp_path, name):
    photos = [tmp_path / "@home" / "a.jpg", tmp_path / name / "a.jpg" / "thumb.jpg"]
    for photo in photos:
        photo.parent.mkdir(parents=True)
        photo.touch()
    assert list(find_photos(tmp_path)) == photos[:1]
    assert list(find_photos(tmp_path / name)) == photos[1:]


def test_regions_become_shares_and_may_overshoot_by_rounding():
    assert region_in_photo((50, -0.4, 200.5, 25), 200, 100, "a") == (0.25, 0, 1, 0.25)


@pytest.mark.parametrize(
    ("region", "cause"),
    [
        ((9, 0, 3, 5), "inverted"),
        ((3, 5, 9, 5), "inverted or empty"),
        ((150, 0, 260, 50), "outside the 200 × 100"),
        ((200, 0, 200.5, 50), "outside"),
        ((0, 0, float("nan"), 5), "finite"),
        ((1, 2, 3), "four numbers"),
        (7, "four numbers"),
    ],
)
def test_bad_regions(region, cause):
    with pytest.raises(RegionError, match=cause):
        region_in_photo(region, 200, 100, "a")
