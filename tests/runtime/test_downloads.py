"""Downloads, from a small stand-in for the hub on loopback."""

import hashlib
import json
import re
import socket
import sys
import threading
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from huggingface_hub import close_session, constants, snapshot_download
from safetensors.numpy import save

from scenecap import ModelError
from scenecap.runtime.downloads import Pretrained, download


def sha256(data):
    return hashlib.sha256(data).hexdigest()


WEIGHTS = save({"weight": np.arange(1000.0)})
ZEROED = WEIGHTS[:-64] + bytes(64)
FILES = {"config.json": b"{}", "part/model.safetensors": WEIGHTS}
TESTED, LATER = "a" * 40, "0" * 40
DIGESTS = {name: sha256(data) for name, data in FILES.items()}
MODEL = Pretrained("the toy", "our/toy", DIGESTS, 7, TESTED)
CHANGED = FILES | {"part/model.safetensors": ZEROED}


class Hub(BaseHTTPRequestHandler):
    """`server.commits` has each commit's files. The last commit is `main`."""

    def do_HEAD(self):
        route = r"/(?:api/models/)?our/toy(?:/(\w+)/(\w+)/?([^?]*))?"
        kind, commit, name = re.match(route, self.path).groups()
        commit = [*self.server.commits][-1] if commit in (None, "main") else commit
        files = self.server.commits.get(commit, {})
        if kind == "resolve":
            data = files[name]
        elif kind == "tree":
            listed = ({"path": n, "size": len(d), "oid": sha256(d)} for n, d in files.items())
            data = json.dumps([{"type": "file", **file} for file in listed]).encode()
        else:
            siblings = [{"rfilename": name} for name in files]
            data = json.dumps({"id": "our/toy", "sha": commit, "siblings": siblings}).encode()
        self.send_response(self.server.status if files else 404)
        self.send_header("Content-Length", len(data))
        self.send_header("X-Repo-Commit", commit)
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
        server.commits, server.stated = {TESTED: dict(FILES)}, {}
        server.status, server.sent = 200, Counter()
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
    with pytest.raises(ModelError, match="damaged, and could not be downloaded"):
        download(MODEL)


def test_the_tested_revision_is_fetched_after_the_model_has_changed(hub):
    hub.commits[LATER] = CHANGED
    assert (download(MODEL) / "part/model.safetensors").read_bytes() == WEIGHTS


def test_a_mirror_may_number_its_commits_differently(hub):
    hub.commits = {LATER: FILES}
    assert (download(MODEL) / "part/model.safetensors").read_bytes() == WEIGHTS


def test_the_tested_snapshot_is_found_offline_after_main_has_moved(hub, monkeypatch):
    folder = download(MODEL)
    hub.commits[LATER] = CHANGED
    snapshot_download("our/toy")
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    assert download(MODEL) == download(Pretrained("the toy", "our/toy", DIGESTS, 7)) == folder


def test_other_weights_are_refused_and_not_fetched_again(hub):
    hub.commits = {LATER: CHANGED}
    for _ in range(2):
        with pytest.raises(ModelError, match="safetensors of our/toy: not the version"):
            download(MODEL)
    assert hub.sent["part/model.safetensors"] == 1


@pytest.mark.parametrize(
    ("name", "data"), [("config.json", b"<html>"), ("part/model.safetensors", ZEROED)], ids="ab"
)
def test_a_file_that_arrives_damaged_twice_is_refused(hub, name, data):
    hub.commits[TESTED][name], hub.stated[name] = data, DIGESTS[name]
    with pytest.raises(ModelError, match=f"{name} of our/toy"):
        download(MODEL)
    assert hub.sent[name] == 2


def test_the_offline_advice_leaves_the_users_token_behind(hub, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(ModelError, match=f"HF_HUB_OFFLINE.*--revision {TESTED}") as raised:
        download(MODEL)
    assert re.findall(r"~/\S+", str(raised.value)) == ["~/.cache/huggingface/hub"]


@pytest.mark.parametrize(("scheme", "cause"), [("socks5", "install socksio"), ("sock", "proxy")])
def test_a_proxy_that_cannot_be_used_is_named(hub, monkeypatch, request, scheme, cause):
    monkeypatch.setitem(sys.modules, "socksio", None)
    monkeypatch.setenv("all_proxy", f"{scheme}://127.0.0.1:{hub.server_port}")
    close_session()  # The client reads the proxy when it is made.
    request.addfinalizer(close_session)
    with pytest.raises(ModelError, match=f"downloaded: [^.]*{cause}") as raised:
        download(MODEL)
    assert "check the network" not in str(raised.value)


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
