import io
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from threading import Thread

import httpx
import pytest
import uvicorn
from playwright.sync_api import sync_playwright

from scenecap import Caption, Edge, Graph, Grounding, Node, Result
from scenecap.web.app import create_app
from scenecap.web.limits import Limits
from scenecap.web.server import address_of, listen
from scripts.headless_chromium import MISSING, launch_chromium
from tests.web.driving import PATIENCE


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


@pytest.fixture
def answering(captioner, monkeypatch):
    """Have a function of the question's parameters answer in the model's place."""
    return lambda answer: monkeypatch.setattr(captioner, "caption", lambda _, **ask: answer(**ask))


@pytest.fixture
def able(captioner, monkeypatch):
    """Change what the model claims that it can do, for servers that are started afterwards."""
    family = captioner.family
    return lambda **new: monkeypatch.setattr(family, "abilities", replace(family.abilities, **new))


@pytest.fixture(scope="session")
def encode():
    def to_bytes(image, kind, **options):
        file = io.BytesIO()
        image.save(file, kind, **options)
        return file.getvalue()

    return to_bytes


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        browser = launch_chromium(playwright)
        if browser is None:
            pytest.skip(MISSING)
        yield browser
        browser.close()


@pytest.fixture
def visit(browser, client):
    """Open the page. A script's error or a request to another site fails the test."""
    contexts, faults = [], []

    def open_page(path="/", server=client, size=(1280, 800), **options):
        url = str(server.base_url)
        viewport = {"width": size[0], "height": size[1]}
        contexts.append(browser.new_context(viewport=viewport, reduced_motion="reduce", **options))
        page = contexts[-1].new_page()
        page.set_default_timeout(PATIENCE)
        page.on("pageerror", faults.append)
        page.on("console", lambda note: "Security Policy" in note.text and faults.append(note.text))
        page.on("request", lambda sent: url in sent.url or faults.append(sent.url))
        page.goto(url + path)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert faults == []


@pytest.fixture(scope="session")
def crowded():
    """More things than colours, in captions that mix plurals with their members."""
    corners = [(20 + 115 * (i % 5), 20 + 125 * (i // 5)) for i in range(15)]
    nodes = tuple(
        Node(i, f"thing{i}", (x, y, x + 90, y + 90), 0.5, ()) for i, (x, y) in enumerate(corners)
    )
    pairs = [(i, i // 3) for i in range(1, 15)] + [(0, 1), (2, 7), (5, 11), (4, 9)]
    edges = tuple(Edge(a, "near", b, 0.5) for a, b in pairs)

    def caption(*things):
        groundings = tuple(
            Grounding("some", (5 * i, 5 * i + 4), thing[0], nodes[thing[0]].box, 0.5, thing)
            for i, thing in enumerate(things)
        )
        ids = tuple(sorted({node for thing in things for node in thing}))
        return Caption("some " * len(things), 0.5, ids, groundings)

    captions = (
        caption((0,), (2, 0, 1), (3,)),
        caption(*((node,) for node in range(4, 15))),
        caption((1,), (2,), (10, 9), (0,), (12, 13), (3,), (4, 5)),
    )
    return Result("coffee.jpg", 600, 400, captions, Graph(nodes, edges))
