"""A model behind any server that has OpenAI's chat API, as a `Chat`."""

import base64
import io
import ipaddress
import os
import re
import threading
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

import openai
from PIL import Image

from scenecap.errors import ModelError, PhotoError, UnavailableError, one_line
from scenecap.photos.previews import preview_of
from scenecap.vlm.protocol import CUT_OFF, REFUSED, NoAnswerError, Sampling

KEY = "SCENECAP_API_KEY"
_RETRIES = 5
_CONNECT_SECONDS = 10
_TOKENS = 4096
"""The most tokens of a reply, with room for thinking."""
_HEADERS = {"accept", "authorization", "content-length", "content-type", "host", "user-agent"}
_REJECTED = (400, 413, 422)
_HINTS = {401: f"; check {KEY}", 403: f"; check {KEY}", 404: "; check the URL and --writer-model"}


def _setting(name: str, default: int) -> int:
    value = os.environ.get(name, "").strip() or str(default)
    if not value.isdecimal() or not 0 < int(value) < 10**6:
        raise ModelError(f"{name} has to be a whole number above 0")
    return int(value)


def _base_url(url: str) -> str:
    """The API's base URL. Errors do not repeat the given one, which may hold a secret."""
    with suppress(ValueError):
        parts = urlsplit(url)
        if "@" in url or parts.query or parts.fragment:
            raise ModelError(f"the writer's URL may hold no password or query; put a key in {KEY}")
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            path = parts.path.rstrip("/").removesuffix("/chat/completions") or "/v1"
            return parts._replace(path=path).geturl()
    raise ModelError("the writer's URL has to be like http://localhost:11434/v1")


def _is_local(host: str) -> bool:
    with suppress(ValueError):
        return (address := ipaddress.ip_address(host)).is_loopback or address.is_unspecified
    return host == "localhost"


def _only_our_headers(request: Any) -> None:
    """The client adds details of this machine, and whatever OPENAI_* variables hold."""
    for name in set(request.headers) - _HEADERS:
        del request.headers[name]


