"""Make the README's strip: the default model's captions of the example photos, as they come.

python -m scripts.draw_examples
"""

from pathlib import Path

from PIL import Image, ImageOps

from scenecap import Captioner
from scenecap.graph.boxes import scale_box
from scenecap.outputs.canvas import Canvas, wrap
from scenecap.outputs.drawing import caption_pieces
from scenecap.outputs.things import thing_colours, thing_of

ROOT = Path(__file__).parent.parent
PHOTOS, OUT = sorted((ROOT / "examples").glob("*.jpg")), ROOT / "docs/pictures/examples.jpg"
CAPTIONS = 3
SIDE, GAP, TEXT, LINE = 380, 20, 21, 31


def main() -> None:
    captioner, bottom = Captioner.from_pretrained(), 0
    canvas = Canvas(len(PHOTOS) * (SIDE + GAP) - GAP, 3 * SIDE, "white")
    for column, path in enumerate(PHOTOS):
        result, left = captioner.caption(path, CAPTIONS), column * (SIDE + GAP)
        photo, colours = ImageOps.exif_transpose(Image.open(path)), thing_colours(result)
        x, y, right, _ = canvas.photo(photo.convert("RGB"), (left, 0, left + SIDE, SIDE))
        zoom, middle = (right - x) / result.width, SIDE + LINE
        for caption in result.captions:
            for grounding in caption.groundings:
                x1, y1, x2, y2 = scale_box(grounding.box, zoom, zoom)
                canvas.frame((x + x1, y + y1, x + x2, y + y2), colours[thing_of(grounding)], 3)
            for line in wrap(caption_pieces(caption, colours), TEXT, SIDE):
                canvas.write(line, left, middle, TEXT)
                middle += LINE
            middle += LINE // 3
        bottom = max(bottom, middle - LINE // 2)
    strip = canvas.finish()
    strip.crop((0, 0, strip.width, bottom)).save(OUT, quality=88, subsampling=0)


if __name__ == "__main__":
    main()
