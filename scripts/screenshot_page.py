"""Make the README's picture of the page, with the shipped model.

python -m scripts.screenshot_page

The page's first choice of font is Inter; without it the picture has the system's.
"""

import argparse
import io
import sys
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

from scripts.headless_chromium import MISSING, launch_chromium
from scripts.running_server import running_server

ROOT = Path(__file__).parent.parent


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photo", type=Path, nargs="?", default=ROOT / "examples/coffee.jpg")
    parser.add_argument("--out", type=Path, default=ROOT / "docs/pictures/page.jpg")
    arguments = parser.parse_args()
    with sync_playwright() as playwright, running_server() as (url, _):
        browser = launch_chromium(playwright) or sys.exit(MISSING)
        page = browser.new_page(viewport={"width": 1320, "height": 830}, device_scale_factor=1.5)
        page.goto(url)
        page.set_input_files("#file", arguments.photo)
        page.locator("#captions .noun").first.hover()
        picture = page.screenshot(full_page=True, animations="disabled")
        browser.close()
    # Without chroma subsampling, which would smear the coloured words.
    Image.open(io.BytesIO(picture)).convert("RGB").save(arguments.out, quality=88, subsampling=0)


if __name__ == "__main__":
    main()
