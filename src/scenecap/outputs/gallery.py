"""One HTML page that holds its photos, and shows a noun's box when the noun is pointed at.

It has no script: each box is a child of its noun, placed over the photo by the style sheet.
"""

import base64
import html

from PIL import Image

from scenecap.errors import printable
from scenecap.graph.boxes import Box, scale_box
from scenecap.outputs.layouts import Layout
from scenecap.outputs.pictures import backdrop
from scenecap.outputs.text import details, marked_text, remarks, unsupported_words
from scenecap.outputs.things import Thing, thing_colours, thing_of
from scenecap.photos.previews import preview_of
from scenecap.results import Caption, Result

_THUMBNAIL = 640
_STAGE = 100, 75
"""The space for a photo, in hundredths of its card's width."""

_HEAD = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>Captions</title>
<style>
:root { color-scheme: light dark; font: 16px/1.6 system-ui, sans-serif }
body { margin: 1.5rem }
h1 { margin: 0; font-size: 1.4rem }
main { display: grid; gap: 1.5rem; grid-template-columns: repeat(auto-fill, minmax(min(26rem, 100%), 1fr)) }
article { position: relative; container-type: inline-size; border: 1px solid #8885 }
.review { outline: 3px solid #e90 }
body:has(input:checked) article:not(.review) { display: none }
img { display: block; width: 100cqw; height: 75cqw; object-fit: contain; background: #8882 }
h2, article p { margin: .6rem .8rem; font-size: .9rem; font-weight: 400; overflow-wrap: anywhere }
ol { margin: 0 0 .6rem; padding: 0; list-style: none }
li { padding: .15rem .8rem }
li:hover { background: #8882 }
small { margin-right: .5rem; opacity: .7; font-variant-numeric: tabular-nums }
.noun { padding: 0 .25em; border-radius: .25em; background: var(--colour); color: white }
.unsupported { text-decoration: underline wavy #d33 }
.box { display: none; position: absolute; box-sizing: border-box; pointer-events: none;
       border: 3px solid var(--colour); outline: 1px solid #fffa }
ol:not(:hover, :focus-within) li:first-child .box, li:hover .box, .noun:focus .box { display: block }
li:has(.noun:hover) .noun:not(:hover) .box { display: none }
.noun:hover .box, .noun:focus .box { background: color-mix(in srgb, var(--colour) 25%, transparent) }
</style>
<h1>Captions</h1>
<p>Point at a caption or a noun to see its boxes.</p>
<p><label><input type="checkbox"> Show only the photos to review</label></p>
<main>
"""  # noqa: E501


def _text(text: str) -> str:
    # In ASCII, so that the page is right in whatever encoding it is redirected to a file.
    return html.escape(printable(text)).encode("ascii", "xmlcharrefreplace").decode()


def _box(box: Box, result: Result) -> str:
    zoom = min(_STAGE[0] / result.width, _STAGE[1] / result.height)
    left, top = (_STAGE[0] - zoom * result.width) / 2, (_STAGE[1] - zoom * result.height) / 2
    x1, y1, x2, y2 = scale_box(box, zoom, zoom)
    place = {"left": left + x1, "top": top + y1, "width": x2 - x1, "height": y2 - y1}
    style = ";".join(f"{side}:{value:.2f}cqw" for side, value in place.items())
    return f'<span class="box" style="{style}"></span>'


def _caption(caption: Caption, result: Result, colours: dict[Thing, str]) -> str:
    boxes = {node.id: node.box for node in result.graph.nodes}
    parts = []
    for text, noun, unsupported in marked_text(caption):
        word = f'<span class="unsupported">{_text(text)}</span>' if unsupported else _text(text)
        if noun:
            parts += [
                f'<span class="noun" tabindex="0" title="{noun.score:.2f}" '
                f'style="--colour:{colours[thing_of(noun)]}">{word}',
                *(_box(boxes[node], result) for node in noun.members or [noun.node]),
                "</span>",
            ]
        else:
            parts.append(word)
    if caption.unsupported:
        parts.append(f" <small>Unsupported: {_text(unsupported_words(caption))}</small>")
    return f"<li><small>{caption.score:.2f}</small> {''.join(parts)}</li>"


class Gallery(Layout):
    head, tail = _HEAD, "</main>\n</html>\n"
    shows_review = True

    def entry(self, result: Result, photo: Image.Image | None) -> str:
        data = base64.b64encode(preview_of(photo or backdrop(result), _THUMBNAIL)).decode()
        alt, colours = result.captions[0].text if result.captions else "", thing_colours(result)
        marked = ' class="review"' if result.review else ""
        lines = [
            f'<article{marked}><img alt="{_text(alt)}" src="data:image/jpeg;base64,{data}">',
            f"<h2>{_text(result.path or 'photo')}</h2><ol>",
            *(_caption(caption, result, colours) for caption in result.captions),
            "</ol>",
            *(f"<p>{_text(remark)}</p>" for remark in remarks(result) + details(result)),
        ]
        return "\n".join(lines) + "</article>\n"

    def failure(self, path: str, message: str) -> str:
        cause = _text(message.removeprefix(f"{printable(path)}: "))
        return f'<article class="review"><h2>{_text(path)}</h2><p>Failed: {cause}</p></article>\n'
