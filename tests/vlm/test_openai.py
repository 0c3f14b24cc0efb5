"""The chat protocol and its faults, against a stand-in server."""

import socket
import subprocess
import sys
import traceback
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest

from scenecap.errors import ModelError, PhotoError, UnavailableError
from scenecap.models.chats import find_chat
from scenecap.vlm.protocol import NoAnswerError, Sampling
from tests.vlm.serving import chat_server, completion, fault, picture_of


@pytest.fixture
def ask(server, picture):
    return lambda model=None: find_chat(server.url, model).ask(picture, "What is it?", None)


def in_turn(*answers):
    left = iter(answers)
    return lambda _: next(left)


def test_only_our_own_key_is_sent(server, ask, monkeypatch):
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{name}", "foreign")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "Authorization: foreign\nX-Key: foreign")
    ask()
    monkeypatch.setenv("SCENECAP_API_KEY", "ours\n")
    ask()
    assert not any("foreign" in str(headers) for headers in server.headers)
    assert server.headers[1]["Authorization"] == "Bearer ours"
    assert server.asked[0]["store"] is False


def test_neither_a_proxy_nor_a_redirect_gets_a_photo(server, ask, monkeypatch):
    with chat_server() as other:
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setenv("http_proxy", other.url.removesuffix("/v1"))
        server.answer = lambda _: (307, {}, {"Location": f"{other.url}/chat/completions"})
        with pytest.raises(UnavailableError, match="307"):
            ask()
        assert server.asked and not other.asked


@pytest.mark.parametrize("url", ["http://me:secret@{}/v1", "http://{}/v1?key=secret", "ftp://{}"])
def test_a_url_with_a_secret_is_refused_and_not_repeated(server, url):
    with pytest.raises(ModelError) as raised:
        find_chat(url.format(f"127.0.0.1:{server.server_port}"))
    assert "secret" not in str(raised.value)


def test_the_url_and_the_only_model_are_noted_in_one_form(server):
    for url in (server.url + "/", server.url[:-3], server.url + "/chat/completions"):
        assert find_chat(url).settings == {"writer": server.url, "writer_model": "only"}


def test_one_of_several_models_has_to_be_chosen(server, ask):
    server.listing = 200, {"data": [{"id": "small"}, {"id": "large"}]}
    with pytest.raises(ModelError, match=r"--writer-model.*small, large"):
        ask()
    server.listing = fault(404)
    assert ask("large") and server.asked[0]["model"] == "large"
    with pytest.raises(ModelError, match="URL"):
        find_chat(None, "large")


def test_a_dead_server_and_a_wrong_key_are_known_before_any_photo(server):
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        with pytest.raises(UnavailableError, match="cannot be reached"):
            find_chat(f"http://127.0.0.1:{held.getsockname()[1]}/v1", "any")
    server.listing = fault(401)
    with pytest.raises(UnavailableError, match="SCENECAP_API_KEY"):
        find_chat(server.url, "any")


@pytest.mark.parametrize(("status", "calls"), [(401, 1), (404, 1), (400, 2), (429, 6), (503, 6)])
def test_a_lasting_fault_gives_its_cause_without_the_key(server, ask, monkeypatch, status, calls):
    monkeypatch.setenv("SCENECAP_API_KEY", key := "sk-" + "123")
    server.answer = lambda _: fault(status, f"the cause, for {key}")
    with pytest.raises(UnavailableError, match=f"{status}.*the cause") as raised:
        ask()
    assert key not in "".join(traceback.format_exception(raised.value))
    assert len(server.asked) == calls


def test_a_busy_server_is_asked_again_when_it_says(server, ask, monkeypatch):
    monkeypatch.setattr("time.sleep", (waits := []).append)
    server.answer = in_turn(fault(429, wait="7"), fault(503, wait="3"), completion("Done."))
    assert ask() == "Done."
    assert waits == pytest.approx([7, 3], abs=0.5)


def test_a_silent_server_times_out(server, ask, monkeypatch):
    monkeypatch.setenv("SCENECAP_WRITER_TIMEOUT", "1")
    monkeypatch.setattr("scenecap.vlm.openai._RETRIES", 0)
    over = Event()
    server.answer = lambda _: over.wait() and completion("Late.")
    try:
        with pytest.raises(UnavailableError, match="SCENECAP_WRITER_TIMEOUT"):
            ask()
    finally:
        over.set()


def test_closing_gives_up_a_question_in_flight(server, picture):
    chat, over = find_chat(server.url), Event()
    server.answer = lambda _: chat.close() or (over.wait() and completion("Late."))
    with ThreadPoolExecutor() as pool:
        try:
            assert isinstance(
                pool.submit(chat.ask, picture, "?", None).exception(60), UnavailableError
            )
        finally:
            over.set()


def test_a_photo_that_the_server_rejects_fails_alone(server, ask):
    server.answer = lambda body: (
        completion("Grey.") if picture_of(body).getpixel((0, 0))[0] > 99 else fault(400, "policy")
    )
    with pytest.raises(PhotoError, match="policy"):
        ask()


def test_fields_that_a_server_rejects_are_left_out_from_then_on(server, picture):
    def answer(body):
        wrong = [name for name in ("max_tokens", "temperature", "top_k") if name in body]
        return fault(400, f"Unsupported parameter: '{wrong[0]}'") if wrong else completion("Fine.")

    chat, server.answer = find_chat(server.url), answer
    assert [chat.ask(picture, "?", Sampling(5, 0.5, 7)) for _ in range(2)] == ["Fine."] * 2
    assert len(server.asked) == 5 and server.asked[0]["temperature"] == 0.5
    assert server.asked[-1]["seed"] == 7 and server.asked[-1]["max_completion_tokens"]


@pytest.mark.parametrize(
    ("answer", "error"),
    [
        (completion("A cup stands on a", "length"), NoAnswerError),
        (completion("A cup stands.", "content_filter"), NoAnswerError),
        (completion(None, refusal="No."), NoAnswerError),
        ((200, {"choices": []}), UnavailableError),
        ((200, {"error": "overloaded"}), UnavailableError),
        ((200, b"{"), UnavailableError),
        ((200, b"<html>", {"Content-Type": "text/html"}), UnavailableError),
    ],
)
def test_what_is_no_reply(server, ask, answer, error):
    server.answer = lambda _: answer
    with pytest.raises(error):
        ask()


def test_a_url_needs_neither_torch_nor_transformers(server):
    code = (
        f"import sys; from scenecap.models.chats import find_chat; find_chat({server.url!r}); "
        "assert not {'torch', 'transformers'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
