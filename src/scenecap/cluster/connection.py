"""Start a private Ray cluster on this machine, or join a running one."""

import logging
import os
import secrets
import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from unittest.mock import patch
from urllib.parse import urlsplit

from scenecap.errors import ScenecapError, quoted

_NO_REPORTS = {"RAY_USAGE_STATS_ENABLED": "0"}
# Despite its name, this holds on Linux too. Without it Ray listens on every interface, and finds
# its own address by opening a socket towards a public DNS server.
_LOOPBACK = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
_LOCAL_HOSTS = ("127.0.0.1", "localhost", "::1")
_CONNECT_SECONDS = 10


@contextmanager
def on_loopback() -> Iterator[None]:
    """Ray nodes that are started in this block stay on 127.0.0.1 and report nothing."""
    with ExitStack() as stack:
        stack.enter_context(patch.dict(os.environ, _NO_REPORTS | _LOOPBACK))
        try:
            # Ray reads the variable once, and may have been imported already.
            stack.enter_context(patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False))
            # Even with the dashboard and usage reports off, Ray starts the dashboard's process,
            # which asks the clouds' metadata addresses where it runs. No setting prevents that.
            stack.enter_context(patch("ray._private.node.Node.start_api_server"))
        except (AttributeError, ImportError) as error:
            raise ScenecapError(
                "this version of Ray cannot be kept to this machine, so it was not started; "
                "install the tested one with pip install 'scenecap[ray]'"
            ) from error
        yield


def host_and_port(address: str) -> tuple[str, int]:
    """Raises ValueError for anything but HOST:PORT."""
    parts = urlsplit(f"//{address}")
    if "/" in address or not parts.hostname or not parts.port:
        raise ValueError(f"{quoted(address)} is not the HOST:PORT of a cluster's head node")
    return parts.hostname, parts.port


def _check_listening(address: str) -> None:
    """Fail at once if nothing listens there. Ray would go on trying for many minutes."""
    try:
        socket.create_connection(host_and_port(address), _CONNECT_SECONDS).close()
    except OSError as error:
        raise ScenecapError(
            f"no Ray cluster answers at {address} ({error.strerror or error})"
        ) from error


@contextmanager
def connected(address: str | None, cpus: int | None = None) -> Iterator[None]:
    """Join the cluster at `address`. Without one, start a cluster of `cpus` for this block."""
    with ExitStack() as stack:
        stack.enter_context(patch.dict(os.environ, _NO_REPORTS))
        if address is None:
            # Other users of this machine can reach its loopback too.
            token = {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex(32)}
            stack.enter_context(patch.dict(os.environ, token))
        else:
            _check_listening(address)
        if address is None or host_and_port(address)[0] in _LOCAL_HOSTS:
            stack.enter_context(on_loopback())
        import ray

        stack.callback(ray.shutdown)
        try:
            if address is None:
                ray.init(
                    "local", num_cpus=cpus, include_dashboard=False, logging_level=logging.ERROR
                )
            else:
                ray.init(address, logging_level=logging.ERROR)
        except Exception as error:  # Ray raises a bare one if a busy machine is slow to start it.
            action = f"join the Ray cluster at {address}" if address else "start Ray"
            raise ScenecapError(f"cannot {action}: {error}") from error
        yield
