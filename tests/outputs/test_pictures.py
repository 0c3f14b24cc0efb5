import io
from dataclasses import replace

import numpy as np
from PIL import Image

from scenecap.outputs.picture_folder import PictureFolder
from scenecap.outputs.things import PALETTE

ON_THE_PHOTO = (600, 380)


def test_a_notebook_shows_the_photo_or_says_why_not(tmp_path, make_result, caplog):
    Image.new("RGB", (200, 100), "blue").save(tmp_path / "a.png")
    result = make_result(tmp_path / "a.png")
    assert Image.open(io.BytesIO(result._repr_png_())).getpixel(ON_THE_PHOTO) == (0, 0, 255)
    Image.new("RGB", (100, 100), "blue").save(tmp_path / "a.png")
    assert result.draw().getpixel(ON_THE_PHOTO) != (0, 0, 255)
    assert "a.png: is not 200 × 100 pixels; drawing without the photo" in caplog.text


def test_a_graph_is_drawn_with_its_sure_nodes(make_result):
    pixels = np.asarray(replace(make_result(None), captions=()).draw())
    for half in (pixels[:, :900], pixels[:, 900:]):
        shown = [(half == list(bytes.fromhex(c[1:]))).all(-1).any() for c in PALETTE[:4]]
        assert shown == [True, True, True, False]


def test_an_earlier_picture_is_replaced_only_when_asked(tmp_path, make_result):
    def run(colour, overwrite=False):
        folder = PictureFolder(tmp_path, ["x/a.jpg"], lambda photo, _: photo, ".png", overwrite)
        folder.add(make_result("x/a.jpg"), Image.new("L", (1, 1), colour))
        return {file.name: Image.open(file).getpixel((0, 0)) for file in tmp_path.iterdir()}

    assert run(1) == run(1) == {"a.png": 1}
    assert run(2) == run(2) == {"a.png": 1, "a.2.png": 2}
    assert run(3, overwrite=True) == {"a.png": 3, "a.2.png": 2}
