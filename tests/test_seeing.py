"""What a captioner makes of a photo's pixels, and what it remembers of them."""

import os
import pickle

import pytest
from PIL import Image


def test_the_detector_runs_again_only_for_other_content(captioner, tmp_path):
    path, copy = tmp_path / "a.bmp", tmp_path / "b.bmp"
    Image.new("RGB", (9, 9), "red").save(path)
    copy.write_bytes(path.read_bytes())
    first, before = captioner.see(path), path.stat()
    assert captioner.see(copy).tokens is first.tokens
    assert captioner.see(copy).path == str(copy)
    Image.new("RGB", (9, 9), "blue").save(path)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert (captioner.see(path).tokens != first.tokens).any()


def test_a_large_sideways_jpeg_has_boxes_in_upright_full_size_pixels(captioner, coffee, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    large = Image.open(coffee).resize((4800, 3200)).transpose(Image.Transpose.ROTATE_90)
    large.save(tmp_path / "large.jpg", exif=exif, quality=90)
    result = captioner.graph(tmp_path / "large.jpg")
    small = captioner.graph(captioner.read(tmp_path / "large.jpg").image)
    assert (result.width, result.height) == (4800, 3200)
    assert (small.width, small.height) == (1200, 800)
    for node, reduced in zip(result.graph.nodes, small.graph.nodes, strict=True):
        assert node.box == pytest.approx([4 * value for value in reduced.box], abs=0.05)


def test_a_photo_from_memory_shows_in_a_notebook(captioner):
    result = pickle.loads(pickle.dumps(captioner.graph(Image.new("RGB", (50, 50), "blue"))))
    assert max(result.draw().crop((40, 120, 880, 960)).getcolors(1 << 20))[1] == pytest.approx(
        (0, 0, 255), abs=3
    )
    assert "preview" not in result.to_dict()
