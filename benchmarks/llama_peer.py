"""The second peer: llama.cpp's server writes the same five samples. It gives no boxes."""

import base64
import io
import os
import socket
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
from PIL import Image

from benchmarks.gguf_files import write_gguf
from benchmarks.peer import ASK, CAPTIONS, TEMPERATURE, TOKENS
from scenecap.vlm.smolvlm.pretrained import sizes

_PHOTO = "<__media__>"


def _wait_for(client: httpx.Client, server: subprocess.Popen) -> None:
    while server.poll() is None:
        with suppress(httpx.TransportError):
            if client.get("/health").is_success:
                return
        time.sleep(0.2)
    raise subprocess.CalledProcessError(server.returncode, server.args)


@contextmanager
def llama_peer(program: Path, scratch: Path) -> Iterator[Callable[[Path], list[str]]]:
    text, encoder = write_gguf(scratch)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [program, "-m", text, "--mmproj", encoder, "--host", "127.0.0.1", "--port", port]
    command += ["-np", CAPTIONS, "-c", 256 * CAPTIONS, "--cache-ram", 0, "--offline", "--no-webui"]
    client = httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=None, trust_env=False)

    def captions(path: Path) -> list[str]:
        photo = io.BytesIO()
        Image.open(path).convert("RGB").resize((sizes().side, sizes().side)).save(photo, "BMP")
        prompt = {
            "prompt_string": f"<|im_start|>User:{_PHOTO}{ASK}<end_of_utterance>\nAssistant:",
            "multimodal_data": [base64.b64encode(photo.getvalue()).decode()],
        }
        asked = {"n_cmpl": CAPTIONS, "n_predict": TOKENS, "temperature": TEMPERATURE}
        answer = client.post("/completion", json={"prompt": prompt} | asked).raise_for_status()
        return [sample["content"].strip() for sample in answer.json()]

    environment = os.environ | {"LLAMA_MEDIA_MARKER": _PHOTO}
    server = subprocess.Popen(map(str, command), env=environment, stderr=subprocess.DEVNULL)
    with server, client:
        try:
            _wait_for(client, server)
            yield captions
        finally:
            server.terminate()
