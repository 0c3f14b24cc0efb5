"""A stand-in for a server with OpenAI's chat API, on loopback."""

import base64
import io
import json
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

from PIL import Image


def completion(text, ending="stop", **more):
    message = {"role": "assistant", "content": text, **more}
    return 200, {"choices": [{"index": 0, "finish_reason": ending, "message": message}]}


def fault(status, message="no", wait="0.001"):
    return status, {"error": {"message": message}}, {"Retry-After": wait}


def question_of(body):
    return body["messages"][0]["content"][1]["text"]


def picture_of(body):
    url = body["messages"][0]["content"][0]["image_url"]["url"]
    return Image.open(io.BytesIO(base64.b64decode(url.partition(",")[2])))


class Handler(BaseHTTPRequestHandler):
    def send(self, status, body, headers=None):
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        with suppress(ConnectionError):
            self.send_response(status)
            for name, value in {"Content-Type": "application/json", **(headers or {})}.items():
                self.send_header(name, value)
            self.send_header("Content-Length", str(len(data)))
            self.end_headers()
            self.wfile.write(data)

    def do_GET(self):
        self.send(*self.server.listing)

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.asked.append(body)
        self.server.headers.append(self.headers)
        self.send(*self.server.answer(body))

    def log_message(self, *_):
        pass


@contextmanager
def chat_server():
    """Set its `answer` and `listing`; read what it was `asked`, and with which `headers`."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.url, server.asked, server.headers = (
            f"http://127.0.0.1:{server.server_port}/v1",
            [],
            [],
        )
        server.listing = 200, {"data": [{"id": "only"}]}
        server.answer = lambda _: completion("A cup stands on a saucer.")
        Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield server
        finally:
            server.shutdown()
