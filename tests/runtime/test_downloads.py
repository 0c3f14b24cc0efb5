"""Downloads, from a small stand-in for the hub on loopback."""

import hashlib
import socket
import threading
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from huggingface_hub import constants
from safetensors.numpy import save

from scenecap import ModelError
from scenecap.runtime.downloads import Pretrained, download


def sha256(data):
    return hashlib.sha256(data).hexdigest()


WEIGHTS = save({"weight": np.arange(1000.0)})
ZEROED = WEIGHTS[:-64] + bytes(64)
FILES = {"config.json": b"{}", "part/model.safetensors": WEIGHTS}
MODEL = Pretrained("the toy", "our/toy", {name: sha256(data) for name, data in FILES.items()}, 7)


class Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        name = self.path.split("/", 5)[-1]
        status = self.server.status if name in self.server.files else 404
        data = self.server.files[name] if status == 200 else b""
        self.send_response(status)
        self.send_header("Content-Length", len(data))
        self.send_header("X-Repo-Commit", "a" * 40)
        self.send_header("ETag", self.server.stated.get(name, sha256(data)))
        self.end_headers()
        return name, data

    def do_GET(self):
        name, data = self.do_HEAD()
        self.server.sent[name] += 1
        self.wfile.write(data)

    def log_message(self, *_):
        pass


def use_port(monkeypatch, port):
    endpoint = f"http://127.0.0.1:{port}"
    template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, endpoint)
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
    monkeypatch.setattr(constants, "ENDPOINT", endpoint)


@pytest.fixture
def hub(tmp_path, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.files, server.stated, server.status, server.sent = dict(FILES), {}, 200, Counter()
        use_port(monkeypatch, server.server_port)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setenv("SCENECAP_CACHE", str(tmp_path / "cache"))
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def test_it_says_what_it_fetches_and_then_needs_no_hub(hub, caplog):
    folder = download(MODEL)
    assert {name: (folder / name).read_bytes() for name in FILES} == FILES
    assert "the toy, our/toy (7 MB)" in caplog.text
    caplog.clear()
    hub.status = 500
    assert download(MODEL) == folder
    assert not caplog.text


@pytest.mark.parametrize("damaged", [ZEROED, WEIGHTS[:99]], ids=["zeroed", "cut"])
def test_a_damaged_file_alone_is_fetched_again(hub, damaged):
    path = download(MODEL) / "part/model.safetensors"
    path.write_bytes(damaged)
    download(MODEL, only=["config.json"])
    assert path.read_bytes() == damaged
    download(MODEL)
    assert path.read_bytes() == WEIGHTS
    assert [hub.sent[name] for name in FILES] == [1, 2]


def test_a_damaged_file_is_not_used_when_the_hub_fails(hub):
    (download(MODEL) / "config.json").write_text("{ }")
    hub.status = 403
    with pytest.raises(ModelError, match=r"damaged or changed config\.json.*--force-download"):
        download(MODEL)


def test_a_changed_file_is_fetched_twice_and_always_gets_a_notice(hub, caplog):
    hub.files["part/model.safetensors"] = ZEROED
    for _ in range(2):
        caplog.clear()
        download(MODEL)
        assert "model.safetensors of our/toy: not the version" in caplog.text
        assert hub.sent["part/model.safetensors"] == 2


@pytest.mark.parametrize(
    ("name", "data", "stated"),
    [
        ("config.json", b"<html>", "b" * 40),
        ("part/model.safetensors", WEIGHTS[:99], "b" * 40),
        ("part/model.safetensors", ZEROED, sha256(WEIGHTS)),
    ],
    ids=["not json", "cut", "zeroed"],
)
def test_a_file_that_arrives_damaged_twice_is_refused(hub, name, data, stated):
    hub.files[name], hub.stated[name] = data, stated
    with pytest.raises(ModelError, match=f"{name} of our/toy: damaged, even when"):
        download(MODEL)


@pytest.mark.parametrize(("status", "cause"), [(403, "refused access"), (404, "does not have it")])
def test_a_refusal_is_not_called_a_missing_network(hub, status, cause):
    hub.status = status
    with pytest.raises(ModelError, match=f"{cause} .HTTP {status}"):
        download(MODEL)


def test_an_unwritable_cache_is_named(hub, tmp_path):
    (tmp_path / "hub").write_text("a file, which even root cannot write into")
    with pytest.raises(ModelError, match=r"cannot write .*hub.*set HF_HOME"):
        download(MODEL)


def test_a_missing_network_is_named(hub, monkeypatch):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        use_port(monkeypatch, deaf.getsockname()[1])
        with pytest.raises(ModelError, match=r"cannot be reached.*hf download our/toy"):
            download(MODEL)
