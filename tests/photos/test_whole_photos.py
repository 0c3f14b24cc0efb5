"""A file that has all its pixels is read, and one that lacks some is refused."""

import io
import struct
import zlib

import numpy as np
import pytest
from PIL import Image, PngImagePlugin

from scenecap import PhotoError
from scenecap.photos.reading import load_photo, read_photo

NOISE = np.random.default_rng(0).integers(0, 256, (32, 48, 3), np.uint8)
GREY = NOISE[..., 0]
JPEGS = {
    "baseline": {},
    "restarts": {"restart_marker_blocks": 1},
    "progressive": {"progressive": True},
}


def encoded(pixels, kind, **options):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, kind, **options)
    return file.getvalue()


def chunk(name, data):
    return struct.pack(f">I4s{len(data)}sI", len(data), name, data, zlib.crc32(name + data))


@pytest.mark.parametrize("kind", JPEGS)
@pytest.mark.parametrize("side", [None, 8])
@pytest.mark.parametrize("lost", [1, 2])
def test_a_jpeg_without_its_end_marker_reads_as_with_it(kind, side, lost, caplog):
    exif = Image.Exif()
    exif[0x0112] = 6
    data = encoded(NOISE, "JPEG", exif=exif, **JPEGS[kind])
    whole, unended = load_photo(data, side), load_photo(data[:-lost], side)
    assert unended.size == whole.size == (32, 48)
    assert np.array_equal(unended.image, whole.image)
    assert not caplog.records


@pytest.mark.parametrize("kind", JPEGS)
def test_wherever_a_jpeg_is_cut_it_is_refused_or_has_its_picture(kind):
    data = encoded(NOISE, "JPEG", **JPEGS[kind])
    whole = read_photo(data)
    for end in range(3, len(data)):
        try:
            assert np.array_equal(read_photo(data[:end]), whole), end
        except PhotoError as error:
            assert "cut off" in str(error)


@pytest.mark.parametrize(("kind", "lost"), [("PNG", 12), ("GIF", 1)])
def test_other_formats_need_no_end_marker_either(kind, lost):
    data = encoded(NOISE, kind)
    assert np.array_equal(read_photo(data[:-lost]), read_photo(data))


@pytest.mark.parametrize("place", [33, -12], ids=["before the pixels", "after them"])
def test_a_png_may_hold_megabytes_of_text_up_to_a_limit(place):
    data, before = encoded(NOISE, "PNG"), PngImagePlugin.MAX_TEXT_CHUNK

    def with_text(megabytes):
        text = chunk(b"zTXt", b"workflow\0\0" + zlib.compress(b" " * (megabytes << 20), 1))
        return data[:place] + text + data[place:]

    assert np.array_equal(read_photo(with_text(3)), NOISE)
    with pytest.raises(PhotoError, match="over 64 MB of text"):
        read_photo(with_text(65))
    assert before == PngImagePlugin.MAX_TEXT_CHUNK


@pytest.mark.parametrize("bits", [8, 10, 12, 14])
@pytest.mark.parametrize("kind", ["PNG", "TIFF", "array"])
def test_fewer_bits_in_sixteen_read_as_the_eight_bit_copy(bits, kind, caplog):
    deep = np.round(GREY / 255 * (2**bits - 1)).astype(np.uint16)
    photo = read_photo(deep if kind == "array" else encoded(deep, kind))
    assert np.array_equal(np.asarray(photo)[..., 0], GREY)
    (notice,) = caplog.messages
    assert f"only {bits} of its 16 bits" in notice


def test_a_dark_picture_that_was_widened_to_sixteen_bits_stays_dark(caplog):
    photo = read_photo(encoded((GREY // 8).astype(np.uint16) * 257, "PNG"))
    assert np.array_equal(np.asarray(photo)[..., 0], GREY // 8)
    assert not caplog.records


def test_twelve_bits_of_colour_in_sixteen_get_a_notice(caplog):
    rows = b"".join(b"\0" + row.tobytes() for row in (NOISE.astype(int) << 4).astype(">u2"))
    header = chunk(b"IHDR", struct.pack(">IIBB3x", 48, 32, 16, 2))
    read_photo(b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", zlib.compress(rows)))
    assert "nearly black" in caplog.text


def test_an_avifs_crop_box_gets_a_notice(caplog):
    # Pillow writes no crop box, so a colour profile's box of the same size is made into one.
    data = encoded(NOISE, "AVIF", icc_profile=bytes(28))
    read_photo(encoded(NOISE, "AVIF"))
    assert not caplog.records
    crop = b"clap" + struct.pack(">8i", 24, 1, 16, 1, 0, 1, 0, 1)
    data = bytearray(data.replace(b"colrprof" + bytes(28), crop))
    # It has to be marked as essential, in the list of the picture's properties.
    properties = data.index(b"ipco") + 4
    number = 1
    while data[properties + 4 : properties + 8] != b"clap":
        properties += int.from_bytes(data[properties : properties + 4])
        number += 1
    data[data.index(number, data.index(b"ipma") + 15)] |= 0x80
    assert read_photo(bytes(data)).size == (48, 32)
    assert "crop box is not applied" in caplog.text


@pytest.mark.parametrize(
    "text",
    ["P1 bugs to fix first", "P2\n# notes\nnone", "BMW service history, 2019 to 2024", "GIF8 list"],
)
def test_text_that_starts_as_an_image_does_is_not_called_damaged(text):
    with pytest.raises(PhotoError, match="not an image file"):
        read_photo(text.encode())


def test_a_plain_ppm_with_comments_is_still_a_photo():
    photo = read_photo(b"P2\n# a comment\n2 # wide\n1\n255\n0 255\n")
    assert np.asarray(photo)[0, :, 0].tolist() == [0, 255]
