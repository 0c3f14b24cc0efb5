"""Photos as people have them: each form reads as a clean copy does."""

import io
import os
import struct
import sys
import threading
import zlib

import numpy as np
import pillow_heif
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageCms, ImageOps

from scenecap import PhotoError
from scenecap.photos.finding import find_photos
from scenecap.photos.reading import load_photo, open_photo, read_photo

# Smooth, so that lossy formats keep it, and different under every turn and flip.
_Y, _X = np.mgrid[:48, :64]
CLEAN = Image.fromarray(np.dstack([30 + 3 * _X, 30 + 4 * _Y, 200 - _X - _Y]).astype(np.uint8))
GREY = np.asarray(CLEAN.convert("L"))
STORING = {2: 0, 3: 3, 4: 1, 5: 5, 6: 2, 7: 6, 8: 4}
"""The transposition with which a camera stores a photo under each EXIF orientation."""


def encoded(image, kind="PNG", **options):
    file = io.BytesIO()
    if kind == "HEIF":
        pillow_heif.encode(image.mode, image.size, image.tobytes(), file, **options)
    else:
        image.save(file, kind, **options)
    return file.getvalue()


def stored(image, orientation, kind, **options):
    turned = image.transpose(STORING[orientation]) if orientation > 1 else image
    exif = Image.Exif()
    exif[0x0112] = orientation
    return encoded(turned, kind, exif=exif.tobytes(), **options)


def distance(image, clean=CLEAN):
    assert (image.mode, image.size) == ("RGB", clean.size)
    return np.abs(np.asarray(image, float) - np.asarray(clean.convert("RGB"))).mean()


def icc(space, connection, tags):
    """A minimal ICC version 2 profile."""
    start = 132 + 12 * len(tags)
    table, body = b"", b""
    for name, data in tags.items():
        table += struct.pack(">4sII", name, start + len(body), len(data))
        body += data + bytes(-len(data) % 4)
    header = struct.pack(">I4xI4s4s4s12x4s", start + len(body), 2 << 24, b"scnr", space,
                         connection, b"acsp")  # fmt: skip
    return header.ljust(128, b"\0") + struct.pack(">I", len(tags)) + table + body


LINEAR = b"curv" + bytes(8)


def linear_light(values):
    shares = np.asarray(values) / 255
    return np.where(shares > 0.04045, ((shares + 0.055) / 1.055) ** 2.4, shares / 12.92)


@pytest.mark.parametrize("kind", ["JPEG", "AVIF", "HEIF"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_lossy_formats_come_upright(kind, orientation):
    assert distance(read_photo(stored(CLEAN, orientation, kind, quality=95))) < 3


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("JPEG", {"progressive": True, "quality": 95}),
        ("JPEG", {"exif": b"Exif\0\0MM\0*\0\0\0\x08\xff\xff\x01\x12\0", "quality": 95}),
        ("MPO", {"save_all": True, "append_images": [ImageOps.invert(CLEAN)], "quality": 95}),
        ("WEBP", {"quality": 95}),
        ("TIFF", {"compression": "tiff_lzw"}),
        ("BMP", {}),
        ("JPEG2000", {}),
        ("PPM", {}),
    ],
)
def test_formats_read_quietly_under_any_name(tmp_path, caplog, recwarn, kind, options):
    path = tmp_path / "été 写真 🙂.PNG"
    path.write_bytes(encoded(CLEAN, kind, **options))
    assert distance(read_photo(path)) < 3
    assert not caplog.records
    assert not recwarn.list


@pytest.mark.parametrize("kind", ["GIF", "PNG", "WEBP", "TIFF", "AVIF"])
def test_an_animation_gives_its_first_frame_and_a_notice(caplog, kind):
    data = encoded(CLEAN, kind, save_all=True, append_images=[ImageOps.invert(CLEAN)])
    assert distance(load_photo(data, name="a\x1b.gif").image) < 5
    assert caplog.messages == ["a\\x1b.gif: has several frames; describing the first"]


@pytest.mark.parametrize("mode", ["1", "L", "P", "CMYK", "YCbCr", "RGBA", "LA", "PA", "RGBX"])
def test_every_colour_mode(mode):
    image = CLEAN.convert("P").convert(mode) if mode == "PA" else CLEAN.convert(mode)
    assert distance(read_photo(image), image) == 0
    assert distance(read_photo(encoded(image, "TIFF", compression="tiff_lzw")), image) < 1


def test_lab_is_converted_once(caplog):
    assert distance(read_photo(encoded(CLEAN.convert("LAB"), "TIFF"))) < 2
    assert not caplog.records


