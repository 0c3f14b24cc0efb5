"""A headless Chromium that stays off the network, for the page's tests and screenshots."""

import shutil
from pathlib import Path

from playwright.sync_api import Browser, Playwright

MISSING = "no Chromium: put chromium on PATH, or run `playwright install chromium`"
_NAMES = ("chromium", "chromium-browser", "google-chrome")
_FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
]


def launch_chromium(playwright: Playwright) -> Browser | None:
    """The one on PATH, or else Playwright's own; None if there is neither."""
    for path in (*map(shutil.which, _NAMES), playwright.chromium.executable_path):
        if path and Path(path).exists():
            return playwright.chromium.launch(executable_path=path, args=_FLAGS)
    return None
