"""Listen on an address, and serve an app there until interrupted."""

import logging
import os
import socket
from contextlib import suppress
from ipaddress import ip_address

import uvicorn
from starlette.types import ASGIApp

from scenecap.errors import ScenecapError

log = logging.getLogger(__name__)


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        address = socket.getaddrinfo(host, port, family, socket.SOCK_STREAM)[0][4]
        return socket.create_server(address, family=family)
    except (socket.gaierror, UnicodeError) as error:
        raise ScenecapError(f"cannot listen on {host}: no such host") from error
    except OSError as error:
        cause = os.strerror(error.errno).lower() if error.errno else str(error)
        raise ScenecapError(
            f"cannot listen on {host}, port {port}: {cause}. Choose another --host or --port."
        ) from error


def address_of(listener: socket.socket) -> str:
    """The URL at which a browser on this machine finds the server."""
    host, port = listener.getsockname()[:2]
    if ip_address(host).is_unspecified:
        host = "::1" if ":" in host else "127.0.0.1"
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def run(app: ASGIApp, listener: socket.socket) -> None:
    if not ip_address(listener.getsockname()[0]).is_loopback:
        log.warning("There is no login: anyone who can reach this machine can use the server.")
    log.info("Open %s in a browser. Ctrl-C stops the server.", address_of(listener))
    config = uvicorn.Config(
        app, log_level="warning", server_header=False, ws="none", timeout_graceful_shutdown=5
    )
    with suppress(KeyboardInterrupt):  # Uvicorn raises it again once it has shut down.
        uvicorn.Server(config).run([listener])