class OpenAiChat:
    memory = 0

    def __init__(self, url: str, model: str | None = None) -> None:
        """Asks for the server's models, so that a dead server or a wrong key is known at once."""
        self._url, self._key = _base_url(url), os.environ.get(KEY, "").strip()
        if not re.fullmatch(r"[ -~]*", self._key):
            raise ModelError(f"{KEY} has characters that no key has")
        self.at_once = _setting("SCENECAP_WRITER_REQUESTS", 4)
        self._seconds = _setting("SCENECAP_WRITER_TIMEOUT", 180)
        key = self._key or "none"  # The client insists on one, and would take OPENAI_API_KEY.
        self._client = openai.OpenAI(
            base_url=self._url,
            api_key=key,
            default_headers={"Authorization": f"Bearer {key}"},
            timeout=openai.Timeout(self._seconds, connect=_CONNECT_SECONDS),
            max_retries=_RETRIES,
            # Neither a redirect nor a proxy may take a photo that was meant for this machine.
            http_client=openai.DefaultHttpxClient(
                follow_redirects=False,
                trust_env=not _is_local(urlsplit(self._url).hostname or ""),
                event_hooks={"request": [_only_our_headers]},
            ),
        )
        self._unknown: frozenset[str] = frozenset()
        """The optional fields that this server rejects."""
        self._closed = Future[Any]()
        self.settings = {"writer": self._url, "writer_model": self._chosen(model)}

    def _cause(self, error: openai.APIError) -> str:
        if isinstance(error, openai.APIStatusError):
            body = error.body
            said = str((body.get("message", body) if isinstance(body, dict) else body) or "")
            said = one_line(said.replace(self._key, "[key]") if self._key else said, 300)
            return f"answered HTTP {error.status_code} ({said}){_HINTS.get(error.status_code, '')}"
        if isinstance(error, openai.APITimeoutError):
            return f"did not answer in time (SCENECAP_WRITER_TIMEOUT is {self._seconds} seconds)"
        return f"cannot be reached ({error.__cause__ or error}); is its server running?"

    def _unavailable(self, cause: str) -> UnavailableError:
        return UnavailableError(f"the writer at {self._url} {cause}")

    def _chosen(self, model: str | None) -> str:
        try:
            listed = self._client.with_options(max_retries=1).models.list()
            names = [str(own.id) for own in listed.data]
        except openai.APIError as error:
            # Some servers list nothing, or not to this key, and yet answer.
            if not model or getattr(error, "status_code", 401) == 401:
                raise self._unavailable(self._cause(error)) from None  # It may quote the key.
            names = []
        except (AttributeError, TypeError, ValueError):
            names = []
        if not model and len(names) != 1:
            has = one_line(", ".join(names), 600) or "none listed"
            raise ModelError(f"{self._url}: choose one of its models with --writer-model ({has})")
        return model or names[0]

    def start(self) -> None:
        pass

    def close(self) -> None:
        if not self._closed.done():
            self._closed.set_result(None)

    def _until_closed(self, call: Callable[[], Any]) -> Any:
        """A request cannot be interrupted, so it gets a thread that the exit does not wait for."""
        done = Future[Any]()

        def work() -> None:
            try:
                done.set_result(call())
            except Exception as error:
                done.set_exception(error)

        if not self._closed.done():
            threading.Thread(target=work, daemon=True).start()
        if done not in wait([done, self._closed], return_when=FIRST_COMPLETED).done:
            raise self._unavailable("is no longer being asked")
        return done.result()

    def _complete(self, picture: bytes, question: str, sampling: Sampling | None) -> Any:
        """Servers differ in the optional fields that they take, and name those that they do not."""
        url = "data:image/jpeg;base64," + base64.b64encode(picture).decode()
        image = {"type": "image_url", "image_url": {"url": url}}
        messages: Any = [{"role": "user", "content": [image, {"type": "text", "text": question}]}]
        unknown, wanted = self._unknown, dict[str, Any](store=False, temperature=0)
        wanted |= vars(sampling) if sampling else {}
        while True:
            # Ollama knows only the first name, and OpenAI's reasoning models only the second.
            limit = "max_completion_tokens" if "max_tokens" in unknown else "max_tokens"
            fields = {k: v for k, v in (wanted | {limit: _TOKENS}).items() if k not in unknown}
            try:
                completion = self._client.chat.completions.create(
                    model=self.settings["writer_model"], messages=messages, extra_body=fields
                )
            except openai.APIStatusError as error:
                named = fields.keys() & re.findall(r"\w+", str(error.body))
                if error.status_code not in _REJECTED or not named:
                    raise
                unknown |= named
            else:
                self._unknown |= unknown
                return completion

    def _reply(self, picture: bytes, question: str, sampling: Sampling | None) -> Any:
        try:
            return self._complete(picture, question, sampling)
        except openai.APIStatusError as error:
            if error.status_code not in _REJECTED:
                raise
            # If it takes a blank picture, only this photo is at fault, and must not end each run.
            blank = Image.new("RGB", Image.open(io.BytesIO(picture)).size, "grey")
            self._complete(preview_of(blank, max(blank.size)), question, sampling)
            raise PhotoError(f"the writer {self._cause(error)}") from None

    def ask(self, picture: bytes, question: str, sampling: Sampling | None) -> str:
        try:
            choice = self._until_closed(lambda: self._reply(picture, question, sampling)).choices[0]
            ending, text = choice.finish_reason, choice.message.content or ""
            if not isinstance(text, str):
                text = "".join(own["text"] for own in text if own["type"] == "text")
        except openai.APIError as error:
            raise self._unavailable(self._cause(error)) from None
        except (AttributeError, LookupError, TypeError, ValueError):
            raise self._unavailable("answered with no chat completion; check the URL") from None
        if ending == "error":
            raise self._unavailable("failed in the middle of its reply")
        if ending == "length":
            raise NoAnswerError(CUT_OFF)
        if ending == "content_filter" or choice.message.refusal:
            raise NoAnswerError(REFUSED)
        return text
