"""`scenecap serve`."""

import logging
from typing import Annotated

import typer

from scenecap.cli import options
from scenecap.errors import require

log = logging.getLogger(__name__)


def serve(
    host: Annotated[
        str, typer.Option(help="The address to listen on. There is no login: open it with care.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free one.")] = 8000,
    model: options.Model = "default",
    writer: options.Writer = None,
    writer_model: options.WriterModel = None,
    device: options.Device = "auto",
    threads: options.Threads = None,
) -> None:
    """Serve a page for pointing at photos, and an HTTP API."""
    if not host.strip():  # Sockets would take it to mean every address.
        raise typer.BadParameter("is empty", param_hint="--host")
    require("web", "scenecap serve", "fastapi", "python_multipart", "uvicorn")

    from scenecap.web.server import listen, run

    # First, so that a port in use is reported without waiting for the model.
    with listen(host, port) as listener:
        log.info("Loading the model %s. Its first use downloads and converts its parts.", model)
        from scenecap.captioner import Captioner
        from scenecap.web.app import create_app

        captioner = Captioner.from_pretrained(
            model, writer=writer, writer_model=writer_model, device=device, threads=threads
        )
        run(create_app(captioner, host), listener)
