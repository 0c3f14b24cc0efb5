import io
from contextlib import ExitStack, contextmanager
from threading import Thread

import httpx
import pytest
import uvicorn

from scenecap.web.app import create_app
from scenecap.web.limits import Limits
from scenecap.web.server import address_of, listen


@contextmanager
def serving(captioner, host="127.0.0.1", **limits):
    """`host` is only the name that the server answers to: it always listens on loopback."""
    app = create_app(captioner, host, Limits(**limits))
    server = uvicorn.Server(uvicorn.Config(app, log_level="warning", ws="none"))
    with listen("127.0.0.1", 0) as listener:
        url = address_of(listener)
        thread = Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            with httpx.Client(base_url=url, timeout=120, trust_env=False) as client:
                yield client
        finally:
            server.should_exit = True
            thread.join()


@pytest.fixture(scope="module")
def client(captioner):
    with serving(captioner) as client:
        yield client


@pytest.fixture
def start(captioner):
    """Start a server with other limits; returns its client."""
    with ExitStack() as servers:
        yield lambda **options: servers.enter_context(serving(captioner, **options))


@pytest.fixture(scope="session")
def encode():
    def to_bytes(image, kind, **options):
        file = io.BytesIO()
        image.save(file, kind, **options)
        return file.getvalue()

    return to_bytes