def test_an_rgb_profile_is_applied():
    srgb = ImageCms.createProfile("sRGB")
    primaries = srgb.green_colorant, srgb.blue_colorant, srgb.red_colorant
    tags = {b"rTRC": LINEAR, b"gTRC": LINEAR, b"bTRC": LINEAR}
    for name, (xyz, _) in zip((b"rXYZ", b"gXYZ", b"bXYZ"), primaries, strict=True):
        tags[name] = struct.pack(">4s4x3i", b"XYZ ", *(round(value * 65536) for value in xyz))
    pixels = Image.fromarray(np.round(255 * linear_light(CLEAN)[..., [1, 2, 0]]).astype(np.uint8))
    assert distance(pixels) > 30
    assert distance(read_photo(encoded(pixels, icc_profile=icc(b"RGB ", b"XYZ ", tags)))) < 1


def test_a_grey_profile_is_applied():
    pixels = Image.fromarray(np.round(255 * linear_light(GREY)).astype(np.uint8))
    data = encoded(pixels, icc_profile=icc(b"GRAY", b"XYZ ", {b"kTRC": LINEAR}))
    assert distance(read_photo(data), Image.fromarray(GREY)) < 1


def test_a_cmyk_profile_is_applied():
    # A press whose every ink is black, where a conversion without the profile would give cyan.
    ramp, table = bytes(range(256)), bytes([255, 128, 128] + [0, 128, 128] * 15)
    matrix = struct.pack(">9i", *(65536 * np.eye(3, dtype=int).ravel()))
    lut = b"mft1" + bytes([0, 0, 0, 0, 4, 3, 2, 0]) + matrix + ramp * 4 + table + ramp * 3
    profile = icc(b"CMYK", b"Lab ", {b"A2B0": lut})
    data = encoded(Image.new("CMYK", (8, 8), (255, 0, 0, 0)), "JPEG", icc_profile=profile)
    assert max(read_photo(data).getpixel((4, 4))) < 10


@pytest.mark.parametrize(
    ("profile", "cause"),
    [(b"nonsense", "is damaged"), (icc(b"GRAY", b"XYZ ", {b"kTRC": LINEAR}), "another kind")],
    ids=["damaged", "mismatched"],
)
def test_a_useless_profile_is_ignored_with_a_notice(caplog, profile, cause):
    assert distance(read_photo(encoded(CLEAN, icc_profile=profile))) == 0
    assert cause in caplog.text


def png(width, height, depth, colour, rows=b""):
    def chunk(name, data):
        return struct.pack(f">I4s{len(data)}sI", len(data), name, data, zlib.crc32(name + data))

    header = chunk(b"IHDR", struct.pack(">IIBB3x", width, height, depth, colour))
    return b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", zlib.compress(rows)) + chunk(b"IEND", b"")


def test_sixteen_bits_in_every_container():
    deep, grey = GREY.astype(np.uint16) * 257, Image.fromarray(GREY)
    for kind in ("PNG", "TIFF", "PPM", "JPEG2000"):
        assert distance(read_photo(encoded(Image.fromarray(deep), kind)), grey) == 0
    assert distance(read_photo(encoded(Image.fromarray(deep.astype(">u2")), "TIFF")), grey) == 0
    negative = encoded(Image.fromarray(65535 - deep), "TIFF", tiffinfo={262: 0})
    assert distance(read_photo(negative), grey) == 0
    colour = (np.asarray(CLEAN, np.uint16) * 257).astype(">u2")
    rows = b"".join(b"\0" + row.tobytes() for row in colour)
    assert distance(read_photo(png(64, 48, 16, 2, rows))) == 0


@pytest.mark.parametrize(("mode", "key"), [("L", 0), ("I;16", 0), ("RGB", (0, 0, 0))])
def test_a_transparent_colour_lies_on_white(mode, key):
    data = encoded(Image.new(mode, (1, 1)), transparency=key)
    assert read_photo(data).getpixel((0, 0)) == (255, 255, 255)


def test_half_transparent_black_is_grey():
    assert read_photo(Image.new("RGBA", (1, 1), (0, 0, 0, 128))).getpixel((0, 0)) == (127,) * 3


def test_heic_without_its_extra_names_the_install_command(monkeypatch):
    data = encoded(CLEAN, "HEIF")
    monkeypatch.setitem(sys.modules, "pillow_heif", None)
    with pytest.raises(PhotoError, match=r"a.heic: .*pip install 'scenecap\[heic\]'"):
        load_photo(data, name="a.heic")


