"""The routes of the page. They are no part of the API, and may change."""

import json
import mimetypes
from pathlib import Path

from fastapi import FastAPI, Response
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles

from scenecap.captioner import Captioner
from scenecap.captioning.review import ADVICE
from scenecap.graph.user_input import LONGEST_CAPTION, LONGEST_NOUN
from scenecap.outputs.things import PALETTE
from scenecap.photos.finding import SUFFIXES
from scenecap.photos.raw import RAW_SUFFIXES
from scenecap.web.question import MOST_POINTED

_STATIC = Path(__file__).parent / "static"


def add_page(app: FastAPI, captioner: Captioner) -> None:
    # Windows may have scripts registered as plain text, which browsers refuse as modules.
    mimetypes.add_type("text/javascript", ".js")
    abilities = captioner.family.abilities

    @app.get("/", include_in_schema=False)
    async def page() -> FileResponse:
        return FileResponse(_STATIC / "index.html")

    @app.get("/docs", include_in_schema=False)
    async def docs() -> FileResponse:
        return FileResponse(_STATIC / "docs.html")

    # A module rather than JSON, so that the page's buttons work from the moment it has loaded.
    @app.get("/static/defaults.js", include_in_schema=False)
    async def defaults() -> Response:
        values = {
            "advice": ADVICE,
            "caution": abilities.caution,
            "detail": abilities.detail,
            "longestNoun": LONGEST_NOUN,
            "longestText": LONGEST_CAPTION,
            "mostPointed": MOST_POINTED,
            "palette": PALETTE,
            "suffixes": sorted(SUFFIXES | RAW_SUFFIXES),
            "verifies": abilities.verifies,
        }
        return Response(f"export default {json.dumps(values)};", media_type="text/javascript")

    app.mount("/static", StaticFiles(directory=_STATIC))
