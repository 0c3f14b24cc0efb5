"""Make the README's picture of the page, with a real model.

python -m scripts.screenshot_page [--model default]

The page's first choice of font is Inter; without it the picture has the system's.
"""

import argparse
import io
import sys
from pathlib import Path

from PIL import Image
from playwright.sync_api import Page, sync_playwright

from scripts.headless_chromium import MISSING, launch_chromium
from scripts.running_server import running_server

ROOT = Path(__file__).parent.parent
PHOTO, OUT = ROOT / "examples/coffee.jpg", ROOT / "docs/pictures/page.jpg"
SPOON = (316, 58, 432, 332)
WINDOW = {"width": 1280, "height": 800}


def point_at_the_spoon(page: Page) -> None:
    answered = page.locator("#workspace[aria-busy=false]")
    page.set_input_files("#file", PHOTO)
    answered.wait_for()
    place = page.locator("#photo").bounding_box()
    zoom = place["width"] / Image.open(PHOTO).width
    for x, y, press in ((*SPOON[:2], page.mouse.down), (*SPOON[2:], page.mouse.up)):
        page.mouse.move(place["x"] + x * zoom, place["y"] + y * zoom)
        press()
    answered.wait_for()
    page.locator("h1").hover()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="default")
    model = parser.parse_args().model
    with sync_playwright() as playwright, running_server(model) as (url, _):
        browser = launch_chromium(playwright) or sys.exit(MISSING)
        page = browser.new_page(viewport=WINDOW, device_scale_factor=1.5)
        page.set_default_timeout(300_000)
        page.goto(url)
        point_at_the_spoon(page)
        picture = page.screenshot(animations="disabled")
        browser.close()
    # Without chroma subsampling, which would smear the coloured words.
    Image.open(io.BytesIO(picture)).convert("RGB").save(OUT, quality=88, subsampling=0)


if __name__ == "__main__":
    main()