def test_what_only_looks_like_a_photo_is_refused():
    with pytest.raises(PhotoError, match="camera RAW"):
        read_photo(encoded(CLEAN, "TIFF", tiffinfo={50706: b"\1\4\0\0"}))
    with pytest.raises(PhotoError, match="not an image"):
        read_photo(encoded(CLEAN, "EPS"))
    with pytest.raises(PhotoError, match="no file can have this name"):
        read_photo("a\0.jpg")


def test_a_200_megapixel_photo_is_read_small_and_leaves_pillow_as_it_was(recwarn):
    limit = Image.MAX_IMAGE_PIXELS
    photo = load_photo(encoded(Image.new("L", (16320, 12240), 90), "JPEG"), 512)
    assert (photo.size, photo.image.size) == ((16320, 12240), (1020, 765))
    assert photo.image.getpixel((500, 500)) == (90, 90, 90)
    assert limit == Image.MAX_IMAGE_PIXELS
    assert not recwarn.list


@pytest.mark.parametrize("kind", ["TIFF", "GIF", "WEBP", "PNG"])
def test_our_limit_counts_and_not_pillows(monkeypatch, kind):
    data = encoded(CLEAN, kind)
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 100)
    assert distance(read_photo(data)) < 5
    with pytest.raises(PhotoError, match=r"64 × 48 is over the limit of 0.003 megapixels"):
        read_photo(data, max_megapixels=0.003)


@pytest.mark.parametrize("side", [16_000, 100_000])
def test_a_photo_past_the_limit_is_refused_by_its_header_alone(tmp_path, side):
    (tmp_path / "huge.png").write_bytes(png(side, side, 8, 2))
    with pytest.raises(PhotoError, match=r"huge.png: too large: .* limit of 250 megapixels"):
        read_photo(tmp_path / "huge.png")


@given(
    st.tuples(st.integers(1, 300), st.integers(1, 300)),
    st.integers(1, 8),
    st.sampled_from(["JPEG", "PNG", "TIFF"]),
    st.integers(8, 40),
)
def test_a_reduced_photo_is_the_same_picture_and_knows_its_full_size(size, turn, kind, side):
    clean = CLEAN.resize(size)
    photo = load_photo(
        stored(clean, turn, kind, **({"subsampling": 0} if kind == "JPEG" else {})), side
    )
    assert photo.size == size
    assert min(side, *size) <= min(photo.image.size) < 3 * side
    assert distance(photo.image, clean.resize(photo.image.size)) < 8


FILES = [encoded(CLEAN, k) for k in ("JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF", "AVIF", "HEIF")]


@pytest.mark.parametrize("data", FILES, ids=range(len(FILES)))
@given(st.dictionaries(st.integers(0, 400), st.integers(0, 255), min_size=1, max_size=4))
def test_a_damaged_file_is_read_or_refused_by_name(data, changes):
    damaged = bytearray(data)
    for place, value in changes.items():
        damaged[place % len(data)] = value
    try:
        photo = load_photo(bytes(damaged), max_megapixels=1, name="x")
    except PhotoError as error:
        assert str(error).startswith("x: ")
        assert not error.__cause__ or str(error.__cause__) not in str(error)
    else:
        assert (photo.image.mode, photo.image.size) == ("RGB", photo.size)


def test_the_callers_image_is_left_as_it_was():
    image = Image.open(io.BytesIO(stored(CLEAN, 1, "JPEG")))
    assert load_photo(image, 8).image is not image
    assert read_photo(image) is not image
    assert image.size == CLEAN.size
    assert "exif" in image.info


def test_digests_differ_whenever_the_photos_do():
    turned = CLEAN.copy()
    turned.info["exif"] = Image.open(io.BytesIO(stored(CLEAN, 3, "PNG"))).info["exif"]
    palette = CLEAN.convert("P")
    recoloured = palette.copy()
    recoloured.putpalette(palette.getpalette()[::-1])
    flat = np.zeros((4, 6), np.uint8)

    def digest(source):
        with open_photo(source) as opened:
            return opened.digest()

    sources = [CLEAN, turned, palette, recoloured, flat, flat.T, *FILES]
    assert len(set(map(digest, sources))) == len(sources)
    assert digest(CLEAN) == digest(np.asarray(CLEAN))


def test_a_pipe_is_read_when_named_and_passed_over_in_a_folder(tmp_path):
    pipe = tmp_path / "pipe.png"
    os.mkfifo(pipe)
    (tmp_path / "self").symlink_to("self")
    (tmp_path / "gone.jpg").symlink_to("nowhere")
    assert list(find_photos(tmp_path)) == [tmp_path / "gone.jpg"]
    threading.Thread(target=pipe.write_bytes, args=[encoded(CLEAN)]).start()
    assert distance(read_photo(pipe)) == 0
