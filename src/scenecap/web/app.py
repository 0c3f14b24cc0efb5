"""Put the API, the page and their guards together."""

from importlib.metadata import version

from fastapi import FastAPI

from scenecap.captioner import Captioner
from scenecap.web.api import create_routers
from scenecap.web.limits import Limits
from scenecap.web.page import add_page
from scenecap.web.reference import describe_fields
from scenecap.web.refusals import explain_refusals
from scenecap.web.sites import OwnSiteOnly


def create_app(captioner: Captioner, host: str, limits: Limits | None = None) -> FastAPI:
    app = FastAPI(
        title="scenecap",
        summary="Several captions for a photo, each noun tied to a box.",
        version=version("scenecap"),
        # FastAPI's own pages load their scripts from another site.
        docs_url=None,
        redoc_url=None,
        generate_unique_id_function=lambda route: route.name,
        telemetry={"auto_configure": False, "tracing": False, "metrics": False, "logs": False},
    )
    app.add_middleware(OwnSiteOnly, host=host)
    explain_refusals(app)
    for router in create_routers(captioner, limits or Limits()):
        app.include_router(router)
    add_page(app, captioner)
    describe_fields(app)
    return app
